"""The numbers, read back from the rendered comment."""

import random
from fractions import Fraction

import pytest
from support.gfm import Rendered
from support.runs import busy_run, cell, comparison, run

from aspect_ci import report
from aspect_ci.records.answer import Usage
from aspect_ci.records.run import Contrast


def totals(stored):
    return {row["Arm"]: row for row in Rendered(report.comment(stored)).rows("Fixed")}


def column(stored, name):
    return [row[name] for row in totals(stored).values()]


def test_two_fixed_and_two_broken_is_not_no_regressions():
    stored = run([cell(arm="base"), cell(fixed=2, broken=("t[a b]", "t[a c]"))])
    head = totals(stored)["head"]
    assert (head["Net tests"], head["Fixed"], head["Broken"]) == ("0", "2", "2")
    named = Rendered(report.comment(stored)).rows("Why it failed")
    assert [row["Test"] for row in named] == ["t[a b], t[a c]"]
    assert (named[0]["Finding"], report.headline(stored).regressions) == ("too rare to tell", 0)


def test_an_extra_sample_gives_an_arm_no_extra_weight():
    stored = run([cell(arm="base", fixed=4), *(cell(sample=n, fixed=4) for n in (1, 2, 3))])
    assert column(stored, "Net tests") == ["4", "4", "0"]
    assert column(stored, "Resolved") == ["1", "1", "0"]


def test_a_missing_sample_is_not_a_zero():
    cells = [
        cell(arm="base", fixed=2),
        cell(fixed=3),
        cell(sample=2, status="missing", reason="529"),
    ]
    assert column(run(cells), "Net tests") == ["2", "3", "+1"]
    for text in (Rendered(report.comment(run(cells))).text, report.terminal(run(cells))):
        assert "1 of 3 cells missing and not scored: 1 of 2 in head. Most common cause: 529" in text


def test_a_task_that_one_arm_lacks_counts_for_neither():
    cells = [cell("t1", "base", fixed=1), cell("t1", fixed=2)]
    cells += [cell("t2", "base", status="missing"), cell("t2", fixed=4, broken=1)]
    stored = run(cells)
    assert column(stored, "Net tests") == ["1", "2", "+1"]
    assert totals(stored)["base"]["Repo"] == "shop (1 of 2 tasks)"
    (broken,) = Rendered(report.comment(stored)).rows("Why it failed")
    assert (broken["base"], broken["head"]) == ("missing", "1/1")
    assert report.headline(stored).regressions == 0


def test_a_break_is_not_gone_when_the_later_arm_is_missing():
    cells = [
        cell("t1", "base"),
        cell("t1"),
        cell("t2", "base", broken=1),
        cell("t2", status="missing"),
    ]
    page = Rendered(report.comment(run(cells)))
    assert page.rows("Finding")[0]["Finding"] == "too rare to tell" and "only in" not in page.text


def test_with_nothing_paired_there_are_no_figures():
    stored = run([cell(arm="base", fixed=4), cell(status="missing")])
    assert column(stored, "Net tests") == ["–"] * 3
    assert report.headline(stored).net_tests is None


def test_unknown_tokens_and_cost_are_never_zero():
    assert not {"Tokens", "Cost"} & set(totals(run([cell(arm="base"), cell()]))["head"])
    used = {"tokens": Usage(input=900, output=100)}
    unpriced = run([cell(arm="base", **used), cell(**used)])
    assert column(unpriced, "Tokens") == ["1k", "1k", "0"]
    assert column(unpriced, "Cost") == ["unknown"] * 3
    head = report.headline(unpriced)
    assert (head.cost, head.cost_change) == (None, None)
    assert "This run spent an unknown amount" in report.comment(unpriced)


def test_a_partly_known_cost_is_not_summed_as_if_whole():
    cells = [cell(task, "base", uncached_cost=1.0) for task in ("t1", "t2")]
    stored = run([*cells, cell("t1", uncached_cost=1.0), cell("t2")])
    assert column(stored, "Cost") == ["$2.00", "unknown", "unknown"]


def test_cost_is_uncached_and_a_tiny_one_is_not_zero():
    cells = [cell(arm="base", cost=9, uncached_cost=0.00002), cell(cost=1, uncached_cost=0.00003)]
    assert column(run(cells), "Cost") == ["$0.000020", "$0.000030", "+$0.000010"]
    assert report.headline(run(cells)).cost_change == 50


def test_a_rare_failure_does_not_round_to_zero():
    cells = [cell(arm="base"), cell(status="catastrophic"), *(cell(sample=n) for n in range(2, 41))]
    assert totals(run(cells))["head"]["Catastrophic"] == "0.03"


def test_each_status_is_counted_in_its_own_column():
    kinds = ["no_edit", "bad_edit", "truncated", "timeout", "timeout", "catastrophic"]
    cells = [cell(f"t{n}", "base") for n in range(6)]
    edit = {"lines_added": 3, "lines_removed": 1, "files_changed": 2}
    cells += [cell(f"t{n}", status=kind, **edit) for n, kind in enumerate(kinds)]
    head = totals(run(cells))["head"]
    shown = [head[name] for name in ("Unusable", "Timeouts", "Catastrophic", "Lines", "Files")]
    assert shown == ["3", "2", "1", "24", "12"]


def test_regressions_are_worst_first_with_cause_and_counts():
    base = [("both",), ("both", "gone"), ("gone",)]
    head = [("both", "always"), ("both", "always", "once"), ("both", "always")]
    cells = [
        cell(f"t{task}", arm, n + 1, broken=broken, failures={t: f"{arm} {t}" for t in broken})
        for task in range(6)
        for arm, samples in (("base", base), ("head", head))
        for n, tests in enumerate(samples)
        for broken in [[test for test in tests if task == 0 or test in ("always", "gone")]]
    ]
    page = Rendered(report.comment(run(cells)))
    assert [list(row.values()) for row in page.rows("Why it failed")] == [
        ["always", "shop/t0 and 5 more", "head always", "new", "0/18", "18/18"],
        ["gone", "shop/t0 and 5 more", "base gone", "gone", "12/18", "0/18"],
        ["both", "shop/t0", "head both", "in both arms", "2/3", "3/3"],
        ["once", "shop/t0", "head once", "too rare to tell", "0/3", "1/3"],
    ]
    assert "1 new regression." in page.text


def test_one_catastrophe_is_shown_but_is_not_new():
    cells = [cell("old", "base", status="catastrophic"), cell("new", "base")]
    cells += [
        cell(task, status="catastrophic", reason="a.py:3", broken=9) for task in ("old", "new")
    ]
    assert report.headline(run(cells)).catastrophic == 0
    assert "a.py:3" in report.comment(run(cells))
    assert (
        "−18 from answers that did not load or finish: 1 of 2 before, 2 of 2 after"
        in report.comment(run(cells))
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_headline_is_what_the_comment_shows_and_matches_exact_arithmetic(seed):
    whole = busy_run(repos=2, tasks=6, models=2, seed=seed)
    rng = random.Random(seed)
    stored = whole.model_copy(update={"cells": [c for c in whole.cells if rng.random() < 0.6]})
    sides = {}
    for c in stored.cells:
        if c.status != "missing":
            sides.setdefault((c.repo, c.task, c.model), {}).setdefault(c.arm, []).append(c)
    net = new = 0
    for arms in (arms for arms in sides.values() if len(arms) == 2):
        for sign, cells in ((-1, arms["base"]), (1, arms["head"])):
            net += sign * Fraction(sum(len(c.fixed) - len(c.broken) for c in cells), len(cells))
        before, after = ({t for c in arms[arm] for t in c.broken} for arm in ("base", "head"))
        new += len(after - before)
    head = report.headline(stored)
    assert head.net_tests == float(round(net, 1))
    assert report.headline(stored.model_copy(update={"scale": 1})).regressions == new
    text = Rendered(report.comment(stored)).text.replace("−", "-")
    assert f"{head.net_tests:+g} net tests" in text
    assert ("new catastrophic" in text) == bool(head.catastrophic)
    assert f"This run spent ${head.cost:.2f}" in text


@pytest.mark.parametrize(
    ("verdicts", "overall"),
    [
        (("better", "worse"), "worse"),
        (("inconclusive", "better"), "better"),
        (("equivalent", "inconclusive"), "inconclusive"),
        (("equivalent", "equivalent"), "equivalent"),
    ],
)
def test_the_overall_verdict(verdicts, overall):
    cells = [cell(arm=arm, model=model) for model in "ab" for arm in ("base", "head")]
    comparisons = [comparison(v, model=m) for v, m in zip(verdicts, "ab", strict=True)]
    stored = run(cells, comparisons=comparisons)
    assert report.headline(stored).verdict == overall
    assert f" {overall.capitalize()}: " in report.comment(stored).splitlines()[0]


@pytest.mark.parametrize("extra", ["worse", "better"])
def test_an_arm_that_explores_lends_a_run_no_verdict_or_figures(extra):
    cells = [cell(arm="base", fixed=1), cell(fixed=2), cell(arm="swapped", broken=9)]
    stored = run(cells, comparisons=[comparison(), comparison(extra, b="swapped")])
    head = report.headline(stored)
    assert (head.verdict, head.net_tests, head.regressions) == ("inconclusive", 1, 0)
    text = Rendered(report.comment(stored)).text
    assert "head can't be told apart from base" in text and "+1 net tests" in text
    assert "Regressions in swapped" in text


def test_the_figures_under_the_headline_are_of_the_contrast_that_decided():
    cells = [cell(arm="base", fixed=1), cell(fixed=2), cell(arm="swapped", broken=9)]
    contrasts = [Contrast(a="base", b=arm) for arm in ("head", "swapped")]
    comparisons = [comparison(), comparison("worse", b="swapped")]
    stored = run(cells, comparisons=comparisons, contrasts=contrasts)
    assert (stored.verdict, report.headline(stored).net_tests) == ("worse", -10)
    text = Rendered(report.comment(stored)).text
    assert "swapped does worse than base" in text and "−10 net tests" in text

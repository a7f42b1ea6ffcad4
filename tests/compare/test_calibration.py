"""Red only for what is real. benchmarks/power.py has the rates, from many more runs."""

from statistics import fmean

import pytest
from support.runs import MODEL, cell, run
from support.simulated_pulls import GUARDED, World, simulate_pulls

from aspect_ci.compare import conclude
from aspect_ci.compare.headline import headline
from aspect_ci.compare.tally import Figures
from aspect_ci.records.run import Observation, Pooled, RuleResult


def pairs(count, base, head):
    return [
        cell(f"t{n}", arm, **how)
        for n in range(count)
        for arm, how in (("base", base), ("head", head))
    ]


def pooled(count, *observations, **fields):
    return [
        Pooled(
            repo="shop", task=f"t{n}", model=MODEL, arm="base", observations=observations, **fields
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("rules", [(), (("added", 0.5, 0.5),) * 40], ids=["tests", "40 rules"])
def test_identical_arms_are_seldom_red_or_green(rules):
    runs = list(simulate_pulls(World(rules=rules, nights=0), 60))
    red = [
        r.verdict == "worse" or headline(r).regressions or headline(r).catastrophic for r in runs
    ]
    assert fmean(map(bool, red)) <= 0.1 and fmean(r.verdict == "better" for r in runs) <= 0.1


def test_a_rule_from_10_to_80_percent_is_found_on_16_tasks():
    runs = list(simulate_pulls(World(rules=(("added", 0.1, 0.8),), nights=0), 40))
    assert fmean(r.rules[0].finding == "now_followed" for r in runs) >= 0.9


def test_a_test_that_breaks_on_six_tasks_is_named():
    found = [Figures(r).tallies[0].breaks for r in simulate_pulls(World(breaks_on=6), 15)]
    assert (
        sum(any(GUARDED in b.tests and b.standing == "new" for b in rows) for rows in found) >= 13
    )


@pytest.mark.parametrize(("tasks", "new", "verdict"), [(5, 0, "inconclusive"), (6, 1, "worse")])
def test_breaking_tests_is_worse_though_no_score_moves(tasks, new, verdict):
    judged = conclude(run(pairs(tasks, {}, {"broken": 40})))
    assert (headline(judged).regressions, judged.verdict) == (new, verdict)
    assert judged.comparisons[0].because == ("breaks",) * new


def test_answers_that_do_not_load_are_one_failure_and_no_regression():
    crash = {"status": "catastrophic", "broken": 300, "reason": "a.py:3: SyntaxError: x"}
    head = headline(conclude(run(pairs(6, {"fixed": 4}, crash))))
    assert (head.regressions, head.catastrophic) == (0, 1)


def test_a_lucky_run_is_not_better_than_a_pooled_arm_that_seldom_fails():
    nights = [Observation(status="resolved", score=n > 0) for n in range(12)]
    cells = [cell(f"t{n}", fixed=4) for n in range(20)]
    arms = run(pairs(1, {}, {})).arms
    [found] = conclude(run(cells, arms=arms, pooled=pooled(20, *nights))).comparisons
    assert (found.tasks, found.verdict) == (20, "inconclusive")


@pytest.mark.parametrize(
    ("fresh", "kept"),
    [({"fixed": 4}, 6), ({"fixed": 0}, 0), ({"fixed": 4, "served_by": "other"}, 0)],
)
def test_nights_are_not_pooled_once_the_model_has_changed(fresh, kept):
    nights = pooled(6, *[Observation(status="resolved", score=1)] * 5, served_by=["usual"])
    judged = conclude(run(pairs(6, fresh, fresh), pooled=nights))
    assert (len(judged.pooled), bool(judged.notes)) == (kept, not kept)
    assert judged.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("tasks", "base", "head", "change", "finding", "verdict"),
    [
        (8, "violated", "followed", "added", "now_followed", "better"),
        (8, "violated", "followed", "kept", "now_followed", "inconclusive"),
        (8, "followed", "violated", "kept", "no_longer_followed", "worse"),
        (8, "followed", "violated", "removed", "no_longer_followed", "inconclusive"),
        (8, "followed", "followed", "added", "already_followed", "inconclusive"),
        (8, "violated", "violated", "added", "ignored", "inconclusive"),
        (5, "violated", "followed", "added", "not_exercised", "inconclusive"),
        (8, "not_exercised", "followed", "added", "not_exercised", "inconclusive"),
    ],
)
def test_a_rules_finding_and_what_it_does_to_the_verdict(
    tasks, base, head, change, finding, verdict
):
    rule = RuleResult(repo="shop", id="r", says="", model=MODEL, a="base", b="head", change=change)
    cells = pairs(tasks, {"rules": {"r": base}}, {"rules": {"r": head}})
    judged = conclude(run(cells, rules=[rule]))
    assert (judged.rules[0].finding, judged.verdict) == (finding, verdict)

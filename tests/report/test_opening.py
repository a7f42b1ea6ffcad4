"""The headline, the three answers and the next step, from runs that were really compared."""

import pytest
from support.runs import MODEL, cell, run

from aspect_ci import report
from aspect_ci.compare import conclude
from aspect_ci.records.run import ArmRecord, RuleResult

TASKS = 12


def top(base=None, head=None, rules=()):
    """The comment down to its first table. A rule is its change, and whether each arm follows."""
    arms = {"base": base or {}, "head": head or {}}
    cells = []
    for n in range(TASKS):
        for side, (arm, given) in enumerate(arms.items()):
            seen = {
                f"r{at}": "followed" if r[1 + side] else "violated" for at, r in enumerate(rules)
            }
            own = given(n) if callable(given) else given
            cells.append(cell(f"t{n}", arm, **{"fixed": 2, "rules": seen} | own))
    about = {"repo": "shop", "model": MODEL, "a": "base", "b": "head"}
    records = [
        RuleResult(id=f"r{n}", says=f"Rule {n}", change=r[0], **about) for n, r in enumerate(rules)
    ]
    stored = conclude(run(cells, rules=records, base="b81d03e"))
    return report.comment(stored).partition("\n#### ")[0]


@pytest.mark.parametrize(
    ("rules", "title", "step"),
    [
        (
            [("added", 0, 1)],
            "🟢 Better: the model now follows this edit's rule.",
            "Merge it, if your",
        ),
        ([("added", 0, 0)], "🟡 Caution: the model ignores", "Don't merge yet. Reword"),
        ([("added", 1, 1)], "⚪ No effect seen: the model already", "You can leave the new"),
        (
            [("added", 0, 1), ("added", 0, 0)],
            "follows 1 of this edit's 2",
            "Merge it, if your own review finds no harm. Reword",
        ),
        (
            [("added", 0, 1), ("kept", 1, 0)],
            "🔴 Worse: the model now follows “Rule 1” less",
            "Don't merge",
        ),
        ([("removed", 1, 1)], "⚪ No effect seen: the model still follows", ""),
        ([("removed", 1, 0)], "🟡 Caution: `head` removes 1 rule", "Merge it only if"),
    ],
)
def test_a_rules_finding_leads_and_says_what_to_do(rules, title, step):
    text = top(rules=rules)
    assert title in text.splitlines()[0]
    assert f"**Next:** {step}" in text


def test_a_new_regression_is_named_and_is_never_under_a_green_headline():
    def head(n):
        return {"fixed": 4, "broken": ("test_owner",) * (n < 6)}

    text = top(lambda n: {"fixed": 0, "broken": (f"test_{n}",) * (n > 8)}, head)
    assert text.startswith("### 🟡 Caution: `head` causes 1 new regression, though tasks score")
    assert "Yes. `test_owner` breaks on 6 tasks: in 0 of 6 answers before and 6 of 6 after" in text
    assert "They are up because" in text and "Don't merge yet" in text


def test_only_net_tests_that_chance_does_not_explain_are_stressed():
    assert "**Next:** Merge it.\n\n**+24** net tests (95%" in top(head={"fixed": 4})
    noisy = top(head=lambda n: {"fixed": 4 if n % 2 else 1})
    assert "\n+6 net tests, which could be chance" in noisy


def test_a_run_that_could_miss_a_large_loss_says_so():
    text = top(head=lambda n: {"fixed": 4 if n % 2 else 0})
    assert "12 tasks can't rule out a drop of" in text and "Go by your own review" in text


def test_a_score_that_rose_is_not_called_chance_when_a_rule_makes_the_run_worse():
    text = top(head={"fixed": 4}, rules=[("kept", 1, 0)])
    assert "Worse" in text and "Tasks score 50 points higher (95%" in text


def test_a_sure_and_large_rise_in_cost_with_no_gain_is_the_headline():
    text = top({"uncached_cost": 0.1}, {"uncached_cost": 0.3})
    assert "Caution: `head` costs 200% more, and shows no gain." in text
    assert "Caution" not in top({"uncached_cost": 0.1}, {"uncached_cost": 0.11})


def test_no_figure_of_tests_stands_under_a_withheld_verdict():
    text = top(head=lambda n: {"status": "missing"} if n % 2 else {"fixed": 4})
    assert "No verdict" in text and "net tests" not in text


def test_an_arm_that_explores_is_named_with_its_model_and_set_apart():
    records = [ArmRecord(repo="shop", name=arm) for arm in ("base", "head")]
    records.append(ArmRecord(repo="shop", name="cheap", models={MODEL: "small"}))
    arms = {"base": {}, "head": {"fixed": 4}, "cheap": {"fixed": 0}}
    cells = [cell(f"t{n}", a, **{"fixed": 2} | own) for n in range(8) for a, own in arms.items()]
    text = report.comment(conclude(run(cells, arms=records)))
    assert "Better" in text.splitlines()[0]
    assert f"The extra arm `cheap` (`small`) does worse than `base` (`{MODEL}`)." in text


def test_a_lower_score_is_told_apart_from_broken_tests():
    assert "no more often, but fixes fewer. Tasks score 25 points lower" in top(head={"fixed": 1})
    assert "Yes. Tasks score 50 points lower" in top(head={"broken": 1})


def test_a_rule_that_was_mostly_followed_has_little_to_gain():
    def seen(violating):
        return lambda n: {"rules": {"r0": "violated" if n < violating else "followed"}}

    assert "any gain is small" in top(seen(2), seen(1), [("added", 0, 0)])
    assert "any gain is small" not in top(seen(6), seen(5), [("added", 0, 0)])

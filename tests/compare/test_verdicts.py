import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.compare import cell_score, compare
from aspect_ci.records.answer import Usage
from aspect_ci.records.run import Cell, Contrast, TaskRecord

OUTCOMES = {
    "W": {"status": "resolved", "fixed": ("x", "y")},
    "h": {"status": "unresolved", "fixed": ("x",)},
    "0": {"status": "unresolved"},
    "b": {"status": "unresolved", "fixed": ("x", "y"), "broken": ("old",)},
    "C": {"status": "catastrophic", "broken": tuple(map(str, range(300)))},
    "n": {"status": "no_edit"},
    "?": {"status": "missing"},
}
GATE = [Contrast(a="a", b="b")]
TASKS = [TaskRecord(repo="r", id=f"{number:03}", targets=("x", "y")) for number in range(200)]


def arm(name, tasks, model="m", **fields):
    """Cells from a word for each task, with a letter for each sample."""
    return [
        Cell(repo="r", task=task.id, model=model, arm=name, sample=n, **OUTCOMES[letter], **fields)
        for task, word in zip(TASKS, tasks.split(), strict=False)
        for n, letter in enumerate(word, 1)
    ]


def judge(a, b):
    (result,) = compare(arm("a", a) + arm("b", b), TASKS, GATE)
    return result


def test_cell_scores():
    scores = [cell_score(cell, TASKS[0]) for cell in arm("a", "Wh0bCn?")]
    assert scores == [1, 0.5, 0, 0, 0, 0, None]


def test_four_tasks_with_three_samples_are_four_tasks():
    result = judge("000 " * 4, "WWW " * 4)
    assert (result.verdict, result.tasks, result.effect, result.p) == ("inconclusive", 4, 1, 0.125)
    assert result.interval is result.detectable is None


def test_six_wins_are_enough():
    assert judge("0 " * 6, "W " * 6).verdict == "better"
    assert judge("W " * 6, "0 " * 6).verdict == "worse"


def test_an_interval_never_passes_100_points():
    assert judge("0 " * 8, "W " * 8).interval[1] == 1
    assert judge("W " * 8, "0 " * 8).interval[0] == -1
    assert judge("C 0 " * 4, "W " * 8).interval[1] == 1


def test_one_catastrophe_is_one_task():
    result = judge("W " * 15, "C " + "W " * 14)
    assert (result.verdict, result.differing, result.p) == ("inconclusive", 1, 1)


@pytest.mark.parametrize(
    ("tasks", "verdict"), [(6, "inconclusive"), (76, "inconclusive"), (77, "equivalent")]
)
def test_ties_prove_equivalence_only_when_there_are_many(tasks, verdict):
    result = judge("W " * tasks, "W " * tasks)
    assert result.verdict == verdict
    assert result.interval[0] < 0 < result.interval[1] and result.detectable > 0


def test_a_missing_cell_is_not_a_zero():
    result = judge("WWW " * 10, "W?W " + "WWW " * 9)
    assert (result.effect, result.withheld, result.tasks) == (0, None, 10)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("00? " * 10, "WW? " * 10),
        ("000 " * 10, "WW? " * 4 + "WWW " * 6),
        ("? " * 2 + "0 " * 8, "W " * 8 + "? " * 2),
        ("? " * 10, "? " * 10),
    ],
)
def test_too_much_or_lopsided_loss_withholds_the_verdict(a, b):
    result = judge(a, b)
    assert (result.verdict, result.withheld) == ("inconclusive", "missing")


@pytest.mark.parametrize(
    ("seen", "withheld"),
    [
        ((None, None), None),
        ((None, True), None),
        ((True, None), None),
        ((None, False), "unread"),
        ((False, None), "unread"),
    ],
)
def test_a_change_that_no_agent_read_gets_no_verdict(seen, withheld):
    cells = arm("a", "0 " * 8, change_seen=seen[0]) + arm("b", "W " * 8, change_seen=seen[1])
    (result,) = compare(cells, TASKS, GATE)
    assert (result.withheld, result.verdict) == (withheld, "inconclusive" if withheld else "better")


def test_tasks_without_targets_or_without_the_arm_are_left_out():
    tasks = [TaskRecord(repo="r", id="000"), *TASKS[1:]]
    (result,) = compare(arm("a", "0 0 0") + arm("b", "C W"), tasks, GATE)
    assert ([row.task for row in result.per_task], result.effect) == (["001"], 1)
    assert result.withheld is None


def test_repos_with_the_same_task_id_are_pooled_not_merged():
    cells = arm("a", "0") + arm("b", "W")
    cells += [cell.model_copy(update={"repo": "s"}) for cell in cells]
    tasks = [TASKS[0], TASKS[0].model_copy(update={"repo": "s"})]
    assert compare(cells, tasks, GATE)[0].tasks == 2


def test_holm_spans_models_and_arms_in_any_cell_order():
    arms = {"a": "0 " * 9, "b": "W " * 9, "c": "W " * 6 + "0 " * 3}
    cells = [cell for model in "mn" for name in arms for cell in arm(name, arms[name], model)]
    both = [*GATE, Contrast(a="a", b="c")]
    results = compare(cells, TASKS, both)
    assert [(r.model, r.b, r.p, r.verdict) for r in results] == [
        (model, *row)
        for model in "mn"
        for row in [("b", 1 / 64, "better"), ("c", 1 / 16, "inconclusive")]
    ]
    assert results[1].interval[0] <= 0
    random.Random(0).shuffle(cells)
    assert compare(cells, TASKS[::-1], both) == results


def test_an_arm_that_explores_does_not_weaken_the_gate():
    cells = arm("a", "W " * 6) + arm("b", "0 " * 6) + arm("c", "W " * 6)
    gate, _ = compare(cells, TASKS, [*GATE, Contrast(a="a", b="c", gates=False)])
    assert (gate.p, gate.verdict) == (1 / 32, "worse")


def test_text_that_only_a_third_arm_lacks_withholds_no_other_verdict():
    cells = arm("a", "0 " * 8, change_seen=None, change_seen_against={"c": False})
    cells += arm("b", "W " * 8) + arm("c", "0 " * 8)
    results = compare(cells, TASKS, [*GATE, Contrast(a="a", b="c", gates=False)])
    assert [(r.verdict, r.withheld) for r in results] == [
        ("better", None),
        ("inconclusive", "unread"),
    ]


def test_tokens_and_uncached_cost_are_compared_too():
    a = arm("a", "W " * 8, tokens=Usage(input=90, output=10), cost=1, uncached_cost=4)
    b = arm(
        "b", "W " * 8, tokens=Usage(input=150, output=10, cache_read=50), cost=2, uncached_cost=3
    )
    (result,) = compare(a + b, TASKS, GATE)
    assert (result.tokens.a, result.tokens.b, result.tokens.direction) == (100, 160, "higher")
    assert (result.cost.a, result.cost.b, result.cost.direction) == (4, 3, "lower")
    assert judge("W", "W").cost is None


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.text("h0bCn", min_size=1), st.text("Wh0C", min_size=1)), min_size=6))
def test_the_interval_agrees_with_the_test(tasks):
    a, b = (" ".join(words) for words in zip(*tasks, strict=True))
    result, mirrored = judge(a, b), judge(b, a)
    low, high = result.interval
    assert low <= result.effect <= high
    assert (result.p <= 0.05) == (not low <= 0 <= high)
    assert (result.p <= 0.05) == ("score" in result.because) or result.because == ("breaks",)
    assert (mirrored.p, mirrored.interval) == (result.p, pytest.approx((-high, -low)))

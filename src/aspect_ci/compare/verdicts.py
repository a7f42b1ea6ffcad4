"""Pairs two arms task by task, and decides what the pairs show."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from aspect_ci.compare import estimates
from aspect_ci.compare.significance import ALPHA, holm, nonzero, paired_test
from aspect_ci.records.run import (
    UNUSABLE,
    Cell,
    Comparison,
    Contrast,
    Run,
    Shift,
    TaskEffect,
    TaskRecord,
    Verdict,
)

MARGIN = 0.05
_PRECEDENCE: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "equivalent")
MOST_MISSING = 0.2  # of the cells, or of the tasks
LOPSIDED_SHARE = 0.1  # one arm lacks this much more of its cells than the other,
LOPSIDED_CELLS = 3  # and at least this many more


@dataclass(frozen=True)
class _Pair:
    task: TaskRecord
    a: list[Cell]
    b: list[Cell]


@dataclass(frozen=True)
class _Paired:
    """One quantity, for each task that has it in both arms."""

    means: list[tuple[TaskRecord, float, float]]
    differences: list[float]
    p: float  # after Holm's correction


def cell_score(cell: Cell, task: TaskRecord) -> float | None:
    """The share of targets fixed, less 1 if anything broke. None for a cell that isn't scored."""
    if cell.status == "missing" or not task.targets:
        return None
    if cell.status in UNUSABLE:
        return 0.0
    targets = set(task.targets)
    return len(targets.intersection(cell.fixed)) / len(targets) - bool(cell.broken)


def conclude(run: Run) -> Run:
    """The run with its comparisons and its verdict."""
    comparisons = compare(run.cells, run.tasks, run.contrasts)
    verdict = overall_verdict(comparisons, run.contrasts)
    return run.model_copy(update={"comparisons": comparisons, "verdict": verdict})


def overall_verdict(comparisons: Sequence[Comparison], contrasts: Sequence[Contrast]) -> Verdict:
    gating = {contrast.arms for contrast in contrasts if contrast.gates}
    verdicts = [verdict_of(found) for found in comparisons if (found.a, found.b) in gating]
    return min(verdicts, key=_PRECEDENCE.index, default="inconclusive")


def verdict_of(comparison: Comparison) -> Verdict:
    return "inconclusive" if comparison.withheld else comparison.verdict


def compare(
    cells: Sequence[Cell], tasks: Sequence[TaskRecord], contrasts: Sequence[Contrast]
) -> tuple[Comparison, ...]:
    """Each contrast, for each model in alphabetical order.

    Those that gate are corrected for each other only, so that exploring never weakens the gate.
    """
    families = ([c for c in contrasts if c.gates == gates] for gates in (True, False))
    found = [item for family in families for item in _compare_family(cells, tasks, family)]
    return tuple(sorted(found, key=lambda comparison: comparison.model))


def _compare_family(
    cells: Sequence[Cell], tasks: Sequence[TaskRecord], contrasts: Sequence[Contrast]
) -> tuple[Comparison, ...]:
    grouped: dict[tuple[str, ...], list[Cell]] = defaultdict(list)
    for cell in cells:
        grouped[cell.model, cell.arm, cell.repo, cell.task].append(cell)
    scorable = sorted((task for task in tasks if task.targets), key=lambda t: (t.repo, t.id))
    names = [(model, c) for model in sorted({cell.model for cell in cells}) for c in contrasts]
    family = [
        [
            _Pair(task, a, b)
            for task in scorable
            if (a := grouped.get((model, contrast.a, task.repo, task.id)))
            and (b := grouped.get((model, contrast.b, task.repo, task.id)))
        ]
        for model, contrast in names
    ]
    scores, tokens, costs = (_test(family, measure) for measure in (cell_score, _tokens, _cost))
    comparisons = []
    for index, (model, contrast) in enumerate(names):
        score = scores[index]
        differences = score.differences
        limits = estimates.possible_effects(
            (a for _, a, _ in score.means), (b for _, _, b in score.means)
        )
        interval = estimates.interval(differences, significant=score.p <= ALPHA, limits=limits)
        withheld = _withheld(family[index], contrast, scored=len(differences))
        comparisons.append(
            Comparison(
                model=model,
                a=contrast.a,
                b=contrast.b,
                tasks=len(differences),
                effect=round(fmean(differences), 12) + 0.0 if differences else None,
                interval=interval,
                p=score.p,
                verdict="inconclusive" if withheld else _verdict(interval),
                differing=len(nonzero(differences)),
                detectable=estimates.detectable_from(differences, len(names)),
                margin=MARGIN,
                withheld=withheld,
                per_task=tuple(
                    TaskEffect(repo=task.repo, task=task.id, a=round(a, 12), b=round(b, 12))
                    for task, a, b in score.means
                ),
                tokens=_shift(tokens[index]),
                cost=_shift(costs[index]),
            )
        )
    return tuple(comparisons)


def _tokens(cell: Cell, _: TaskRecord) -> float | None:
    return cell.tokens.input + cell.tokens.output if cell.tokens else None


def _cost(cell: Cell, _: TaskRecord) -> float | None:
    return cell.uncached_cost


def _test(
    family: list[list[_Pair]], measure: Callable[[Cell, TaskRecord], float | None]
) -> list[_Paired]:
    def known(cells: list[Cell], task: TaskRecord) -> list[float]:
        values = (measure(cell, task) for cell in cells if cell.status != "missing")
        return [value for value in values if value is not None]

    means = [
        [
            (pair.task, fmean(a), fmean(b))
            for pair in pairs
            if (a := known(pair.a, pair.task)) and (b := known(pair.b, pair.task))
        ]
        for pairs in family
    ]
    differences = [[b - a for _, a, b in rows] for rows in means]
    return list(map(_Paired, means, differences, holm(list(map(paired_test, differences)))))


def _verdict(interval: tuple[float, float] | None) -> Verdict:
    if interval is None:
        return "inconclusive"
    low, high = interval
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "equivalent" if low > -MARGIN and high < MARGIN else "inconclusive"


def _withheld(
    pairs: list[_Pair], contrast: Contrast, scored: int
) -> Literal["missing", "unread"] | None:
    if not pairs:
        return None
    a = [cell for pair in pairs for cell in pair.a]
    b = [cell for pair in pairs for cell in pair.b]
    lost_a, lost_b = (sum(cell.status == "missing" for cell in arm) for arm in (a, b))
    lost = max((lost_a + lost_b) / (len(a) + len(b)), (len(pairs) - scored) / len(pairs))
    gap = abs(lost_a * len(b) - lost_b * len(a)) / (len(a) * len(b))
    if lost > MOST_MISSING or (gap > LOPSIDED_SHARE and abs(lost_a - lost_b) >= LOPSIDED_CELLS):
        return "missing"
    seen = {cell.saw_change(contrast) for cell in a + b if cell.status != "missing"}
    return "unread" if False in seen and True not in seen else None


def _shift(paired: _Paired) -> Shift | None:
    if not paired.means:
        return None
    a, b = fmean(a for _, a, _ in paired.means), fmean(b for _, _, b in paired.means)
    return Shift(
        a=a,
        b=b,
        tasks=len(paired.means),
        p=paired.p,
        direction="unclear" if paired.p > ALPHA else "higher" if b > a else "lower",
    )

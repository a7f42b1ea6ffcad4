"""Simulated runs with a known true effect, for testing the verdict and measuring its power."""

import random
from bisect import bisect_left
from collections.abc import Iterator

from aspect_ci.compare import ALPHA, compare, paired_test
from aspect_ci.records.run import Cell, Comparison, Contrast, TaskRecord

CATASTROPHES = 0.05  # of cells: nothing is fixed and 300 tests break together
REGRESSIONS = 0.05  # of the other cells: one test breaks
PARTLY_FIXED = 0.3  # of failed attempts fix some of the targets
# What the mean score gains as a task's chance of being solved goes from 0 to 1.
SCORE_PER_CHANCE = (1 - CATASTROPHES) * (1 - REGRESSIONS) * (1 - PARTLY_FIXED / 2)
_WRECKED = tuple(f"old{number}" for number in range(300))

_GRID = 840 * 30  # every score is a whole number of these steps


def simulate(tasks: int, samples: int, effect: float, runs: int) -> Iterator[Comparison]:
    """Seeded runs in which arm b's mean score is truly `effect` above arm a's."""
    rng = random.Random(f"{tasks} {samples} {effect}")
    for _ in range(runs):
        records, cells = [], []
        for number in range(tasks):
            targets = tuple(f"new{index}" for index in range(rng.randint(2, 8)))
            task = TaskRecord(repo="shop", id=str(number), targets=targets)
            records.append(task)
            # Most tasks are nearly always solved, or nearly never. Arm b rescues a share of the
            # failures, which cost half of all cells what a failure leaves unfixed.
            solves = rng.betavariate(0.5, 0.5)
            rescued = effect / (0.5 * SCORE_PER_CHANCE)
            for arm, chance in (("a", solves), ("b", solves + rescued * (1 - solves))):
                cells += [
                    made_up_cell(rng, task, arm, sample + 1, chance) for sample in range(samples)
                ]
        yield compare(cells, records, [Contrast(a="a", b="b")])[0]


def made_up_cell(
    rng: random.Random, task: TaskRecord, arm: str, sample: int, chance: float
) -> Cell:
    if rng.random() < CATASTROPHES:
        status, fixed, broken = "catastrophic", (), _WRECKED
    else:
        fixed = task.targets
        if rng.random() >= chance:
            fixed = fixed[: rng.randrange(1, len(fixed))] if rng.random() < PARTLY_FIXED else ()
        broken = _WRECKED[:1] if rng.random() < REGRESSIONS else ()
        status = "resolved" if fixed == task.targets and not broken else "unresolved"
    return Cell(
        repo=task.repo,
        task=task.id,
        model="m",
        arm=arm,
        sample=sample,
        status=status,
        fixed=fixed,
        broken=broken,
    )


def alarm_share(comparison):
    """The share of all ways to swap a run's arms, task by task, that raise an alarm.

    With no effect they are equally likely, so this is the run's exact chance of a false alarm.
    """
    sizes = [abs(task.b - task.a) for task in comparison.per_task]
    swaps = {0: (1, ())}  # by their sum: how many there are, and one of them
    for size in sizes:
        step, grown = round(size * _GRID), {}
        for total, (count, signed) in swaps.items():
            for sign in (1, -1):
                earlier = grown.get(total + sign * step, (0,))[0]
                grown[total + sign * step] = earlier + count, (*signed, sign * size)
        swaps = grown
    totals = sorted(swaps, key=abs)
    first = bisect_left(totals, True, key=lambda total: paired_test(swaps[total][1]) <= ALPHA)
    return sum(swaps[total][0] for total in totals[first:]) / 2 ** len(sizes)

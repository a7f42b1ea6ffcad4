"""Groups broken tests by cause, and calls a cause new only if chance does not explain it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import comb, prod
from typing import Literal, NamedTuple

from aspect_ci.compare.groups import CellGroup
from aspect_ci.compare.significance import ALPHA, paired_test, threshold
from aspect_ci.records.base import CellId

ALPHA_NEW = 0.016  # one-sided, for all causes together: just room for six tasks of six
_LEAST_TASKS = 5  # fewer can't pass a test of tasks at ALPHA

Standing = Literal["new", "both", "rare", "gone"]
_Place = tuple[int, int, int]  # a group, an arm and one of its samples


class Regression(NamedTuple):
    """Tests that always broke together, or with no `tests` one kind of catastrophic failure."""

    tests: tuple[str, ...]
    why: str
    tasks: tuple[str, ...]  # on which some answer had it
    counts: tuple[int, ...]  # of those answers, by arm
    samples: tuple[int, ...]  # all the scored answers to those tasks
    standing: Standing
    examples: Mapping[str, CellId]  # by task; from the later arm if it has one

    def severity(self) -> tuple[bool, float, int]:
        shares = [n / of if of else 0.0 for n, of in zip(self.counts, self.samples, strict=True)]
        rise = shares[-1] - shares[0] if all(self.samples) else 0.0
        return self.standing == "new", rise * len(self.tasks), self.counts[-1]


class _Stratum(NamedTuple):
    """One task of one model: how many answers of each arm had the cause, and of how many."""

    task: str
    counts: tuple[int, int]
    samples: tuple[int, int]


def regressions_of(groups: Sequence[CellGroup], arms: Sequence[str]) -> list[Regression]:
    """Worst first. An answer that did not load counts once, not for each test that it took down."""
    places: dict[str, list[_Place]] = defaultdict(list)
    crashes: dict[str, list[_Place]] = defaultdict(list)
    for at, group in enumerate(groups):
        for side, arm in enumerate(arms):
            cells = group.scored(arm)
            for index, seen in enumerate(group.observed(arm)):
                for test in set(seen.tests):
                    places[test].append((at, side, index))
                if seen.status == "catastrophic":
                    kind = _kind_of(cells[index].reason) if index < len(cells) else ""
                    crashes[kind].append((at, side, index))
    causes: dict[tuple[_Place, ...], list[str]] = defaultdict(list)
    for test, found in places.items():
        causes[tuple(found)].append(test)
    any_crash = tuple(place for found in crashes.values() for place in found)
    standings = _beyond_chance(groups, arms, list(causes), any_crash) if len(arms) == 2 else {}
    rows = [
        _row(groups, arms, found, tuple(sorted(tests)), standings.get(found))
        for found, tests in causes.items()
    ]
    for found in _with_earlier_nights(crashes):
        rows.append(_row(groups, arms, found, (), standings.get(any_crash)))
    return sorted((row for row in rows if row.why), key=Regression.severity, reverse=True)


def _kind_of(reason: str) -> str:
    """The exception's name, as files and lines differ from answer to answer."""
    named = re.search(r"\w+(Error|Exception)\b", reason)
    return named[0] if named else re.sub(r"\d+", "", reason) or "catastrophic"


def _with_earlier_nights(crashes: dict[str, list[_Place]]) -> list[list[_Place]]:
    """History keeps no cause of a crash, so its crashes count for each kind on the same task."""
    earlier = crashes.get("", [])
    return [
        [*found, *(place for place in earlier if place[0] in {at for at, _, _ in found})]
        for kind, found in crashes.items()
        if kind
    ]


def _row(
    groups: Sequence[CellGroup],
    arms: Sequence[str],
    places: Sequence[_Place],
    tests: tuple[str, ...],
    standing: Standing | None,
) -> Regression:
    """Its `why` is empty if only earlier nights had it."""
    touched = [groups[at] for at in dict.fromkeys(at for at, _, _ in places)]
    counts = tuple(sum(side == wanted for _, side, _ in places) for wanted in range(len(arms)))
    samples = tuple(sum(len(group.observed(arm)) for group in touched) for arm in arms)
    why = "It broke on earlier nights." if standing == "gone" and tests else ""
    examples: dict[str, CellId] = {}
    for at, side, index in sorted(places, key=lambda place: -place[1]):
        if cell := next(iter(groups[at].scored(arms[side])[index:]), None):
            if not examples:
                why = cell.failures.get(tests[0] if tests else "") or cell.reason or cell.status
            examples.setdefault(groups[at].name, cell.id)
    rise = counts[-1] * samples[0] - counts[0] * samples[-1]
    if not standing or rise * (1 if standing == "new" else -1) <= 0:
        standing = "both" if len(arms) == 2 and all(counts) else "rare"
    tasks = tuple(dict.fromkeys(group.name for group in touched))
    return Regression(tests, why, tasks, counts, samples, standing, examples)


def _strata(
    groups: Sequence[CellGroup], arms: Sequence[str], places: Sequence[_Place], crash: bool
) -> list[_Stratum]:
    """Whether a test broke is not known of an answer that did not run to the end."""
    counts = Counter((at, side) for at, side, _ in places)
    found = []
    for at in dict.fromkeys(at for at, _ in counts):
        a, b = (sum(crash or seen.finished for seen in groups[at].observed(arm)) for arm in arms)
        if a and b:
            found.append(_Stratum(groups[at].name, (counts[at, 0], counts[at, 1]), (a, b)))
    return found


def _beyond_chance(
    groups: Sequence[CellGroup],
    arms: Sequence[str],
    causes: list[tuple[_Place, ...]],
    any_crash: tuple[_Place, ...],
) -> dict[tuple[_Place, ...], Standing]:
    """An exact test of the answers, corrected for the causes, and one of the tasks must agree."""
    candidates = {
        places: strata
        for places in (*causes, any_crash)
        if len(places) >= _LEAST_TASKS
        for strata in [_strata(groups, arms, places, crash=places is any_crash)]
        if len({stratum.task for stratum in strata}) >= _LEAST_TASKS
    }
    standings: dict[tuple[_Place, ...], Standing] = {}
    directions: tuple[tuple[Standing, int], ...] = (("new", 1), ("gone", 0))
    for standing, side in directions:
        limit = threshold([_least_p(strata, side) for strata in candidates.values()], ALPHA_NEW)
        for places, strata in candidates.items():
            if _tasks_agree(strata, side) and _exact_p(strata, side) <= limit:
                standings[places] = standing
    return standings


def _chances(stratum: _Stratum, side: int) -> dict[int, float]:
    """How many of the task's failures would fall in one arm, were they dealt out at random."""
    failures, size, total = sum(stratum.counts), stratum.samples[side], sum(stratum.samples)
    return {
        count: comb(failures, count) * comb(total - failures, size - count) / comb(total, size)
        for count in range(min(failures, size) + 1)
    }


def _least_p(strata: list[_Stratum], side: int) -> float:
    return prod(chances[max(chances)] for chances in (_chances(s, side) for s in strata))


def _exact_p(strata: list[_Stratum], side: int) -> float:
    totals = [1.0]
    for stratum in strata:
        chances = _chances(stratum, side)
        grown = [0.0] * (len(totals) + max(chances))
        for count, chance in chances.items():
            for total, before in enumerate(totals):
                grown[total + count] += before * chance
        totals = grown
    return sum(totals[sum(stratum.counts[side] for stratum in strata) :])


def _tasks_agree(strata: list[_Stratum], side: int) -> bool:
    rises: dict[str, float] = defaultdict(float)
    for task, counts, samples in strata:
        rises[task] += counts[side] / samples[side] - counts[1 - side] / samples[1 - side]
    return sum(rises.values()) > 0 and paired_test(list(rises.values())) / 2 <= ALPHA


def as_first_reported(groups: Sequence[CellGroup], arms: Sequence[str]) -> list[Regression]:
    """For a run of format 1: each test of each task, new if no sample of the first arm broke it."""
    rows = []
    for group in groups:
        places: dict[str, list[_Place]] = defaultdict(list)
        for side, arm in enumerate(arms):
            for index, cell in enumerate(group.scored(arm)):
                for test in {*cell.broken, *([""] if cell.status == "catastrophic" else [])}:
                    places[test].append((0, side, index))
        for test, found in sorted(places.items()):
            sides = {side for _, side, _ in found}
            standing: Standing | None = None if len(sides) > 1 else "new" if 1 in sides else "gone"
            rows.append(_row([group], arms, found, (test,) if test else (), standing))
    return sorted(rows, key=Regression.severity, reverse=True)

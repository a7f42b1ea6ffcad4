"""One quantity in two arms, paired task by task."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb, fsum
from statistics import fmean

from aspect_ci.compare.groups import CellGroup, Measure
from aspect_ci.compare.significance import nonzero, paired_test
from aspect_ci.records.run import Shift

_DRAWS = 4999
_MOST_SPLITS = 500

Samples = tuple[Sequence[float], Sequence[float]]


@dataclass(frozen=True)
class Paired:
    groups: list[CellGroup]  # those that have the quantity in both arms
    samples: list[Samples]

    @classmethod
    def of(cls, groups: Iterable[CellGroup], arms: Sequence[str], measure: Measure) -> "Paired":
        rows = [(g, (g.values(arms[0], measure), g.values(arms[1], measure))) for g in groups]
        rows = [(group, sides) for group, sides in rows if all(sides)]
        return cls([group for group, _ in rows], [sides for _, sides in rows])

    @cached_property
    def means(self) -> list[tuple[float, float]]:
        return [(fmean(a), fmean(b)) for a, b in self.samples]

    @cached_property
    def differences(self) -> list[float]:
        return [b - a for a, b in self.means]

    @cached_property
    def p(self) -> float:
        """Two-sided, with the task as the unit.

        Flipping signs is exact only if both arms have as many samples: against a pooled arm, rare
        outcomes mislead it. Shuffling each task's samples is exact then, and with one sample in an
        arm it counts each task once. With more it does not, so both tests have to agree.
        """
        if all(len(a) == len(b) for a, b in self.samples):
            return paired_test(self.differences)
        if all(min(len(a), len(b)) == 1 for a, b in self.samples):
            return shuffle_test(self.samples)
        return max(paired_test(self.differences), shuffle_test(self.samples))

    def p_toward(self, sign: int) -> float:
        """One-sided, for a rise (1) or a fall (-1) in the second arm."""
        return self.p / 2 if fsum(self.differences) * sign > 0 else 1.0

    @property
    def least_p(self) -> float:
        """The one-sided p if every task that differs had gone the same way."""
        return 0.5 ** len(nonzero(self.differences))

    def shift(self, p: float, significant: bool) -> Shift | None:
        if not self.samples:
            return None
        a, b = map(fmean, zip(*self.means, strict=True))
        return Shift(
            a=a,
            b=b,
            tasks=len(self.samples),
            p=p,
            direction="unclear" if not significant else "higher" if b > a else "lower",
        )


def shuffle_test(samples: Sequence[Samples]) -> float:
    """The two-sided chance of such a difference, were each task's samples dealt out at random."""
    observed = fsum(fmean(b) - fmean(a) for a, b in samples)
    rng, columns = random.Random(0), [[0.0] * _DRAWS]
    rising = samples if observed > 0 else [(b, a) for a, b in samples]
    for a, b in sorted((sorted(a), sorted(b)) for a, b in rising):
        values = [*a, *b]
        if len(set(values)) == 1:
            continue
        total, size = fsum(values), len(b)
        splits: Iterable[Sequence[float]] = combinations(values, size)
        if comb(len(values), size) > _MOST_SPLITS:
            splits = (rng.sample(values, size) for _ in range(_MOST_SPLITS))
        differences = [part / size - (total - part) / len(a) for part in map(fsum, splits)]
        columns.append(rng.choices(differences, k=_DRAWS))
    extreme = sum(total > abs(observed) - 1e-9 for total in map(sum, zip(*columns, strict=True)))
    return min(1.0, 2 * (extreme + 1) / (_DRAWS + 1))

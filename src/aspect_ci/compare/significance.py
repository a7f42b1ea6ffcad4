"""The two-sided sign-flip test, and corrections for many tests."""

import math
import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

ALPHA = 0.05
_ZERO = 1e-12  # smaller differences are rounding error
_GRID = math.lcm(*range(1, 31))  # keeps sums of thirds, fifths and the like tied
_EXACT_STEPS = 140_000  # for each half of the sizes; enough for any 32 differences
_EXACT_COUNT = 1000
_DRAWS = 19_999


def nonzero(differences: Sequence[float]) -> list[float]:
    return [difference for difference in differences if abs(difference) > _ZERO]


def paired_test(differences: Sequence[float]) -> float:
    """The chance of a mean this far from zero, if each difference were as likely to be negated.

    It is exact for up to 32 nonzero differences, and for more when many are the same size.
    Beyond that it comes from seeded draws and is at least 1/20,000. Order never matters.
    """
    if not all(map(math.isfinite, differences)):
        raise ValueError("differences must be finite")
    values = nonzero(differences)
    largest = max(map(abs, values), default=1)
    steps = [round(value / largest * _GRID) for value in values]
    sizes = sorted(map(abs, steps))
    # A flip is as extreme as the data if one of its sides sums to no more than their smaller
    # side. One step for each value absorbs the rounding.
    smaller = (sum(sizes) - abs(sum(steps))) // 2 + len(sizes)
    if 2 * smaller >= sum(sizes):
        return 1.0
    exact = _count_subsets(sizes, smaller)
    return _sample(sizes, smaller) if exact is None else exact / (1 << (len(sizes) - 1))


def holm(ps: Sequence[float]) -> list[float]:
    """p-values adjusted so that all of them together give false alarms no more often than one."""
    adjusted = [1.0] * len(ps)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        floor = adjusted[index] = min(1.0, max(floor, ps[index] * (len(ps) - rank)))
    return adjusted


def threshold(least_ps: Sequence[float], alpha: float) -> float:
    """The p that each of several tests must reach, for `alpha` of false alarms among them all.

    This is Tarone's correction: a test that could not have reached it does not count.
    """
    for count in range(1, len(least_ps)):
        if sum(p <= alpha / count for p in least_ps) <= count:
            return alpha / count
    return alpha / max(len(least_ps), 1)


def _count_subsets(sizes: list[int], limit: int) -> int | None:
    """How many subsets sum to at most `limit`; None if counting them would be slow."""
    if len(sizes) > _EXACT_COUNT:
        return None
    middle = len(sizes) // 2
    left, right = _subset_sums(sizes[:middle], limit), _subset_sums(sizes[middle:], limit)
    if left is None or right is None:
        return None
    sums = sorted(right)
    up_to = [0, *accumulate(right[total] for total in sums)]
    return sum(ways * up_to[bisect_right(sums, limit - total)] for total, ways in left.items())


def _subset_sums(sizes: list[int], limit: int) -> dict[int, int] | None:
    sums, steps = {0: 1}, 0
    for size, count in Counter(sizes).items():
        steps += len(sums) * (count + 1)
        if steps > _EXACT_STEPS:
            return None
        grown = dict(sums)
        for taken in range(1, count + 1):
            added, choices = size * taken, math.comb(count, taken)
            for total, ways in sums.items():
                if (reached := total + added) <= limit:
                    grown[reached] = grown.get(reached, 0) + ways * choices
        sums = grown
    return sums


def _sample(sizes: list[int], limit: int) -> float:
    # A random byte picks a subset of eight sizes, whose sum is looked up.
    rng, columns = random.Random(0), []
    for start in range(0, len(sizes), 8):
        sums = [0]
        for size in sizes[start : start + 8]:
            sums += [total + size for total in sums]
        columns.append(map((sums * (256 // len(sums))).__getitem__, rng.randbytes(_DRAWS)))
    rest = sum(sizes) - limit
    extreme = sum(not limit < side < rest for side in map(sum, zip(*columns, strict=True)))
    return (extreme + 1) / (_DRAWS + 1)  # the data count as a draw, which keeps the test valid

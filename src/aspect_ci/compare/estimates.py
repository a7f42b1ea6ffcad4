"""How large an effect may be, and how large it must be for a suite to find it."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from aspect_ci.compare.significance import ALPHA

POWER = 0.8
_LARGEST = 1.0  # scores run from 0 to 1
_BESIDE_ZERO = 0.001
# Assumed before there are data, and fitted to the simulation in benchmarks/power.py.
_CELL_VARIANCE = 0.17
_EFFECT_VARIANCE = 0.01
_TASKS_LOST = 3  # a small suite needs a large effect, which varies more between tasks


def interval(
    differences: Sequence[float],
    significant: bool,
    largest: float = _LARGEST,
) -> tuple[float, float] | None:
    """A cautious 95% interval for the mean, which leaves out zero just when the test does."""
    count = len(differences)
    if not _can_reject(count, ALPHA):
        return None
    mean = fmean(differences)
    reach = _student(1 - ALPHA / 2, count - 1) * _cautious_error(differences)
    low, high = max(mean - reach, -largest), min(mean + reach, largest)
    if not significant:
        return min(low, 0.0), max(high, 0.0)
    if mean > 0:
        return max(low, min(mean, _BESIDE_ZERO)), high
    return low, min(high, max(mean, -_BESIDE_ZERO))


def detectable_effect(tasks: int, samples: float, comparisons: int = 1) -> float | None:
    """The effect that a suite of typical noise finds 80% of the time; None if it finds none."""
    alpha = ALPHA / comparisons
    if samples <= 0 or not _can_reject(tasks, alpha):
        return None
    variance = _EFFECT_VARIANCE + 2 * _CELL_VARIANCE / samples
    return _detectable(math.sqrt(variance / (tasks - _TASKS_LOST)), tasks, alpha)


def detectable_from(differences: Sequence[float], comparisons: int) -> float | None:
    """The same from a run's own noise, allowing for its number of comparisons."""
    alpha = ALPHA / comparisons
    if not _can_reject(len(differences), alpha):
        return None
    return _detectable(_cautious_error(differences), len(differences), alpha)


def _can_reject(tasks: int, alpha: float) -> bool:
    return tasks >= 1 - math.log2(alpha)


def _detectable(error: float, tasks: int, alpha: float) -> float:
    return min(_LARGEST, (_student(1 - alpha / 2, tasks - 1) + _student(POWER, tasks - 1)) * error)


def _cautious_error(differences: Sequence[float]) -> float:
    """The mean's standard error, had two more tasks been won outright and two more lost.

    Most tasks tie and a few move far, so a small suite may have met none of those that move.
    """
    size = max(1.0, *map(abs, differences))
    padded = [*differences, size, size, -size, -size]
    mean, count = fmean(padded), len(padded)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in padded) / (count - 1) / count)


def _student(probability: float, freedom: int) -> float:
    """A quantile of Student's t, from its expansion around the normal one."""
    z = NormalDist().inv_cdf(probability)
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )

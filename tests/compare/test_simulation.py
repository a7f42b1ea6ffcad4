import math
import random
from statistics import fmean

import pytest
from support.simulated_runs import alarm_share, simulate

from aspect_ci.compare import detectable_effect
from aspect_ci.compare.estimates import interval
from aspect_ci.compare.verdicts import MARGIN


@pytest.mark.parametrize("tasks", [15, 30])
def test_false_alarms(tasks):
    results = list(simulate(tasks, samples=3, effect=0, runs=1000))
    # The true rate is just under 5%, so a sample of runs falls on either side of that.
    sampling_error = 2 * math.sqrt(0.05 * 0.95 / len(results))
    alarms = fmean(result.verdict in ("better", "worse") for result in results)
    assert 0 < alarms <= 0.05 + sampling_error
    assert not any(result.verdict == "equivalent" for result in results)


@pytest.mark.parametrize("tasks", [15, 30])
def test_at_most_one_in_twenty_ways_to_swap_the_arms_is_an_alarm(tasks):
    """With no effect, all swaps of arms are equally likely, so this has no sampling error."""
    shares = list(map(alarm_share, simulate(tasks, samples=3, effect=0, runs=5)))
    assert 0.03 < fmean(shares) <= max(shares) <= 0.05


def test_the_planned_effect_is_found_and_covered():
    effect = detectable_effect(15, 3)
    results = list(simulate(15, 3, effect, runs=300))
    assert fmean(result.effect for result in results) == pytest.approx(effect, abs=0.02)
    assert 0.72 <= fmean(result.verdict == "better" for result in results) <= 0.88
    assert fmean(result.interval[0] <= effect <= result.interval[1] for result in results) >= 0.95


@pytest.mark.parametrize("tasks", [30, 77, 150, 400])
def test_false_equivalence_is_rare_when_a_few_tasks_hold_the_whole_effect(tasks):
    rng = random.Random(tasks)
    suites = ([float(rng.random() < MARGIN) for _ in range(tasks)] for _ in range(1000))
    assert fmean(interval(suite, significant=False)[1] < MARGIN for suite in suites) <= 0.05

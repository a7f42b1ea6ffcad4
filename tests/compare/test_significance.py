import itertools
import math
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.compare import detectable_effect, paired_test
from aspect_ci.compare.significance import holm

seeded = settings(derandomize=True, database=None, deadline=None)


@seeded
@given(st.lists(st.builds(Fraction, st.integers(-6, 6), st.sampled_from([3, 7, 37])), max_size=8))
def test_it_is_the_share_of_all_sign_flips(values):
    flips = itertools.product(*((value, -value) for value in values))
    extreme = sum(abs(sum(flip)) >= abs(sum(values)) for flip in flips)
    assert paired_test([float(value) for value in values]) == extreme / 2 ** len(values)


def test_ties_neither_help_nor_hurt():
    assert paired_test([1] * 5 + [0, 0.1 + 0.2 - 0.3]) == 1 / 16
    assert paired_test([1] * 6 + [0] * 100) == 1 / 32


def test_any_32_differences_are_exact():
    rng = random.Random(1)
    values = [rng.uniform(-1, 1.2) for _ in range(32)]
    assert (paired_test(values) * 2**31).is_integer()


def test_draws_come_close_to_the_exact_figure_in_any_order():
    values = [1] * 635 + [-1] * 565
    exact = 2 * sum(math.comb(1200, wins) for wins in range(566)) / 2**1200
    assert paired_test(values) == pytest.approx(exact, abs=0.005)
    assert paired_test([-value for value in reversed(values)]) == paired_test(values)


def test_differences_must_be_numbers():
    with pytest.raises(ValueError, match="finite"):
        paired_test([1, math.nan])


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_more_tasks_or_samples_find_smaller_effects():
    assert detectable_effect(0, 3) is detectable_effect(5, 100) is None
    assert detectable_effect(6, 1) > detectable_effect(6, 3) > detectable_effect(60, 3) > 0

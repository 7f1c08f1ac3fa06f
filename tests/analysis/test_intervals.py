import math

import numpy as np
import pytest
from scipy import stats

from bench.analysis import numbers
from bench.analysis.intervals import paired_ratio, ratio_by_seed


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_agrees_with_scipys_paired_t_test_on_logarithms(confidence):
    new, base = np.random.default_rng(0).lognormal(size=(2, 6))
    expected = stats.ttest_rel(np.log(new), np.log(base)).confidence_interval(confidence)
    interval = paired_ratio(new, base, confidence)
    assert (interval.low, interval.high) == pytest.approx(np.exp(expected))


def test_covers_the_true_ratio_95_times_in_100():
    random = np.random.default_rng(0)
    found = [paired_ratio(*(random.lognormal(0, 0.1, (2, 5)) * [[2], [1]])) for _ in range(2000)]
    assert np.mean([i.low < 2 < i.high for i in found]) == pytest.approx(0.95, abs=0.015)


def test_one_pair_proves_nothing():
    interval = paired_ratio([100.0], [1.0])
    assert interval.ratio == pytest.approx(100)
    assert not (interval.above(0.05) or interval.below(0.05) or interval.within(0.05))


def test_a_perfect_error_of_zero_gives_finite_bounds():
    assert math.isfinite(paired_ratio([0.0, 1.0], [1.0, 0.0]).high)
    assert paired_ratio([0.0, 0.0], [0.0, 0.0]).within(0.01)


def test_pairs_by_seed_and_not_by_position():
    interval = ratio_by_seed({1: 2.0, 2: 20.0, 3: 5.0}, {2: 10.0, 1: 1.0, 0: 7.0})
    assert (interval.ratio, interval.pairs) == (pytest.approx(2), 2)
    assert ratio_by_seed({0: 1.0}, {1: 1.0}) is None


def test_numbers_keep_three_figures_at_any_size():
    values = (9.996, 1070.9, 0.012345, 0, 3.2e-7, 4.1e12)
    assert [*map(numbers.figure, values)] == [
        "10.0",
        "1,071",
        "0.0123",
        "0",
        "3.20e-07",
        "4.10e+12",
    ]
    assert [*map(numbers.duration, (0.9996, 0.25, 3e-5))] == ["1.00 s", "250 ms", "30.0 µs"]
    assert [*map(numbers.rate, (950, 999_700, 12_345))] == ["950", "1.00M", "12.3k"]

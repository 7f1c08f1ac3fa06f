import math

import numpy as np
import pytest
from scipy import stats

from bench.output import numbers
from bench.stats.intervals import Interval, paired, paired_by_seed
from bench.stats.verdict import two_sided, verdict


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_agrees_with_scipys_paired_t_test_on_logarithms(confidence):
    new, base = np.random.default_rng(0).lognormal(size=(2, 6))
    expected = stats.ttest_rel(np.log(new), np.log(base)).confidence_interval(confidence)
    interval = paired(new, base, confidence)
    assert (interval.low, interval.high) == pytest.approx(np.exp(expected))


def test_covers_the_true_ratio_95_times_in_100():
    random = np.random.default_rng(0)
    found = [paired(*(random.lognormal(0, 0.1, (2, 5)) * [[2], [1]])) for _ in range(2000)]
    assert np.mean([i.low < 2 < i.high for i in found]) == pytest.approx(0.95, abs=0.015)


def test_one_pair_proves_nothing():
    interval = paired([100.0], [1.0])
    assert interval.ratio == pytest.approx(100)
    assert verdict(interval, 0.05) == "inconclusive"


def test_a_perfect_error_of_zero_gives_finite_bounds():
    assert math.isfinite(paired([0.0, 1.0], [1.0, 0.0]).high)
    assert verdict(paired([0.0, 0.0], [0.0, 0.0]), 0.01) == "same"


def test_pairs_by_seed_and_not_by_position():
    interval = paired_by_seed({1: 2.0, 2: 20.0, 3: 5.0}, {2: 10.0, 1: 1.0, 0: 7.0})
    assert (interval.low, interval.high) == pytest.approx((2, 2))
    assert paired_by_seed({0: 1.0}, {1: 1.0}) is None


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


@pytest.mark.parametrize(
    ("interval", "expected", "between_rivals"),
    [
        ((1.2, 1.06, 1.4), "worse", "worse"),
        ((1.2, 1.01, 1.4), "worse", "inconclusive"),
        ((1.2, 0.99, 1.4), "inconclusive", "inconclusive"),
        ((1.04, 1.03, 1.06), "inconclusive", "inconclusive"),
        ((1.04, 1.03, 1.05), "same", "same"),
        ((0.97, 0.8, 1.04), "same", "inconclusive"),
        ((0.9, 0.8, 0.99), "better", "inconclusive"),
        ((0.9, 0.8, 0.95), "better", "better"),
        ((1.0, 0.09, 11.6), "inconclusive", "inconclusive"),
    ],
)
def test_the_one_rule(interval, expected, between_rivals):
    assert verdict(Interval(*interval), 0.05) == expected
    assert two_sided(Interval(*interval), 0.05) == between_rivals

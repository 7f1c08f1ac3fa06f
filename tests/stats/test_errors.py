import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bench.stats.errors import errors_of


@given(st.integers(0, 10_000), st.integers(2, 200), st.sampled_from([1e-6, 1, 1e9]))
def test_errors_agree_with_scikit_learn(seed, n_rows, scale):
    true, predicted = np.random.RandomState(seed).randn(2, n_rows) * scale
    errors = errors_of(true, predicted)
    assert errors["rmse"] == pytest.approx(metrics.root_mean_squared_error(true, predicted))
    assert errors["mae"] == pytest.approx(metrics.mean_absolute_error(true, predicted))
    assert errors["r2"] == pytest.approx(metrics.r2_score(true, predicted))


def test_r2_is_undefined_for_a_constant():
    assert "r2" not in errors_of(np.full(3, 0.1), np.zeros(3))

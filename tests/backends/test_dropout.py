import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from backends.dropout import mask_table, threshold
from backends.models import Network

rates = st.floats(0, 0.999)


@given(rates)
def test_the_threshold_drops_the_rate_asked_for(rate):
    integers = np.arange(-(2**15), 2**15)
    dropped = np.mean(integers < threshold(Network(hidden=(1,), dropout=rate)))
    assert abs(dropped - rate) < 2e-5


@given(rates)
def test_the_table_drops_each_unit_at_the_rate_and_independently(rate):
    table = mask_table(rate)
    assert set(np.unique(table)) <= {0, 1 / (1 - rate)}
    kept = table > 0
    assert np.abs(kept.mean(axis=0) - (1 - rate)).max() < 1.3e-4
    assert np.abs(np.cov(kept.T)[np.triu_indices(8, 1)]).max() < 3e-3

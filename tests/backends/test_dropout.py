import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from backends.dropout import mask_table, n_picks
from backends.models import Network

rates = st.floats(0, 0.999)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=4), st.integers(1, 300))
def test_a_step_picks_masks_for_every_unit_in_whole_words(hidden, n_rows):
    picks = n_picks(Network(hidden=tuple(hidden)), n_rows)
    assert picks % 4 == 0 and 0 <= 8 * picks - n_rows * sum(hidden) < 32


@given(rates)
def test_the_table_drops_each_unit_at_the_rate_and_independently(rate):
    table = mask_table(rate)
    assert set(np.unique(table)) <= {0, 1 / (1 - rate)}
    kept = table > 0
    assert np.abs(kept.mean(axis=0) - (1 - rate)).max() < 1.3e-4
    assert np.abs(np.cov(kept.T)[np.triu_indices(8, 1)]).max() < 3e-3

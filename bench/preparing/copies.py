"""Rows that are copies of each other, and would leak if the split parted them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.reading.column import Column, Rows

_FEW_VALUES = 20


def find_copies(target: Column, columns: Sequence[Column]) -> Rows | None:
    """For each row, the first row equal to it. None if chance explains the equal rows."""
    if (same_target := _n_equal(target.values)).max() == 1:
        return None
    n_rows = len(same_target)
    inputs = np.zeros(n_rows, dtype=np.intp)  # equal for rows with equal inputs
    tied = np.arange(n_rows)  # the rows whose inputs have not yet proved unique
    for column in columns:
        codes = np.unique(column.values[tied], return_inverse=True)[1]
        pairs = np.unique(inputs[tied] * n_rows + codes, return_inverse=True)[1]
        inputs[tied] = tied[np.unique(pairs, return_index=True)[1]][pairs]
        tied = tied[np.bincount(pairs)[pairs] > 1]
        if not len(tied):
            return None
    rows = inputs * n_rows + np.unique(target.values, return_inverse=True)[1]
    _, firsts, places, counts = np.unique(rows, True, True, True)
    if len(firsts) <= _FEW_VALUES or len(firsts) == n_rows:
        return None

    # How many other rows would share each row's inputs if the columns were independent. A row's
    # own copies are left out of the frequencies, or they would explain themselves.
    own, expected = counts[places], np.full(n_rows, float(n_rows))
    for column in columns:
        if expected.sum() > 0.01:
            expected *= (_n_equal(column.values) - own) / (n_rows - own)
    if (other_target := _n_equal(inputs) - own).any():
        # The inputs do not fix the target, so an equal target is a further coincidence. The
        # factor allows for similar inputs having similar targets.
        coincides = np.minimum(1, _FEW_VALUES * (same_target - own) / (n_rows - own))
        expected = np.maximum(expected, other_target) * coincides
    by_chance = -np.expm1(-expected).sum()  # rows with at least one equal
    beyond_chance = np.count_nonzero(own > 1) > 2 * by_chance + 4 * np.sqrt(by_chance)
    return firsts[places] if beyond_chance else None


def _n_equal(values: NDArray[Any]) -> Rows:
    """For each row, how many rows have its value."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places]

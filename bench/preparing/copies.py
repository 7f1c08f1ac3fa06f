"""Rows that are copies of each other, and would leak if the split parted them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from bench.reading.column import Column, Rows, canonical

_FEW_VALUES = 20


def find_copies(target: Column, columns: Sequence[Column]) -> Rows | None:
    """For each row, the first row equal to it. None if chance explains the equal rows."""
    if np.diff(np.sort(_hashed([target, *columns[:2]]))).all():  # most tables stop here
        return None
    n_rows = len(target.values)
    rows = _hashed([*columns, target])
    if not _FEW_VALUES < 1 + np.count_nonzero(np.diff(np.sort(rows))) < n_rows:
        return None
    _, firsts, places, counts = np.unique(rows, True, True, True)

    # How many other rows would share each row's inputs if the columns were independent. A row's
    # own copies are left out of the frequencies, or they would explain themselves.
    own, expected = counts[places], np.full(n_rows, float(n_rows))
    for column in columns:
        if expected.sum() > 0.01:
            expected *= (_n_equal(column.values) - own) / (n_rows - own)
    if (other_target := _n_equal(_hashed(columns)) - own).any():
        # The inputs do not fix the target, so an equal target is a further coincidence. The
        # factor allows for similar inputs having similar targets.
        coincides = np.minimum(1, _FEW_VALUES * (_n_equal(target.values) - own) / (n_rows - own))
        expected = np.maximum(expected, other_target) * coincides
    by_chance = -np.expm1(-expected).sum()  # rows with at least one equal
    beyond_chance = np.count_nonzero(own > 1) > 2 * by_chance + 4 * np.sqrt(by_chance)
    return firsts[places] if beyond_chance else None


def _hashed(columns: Sequence[Column]) -> NDArray[np.uint64]:
    """64 bits for each row, equal where the rows are."""
    hashes = np.zeros(len(columns[0].values), dtype=np.uint64)
    for column in columns:
        hashes = hash_array(hashes ^ canonical(column.values).view(np.uint64))
    return hashes


def _n_equal(values: NDArray[Any]) -> Rows:
    """For each row, how many rows have its value."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places]

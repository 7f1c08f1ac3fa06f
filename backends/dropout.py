"""Dropout from a table of masks, which costs a CPU far less than a random number per unit."""

import numpy as np

from backends.models import Network
from backends.protocol import Array

TABLE_ROWS = 4096  # few enough to stay in the cache, and a power of two


def n_picks(network: Network, n_rows: int) -> int:
    """How many rows of the table one step's masks take, rounded up to a multiple of 4."""
    return -(-n_rows * sum(network.hidden) // 32) * 4


def mask_shapes(network: Network, n_rows: int) -> list[tuple[int, ...]]:
    """One step's masks. Without dropout there are none."""
    return [(n_rows, units) for units in network.hidden] if network.dropout else []


def mask_table(rate: float) -> Array:
    """Rows of 8 scaled masks, so that one draw picks a row.

    Each of the 256 patterns fills as many rows as its probability calls for.
    """
    patterns = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(bool)
    chances = np.where(patterns, 1 - rate, rate).prod(axis=1)
    kept = patterns[np.searchsorted(chances.cumsum(), (np.arange(TABLE_ROWS) + 0.5) / TABLE_ROWS)]
    for column in kept.T:  # rounding leaves each a few rows off the rate
        surplus = int(column.sum()) - round(TABLE_ROWS * (1 - rate))
        rows = np.flatnonzero(column == (surplus > 0))
        column[rows[np.linspace(0, len(rows), abs(surplus), endpoint=False, dtype=int)]] ^= True
    table: Array = kept / (1 - rate)
    return table

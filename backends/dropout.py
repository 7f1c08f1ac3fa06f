"""Dropout from 16-bit random integers, which cost a CPU far less than random floats."""

from backends.models import Network


def threshold(network: Network) -> int:
    """A unit is kept where its signed 16-bit integer is at least this. The rate is within 2e-5."""
    return min(round(network.dropout * 2**16), 2**16 - 1) - 2**15


def mask_shapes(network: Network, n_rows: int) -> list[tuple[int, ...]]:
    """One step's masks. Without dropout there are none."""
    return [(n_rows, units) for units in network.hidden] if network.dropout else []

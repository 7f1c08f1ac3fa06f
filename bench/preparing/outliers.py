"""Wild values: a few that lie far beyond all the others, such as 1e6 among ages."""

from dataclasses import dataclass

import numpy as np

from bench.reading.column import Floats, Mask

_GAP = 5  # a wild value is this many times as far from the median as any tame one
_MOST_WILD = 0.05  # of the values that differ from the median
_MISTAKE = 1000  # a lone value this far out says nothing of the true one, not even its sign
_FEWEST_VALUES = 10


@dataclass(frozen=True)
class Spread:
    """Going by a gap, and not by quartiles, spares long tails and columns of mostly zeros."""

    median: float
    reach: float  # of the tame values, from the median

    def wild(self, values: Floats) -> Mask:
        return np.abs(values - self.median) > _GAP * self.reach


def spread_of(values: Floats) -> Spread:
    """`values` has no gaps."""
    median = float(np.median(values[:: 1 + len(values) // 50_000]))
    distances = np.abs(values - median)
    distances = distances if distances.all() else distances[distances > 0]
    if len(distances) < _FEWEST_VALUES:
        return Spread(median, distances.max() if len(distances) else np.inf)
    first = len(distances) - 1 - max(2, int(_MOST_WILD * len(distances)))
    farthest = np.sort(np.partition(distances, first)[first:])
    before_gap = np.append(farthest[1:] > _GAP * farthest[:-1], True)
    return Spread(median, farthest[before_gap.argmax()])


def clip_wild(values: Floats, n_train: int) -> None:
    """Move wild values to the edge of the tame ones among the first `n_train`, in place."""
    spread, seen = spread_of(values[:n_train]), values[:n_train]
    if (wild := spread.wild(values)).any():
        tame = seen[~wild[:n_train]]
        if wild[:n_train].sum() > 2:  # perhaps a class of their own, so they stay apart
            values[wild] = values[wild].clip(tame.min() - spread.reach, tame.max() + spread.reach)
        else:
            mistaken = np.abs(values - spread.median) > _MISTAKE * spread.reach
            values[wild] = values[wild].clip(tame.min(), tame.max())
            values[mistaken] = spread.median

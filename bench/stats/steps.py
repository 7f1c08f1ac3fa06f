"""Where a series of runs moves to a new level."""

import math

import numpy as np
from numpy.typing import NDArray

from bench.stats.intervals import between_runs
from bench.stats.verdict import verdict

_CONFIDENCE = 0.95


def steps(values: NDArray[np.float64], fraction: float, amount: float, drift: float) -> list[int]:
    """ruptures proposes change points, and those that the verdict rule upholds are kept."""
    if len(values) < 4 or values.max() < values.min() * (1 + fraction):
        return []
    from ruptures import KernelCPD  # most of a second to import

    logs = np.log(values)
    # The median gap between neighbours is 0.95 standard deviations, whatever steps there are.
    noise = max(float(np.median(np.abs(np.diff(logs)))) / 0.95, fraction / 5)
    smooth = logs.copy()  # a lone slow run is the machine's doing
    smooth[1:-1] = np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0)
    penalty = 5 * noise**2 * math.log(len(values))
    edges = [0, *map(int, KernelCPD("linear", min_size=2).fit_predict(smooth, pen=penalty))]

    def strength(at: int) -> tuple[bool, float]:
        """Whether the step at an edge holds, and its size."""
        before, after = values[edges[at - 1] : edges[at]], values[edges[at] : edges[at + 1]]
        change = between_runs([*after[:, None]], [*before[:, None]], drift, _CONFIDENCE)
        margin = max(fraction, amount / min(np.median(before), np.median(after)))
        # Two slow runs in a row are still a busy hour, unless they are the first or the latest.
        brief = (len(before) < 3 and at > 1) or (len(after) < 3 and at < len(edges) - 2)
        holds = verdict(change, margin) in ("worse", "better") and not brief
        return holds, abs(math.log(change.ratio))

    while (
        len(edges) > 2 and not strength(weakest := min(range(1, len(edges) - 1), key=strength))[0]
    ):
        del edges[weakest]
    return edges[1:-1]

"""Where a series of runs moves to a new level."""

import math

import numpy as np
from numpy.typing import NDArray

from bench.stats.intervals import between_runs
from bench.stats.verdict import verdict

_CONFIDENCE = 0.95


def _best_edges(values: NDArray[np.float64], penalty: float) -> list[int]:
    """The stretches of two or more values with the least squared error, at `penalty` for each."""
    sums = np.concatenate([[0], np.cumsum(values - values.mean())])
    cost, start = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    cost[0] = 0
    for end in range(2, len(sums)):
        # The sum of the squared values is the same however they are cut, and is left out.
        costs = cost[: end - 1] - (sums[end] - sums[: end - 1]) ** 2 / np.arange(end, 1, -1)
        start[end], cost[end] = costs.argmin(), costs.min() + penalty
    edges = [len(values)]
    while edges[0]:
        edges.insert(0, int(start[edges[0]]))
    return edges


def steps(values: NDArray[np.float64], fraction: float, amount: float, drift: float) -> list[int]:
    """Least squares proposes change points, and those that the verdict rule upholds are kept."""
    if len(values) < 4 or values.max() < values.min() * (1 + fraction):
        return []
    logs = np.log(values)
    # The median gap between neighbours is 0.95 standard deviations, whatever steps there are.
    noise = max(float(np.median(np.abs(np.diff(logs)))) / 0.95, fraction / 5)
    smooth = logs.copy()  # a lone slow run is the machine's doing
    smooth[1:-1] = np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0)
    penalty = 5 * noise**2 * math.log(len(values))
    edges = _best_edges(smooth, penalty)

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

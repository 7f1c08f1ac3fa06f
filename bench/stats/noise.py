"""The one detector of a busy machine."""

from collections.abc import Iterable

_QUEUED = 0.1  # of a trial's time
_SHORTEST_S = 0.002  # one turn of another program
_TOO_MANY = 0.2  # of the trials; medians shrug off fewer


def disturbed_trials(times: Iterable[tuple[float, float]]) -> int:
    """From each trial's wall time and its wait for a core: how many waited, if too many did."""
    waited = [queued_s > max(_QUEUED * wall_s, _SHORTEST_S) for wall_s, queued_s in times]
    return sum(waited) if sum(waited) > _TOO_MANY * len(waited) else 0

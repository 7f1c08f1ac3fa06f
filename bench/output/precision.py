"""What a lower precision gained in time, and what it cost in error."""

from collections.abc import Iterator, Sequence

from bench.analysis.speed import SPEED_MARGIN, pace, ranked, speed_up
from bench.analysis.summary import ERROR_MARGIN, Result, alike, varying
from bench.core.labels import grouped
from bench.output import numbers
from bench.output.conclusions import per_epoch
from bench.output.findings import Conclusion
from bench.stats.intervals import paired_by_seed
from bench.stats.verdict import two_sided

_USUAL = "float32"
_WAYS = ("backend", "loop", "precision")


def precision_conclusions(results: Sequence[Result]) -> Iterator[Conclusion]:
    """The fastest way to train in each lower precision, against the fastest in float32."""
    held = [name for name in varying(results) if name not in _WAYS]
    for ways in alike(results, *_WAYS):
        by_precision = grouped(ranked(ways), lambda result: result.row.precision)
        if not (usual := by_precision.pop(_USUAL, None)):
            continue
        for precision, (best, *_) in by_precision.items():
            if not (time := _time(best, usual[0])):
                continue
            time += per_epoch(best)
            yield Conclusion(
                dataset=best.row.dataset,
                subject=best.name(dict.fromkeys(("model", *held))),
                topic="speed",
                text=f"In {precision}, {_way(best)} {time}. {_error(best, usual[0])}.",
            )


def _way(result: Result) -> str:
    return f"{result.row.backend}'s {result.row.loop} loop"


def _time(lower: Result, usual: Result) -> str | None:
    if not (gain := speed_up(lower, usual)):
        return None
    rival = f"the fastest in {_USUAL}" + f", {_way(usual)}" * (_way(usual) != _way(lower))
    speed = f"{numbers.roughly(gain.ratio)} the speed" + " (on one seed)" * (not gain.bounded)
    return {
        "better": f"trains at {speed} of {rival}",
        "worse": f"is slower, at {speed} of {rival}",
        "same": f"is within {SPEED_MARGIN:.0%} of the speed of {rival}",
    }.get(pace(lower, usual), f"shows no clear gain, at {speed} of {rival}")


def _error(lower: Result, usual: Result) -> str:
    cost = paired_by_seed(lower.errors("rmse"), usual.errors("rmse"))
    assert cost  # trials that have times have errors
    doubt = ", which may be chance" * (two_sided(cost, ERROR_MARGIN) == "inconclusive")
    return f"Its RMSE is {numbers.gap(cost.ratio)}{doubt}"

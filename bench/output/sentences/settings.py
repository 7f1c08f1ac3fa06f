"""A swept value, and a lower precision."""

from bench.analysis.accuracy import error_ratio
from bench.analysis.speed import SPEED_MARGIN, times_as_long
from bench.core.case import AXES
from bench.core.labels import listing, phrase
from bench.findings.settings import BestValue, Gain
from bench.output import numbers
from bench.output.sentences.ways import way_of


def best_value(found: BestValue) -> str:
    sweep, sentences = found.sweep, []
    if best := found.best:
        why = "has the lowest validation error" if AXES[sweep.axis].changes_errors else "is fastest"
        sentences.append(
            f"{best.name([sweep.axis])} {why}: its test RMSE is {numbers.figure(best.row.rmse)}, "
            f"and {best.row.backend} trains it in {numbers.duration(best.row.train_s)}."
        )
    elif sweep.axis != "rows":
        sentences.append("Without validation rows, no value can be chosen.")
    crossings = [
        f"{c.after} overtakes {c.before} between {phrase(c.axis, f'{c.low:,} and {c.high:,}')}"
        for c in sweep.crossovers
    ]
    if crossings:
        sentences.append(f"In speed, {listing(crossings)}.")
    return " ".join(sentences)


def precision(found: Gain) -> str:
    one, usual = found.one, found.usual
    rival = "the fastest in float32" + (
        f", {way_of(usual)}" if way_of(usual) != way_of(one) else ""
    )
    speed = f"{numbers.roughly(times_as_long(usual.row.train_s, one.row.train_s))} the speed"
    time = {
        "better": f"trains at {speed} of {rival}",
        "worse": f"is slower, at {speed} of {rival}",
        "same": f"is within {SPEED_MARGIN:.0%} of the speed of {rival}",
    }.get(found.time, f"shows no clear gain, at {speed} of {rival}")
    doubt = ", which may be chance" if found.error == "inconclusive" else ""
    error = numbers.gap(error_ratio(one, usual))
    return f"In {one.row.precision}, {way_of(one)} {time}. Its RMSE is {error}{doubt}."

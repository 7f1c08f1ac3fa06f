"""The soonest way to train a network."""

from collections.abc import Iterator

from bench.analysis.speed import times_as_long
from bench.analysis.summary import Result
from bench.core.labels import counted
from bench.findings.ways import Objection, Soonest
from bench.output import numbers


def way_of(result: Result) -> str:
    return f"{result.row.backend}'s {result.row.loop} loop"


def _wait(found: Soonest, way: Result) -> str:
    wait, trainings = numbers.duration(way.row.total_s), counted(found.trainings, "training")
    text = f"{way_of(way)} is soonest, at {wait} for {trainings} with set-up"
    if (usual := found.usual) and usual is not way and usual.row.total_s:
        ratio = numbers.roughly(times_as_long(usual.row.total_s, way.row.total_s))
        text += f"; {way_of(usual)} takes {numbers.duration(usual.row.total_s)}, {ratio} as long"
    return f"{text}."


def _overtaking(found: Soonest) -> Iterator[str]:
    counts: dict[str, list[str]] = {}
    for later, unit in ((found.with_more_trainings, "training"), (found.with_more_epochs, "epoch")):
        if later:
            counts.setdefault(way_of(later.way), []).append(counted(later.count, unit))
    if counts:
        (way, since), *others = ((way, " or ".join(each)) for way, each in counts.items())
        rest = "".join(f", and {other} from {count}" for other, count in others)
        yield f"{way} overtakes it from {since}{rest}."


def _passed_over(way: Result, why: Objection) -> str:
    if why == "unchecked":
        reason = f": {way.check.reason}" if way.check and way.check.reason else ""
        cause = f"it could not be checked against stock{reason}"
    else:
        cause = (
            "it does not train as stock does" if why == "differs" else "its RMSE is clearly higher"
        )
    return (
        f"{way_of(way)} takes {numbers.duration(way.row.total_s)}, but is not advised, as {cause}."
    )


def soonest(found: Soonest) -> str:
    sentences = []
    if found.way:
        sentences.append(_wait(found, found.way))
    elif not found.passed_over:
        sentences.append("This run did not time the set-up of a second model. Run it again.")
    if found.close:
        sentences.append(f"The seeds cannot tell it from {way_of(found.close)}.")
    sentences += _overtaking(found)
    sentences += (_passed_over(way, why) for way, why in found.passed_over)
    if found.may_pay_to_compile:
        sentences.append("At this length, --loop compiled may be sooner still.")
    return " ".join(sentences)


def recipe(found: Soonest) -> str | None:
    way = found.way
    if not (way and way.case.is_own_network) or way.row.loop == "stock" or ":" in way.row.backend:
        return None
    backend = way.row.backend.partition("==")[0].partition("@")[0]
    command = f"python -m bench recipe --backend {backend} --loop {way.row.loop}"
    if way.row.precision != "float32":
        command += f" --precision {way.row.precision}"
    return f"To use it: {command}"

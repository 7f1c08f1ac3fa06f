"""Tables that set loops, devices or the steps of a sweep beside each other."""

import math
from collections.abc import Iterator, Sequence

from bench.analysis.speed import pace, payback, speed_up
from bench.analysis.summary import Result, alike, varying
from bench.analysis.sweeps import Sweep
from bench.core.case import SWEPT
from bench.core.labels import counted, grouped, listing
from bench.output import columns, numbers
from bench.output.columns import TableColumn
from bench.output.conclusions import per_epoch
from bench.output.document import Section
from bench.output.glossary import LOOPS


def _names(results: Sequence[Result], *, first: Sequence[str] = (), but: str) -> list[str]:
    return [n for n in dict.fromkeys(("model", "backend", *first, *varying(results))) if n != but]


def _gain(fast: Result, slow: Result) -> str:
    interval = speed_up(fast, slow)
    if interval is None:
        return numbers.ABSENT
    gain = numbers.between(interval) if interval.bounded else numbers.times(interval.ratio)
    return gain + per_epoch(fast)


def loops(results: Sequence[Result]) -> Iterator[Section]:
    groups = [g for g in alike((r for r in results if r.is_network), "loop") if len(g) > 1]
    if not groups:
        return
    by_loop = {id(group[0]): {result.row.loop: result for result in group} for group in groups}
    present = [loop for loop in LOOPS if any(loop in known for known in by_loop.values())]

    def seconds(header: str, loop: str, field: str) -> TableColumn:
        def value(result: Result) -> float | None:
            other = by_loop[id(result)].get(loop)
            return getattr(other.row, field) if other else None

        return TableColumn(header, lambda result: numbers.duration(value(result)), value)

    names = _names(results, but="loop")
    shown = [columns.setting(name) for name in names]
    for loop in present:
        shown += [seconds(loop, loop, "train_s"), seconds(f"{loop} set-up", loop, "setup_s")]
    held = [name for name in names if name != "backend"]
    notes = []
    for subject, same in grouped(groups, lambda group: group[0].name(held)).items():
        if said := " ".join(_loop_sentences([by_loop[id(group[0])] for group in same])):
            notes.append(f"{subject}: {said}")
    title = f"{results[0].row.dataset}: one training by loop, and the set-up that is paid once"
    yield columns.table(title, shown, (group[0] for group in groups), notes)


def _loop_sentences(backends: Sequence[dict[str, Result]]) -> Iterator[str]:
    for fast, slow in (("tuned", "stock"), ("compiled", "tuned"), ("compiled", "stock")):
        gains = [
            f"{_gain(known[fast], known[slow])} in {known[fast].row.backend}"
            for known in backends
            if fast in known and slow in known
            if (fast, slow) != ("compiled", "stock") or "tuned" not in known
        ]
        if gains:
            yield f"Speed of {fast} over {slow}: {listing(gains)}."
    if pays := [_pays(known) for known in backends if "compiled" in known and len(known) > 1]:
        yield f"Compiling {'; it '.join(pays)}."


def _pays(loops: dict[str, Result]) -> str:
    backend, trainings = (
        loops["compiled"].row.backend,
        payback(loops["compiled"], loops.get("tuned") or loops["stock"]),
    )
    if trainings is None:
        return f"may or may not pay in {backend} (cannot tell)"
    if math.isinf(trainings):
        return f"never pays in {backend}"
    return f"pays after {counted(max(1, math.ceil(trainings)), 'training')} in {backend}"


def devices(results: Sequence[Result]) -> Iterator[Section]:
    cpu = {r.setting("device"): r for r in results if r.ok and r.row.device == "cpu"}
    gpu = [r for r in results if r.ok and r.row.device != "cpu" and r.setting("device") in cpu]
    if not gpu:
        return

    def twin(result: Result) -> Result:
        return cpu[result.setting("device")]

    def ratio(result: Result) -> float | None:
        interval = speed_up(result, twin(result))
        return interval.ratio if interval else None

    def verdict(result: Result) -> str:
        winners = {"better": result.row.device, "worse": "cpu", "same": "neither"}
        return winners.get(pace(result, twin(result)), "cannot tell")

    several = len({result.row.device for result in gpu}) > 1
    shown = [
        *map(columns.setting, _names(results, first=["loop"], but="" if several else "device")),
        TableColumn(
            "CPU", lambda r: numbers.duration(twin(r).row.train_s), lambda r: twin(r).row.train_s
        ),
        columns.measure("GPU", "train_s", numbers.duration),
        TableColumn("speed-up", lambda result: _gain(result, twin(result)), ratio),
        TableColumn("faster", verdict),
    ]
    yield columns.table(f"{results[0].row.dataset}: the GPU's speed-up over the CPU", shown, gpu)


def curves(sweep: Sweep, notes: Sequence[str] = ()) -> Section:
    axis, names = SWEPT[sweep.axis], [curve.name for curve in sweep.curves]
    rates = [
        [c.points[value].row.train_rows_per_s if value in c.points else None for c in sweep.curves]
        for value in sweep.values
    ]
    steps = list(zip(sweep.values, rates, strict=True))
    return Section(
        title=f"{sweep.dataset}, {sweep.subject}: training rows/s by {axis}",
        headers=(axis, *names),
        rows=tuple((f"{value:,}", *map(numbers.rate, step)) for value, step in steps),
        numeric=frozenset(names),
        notes=tuple(notes),
        values=tuple((value, *step) for value, step in steps),
    )

"""One stored run against another."""

from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.gate import rows, stored
from bench.gate.judgement import Judgement, Row
from bench.gate.sides import changes, match, sides_of
from bench.store import pytest_benchmark
from bench.store.folder import find_run
from bench.store.run import Run, read_run
from bench.study.limits import Limit


def open_run(reference: str | Path, results: Path) -> Run:
    """A stored run, or a JSON file of pytest-benchmark's."""
    path = find_run(reference, results)
    if path.suffix.lower() == ".json":
        return pytest_benchmark.read(path)
    return read_run(path, brief=True)


def compare_runs(
    base: Run, new: Run, limits: Sequence[Limit] = (), *, strict: bool = False
) -> Judgement:
    """Judge `new` against `base`, under `limits` or else those that `new` was run with."""
    limits = limits or new.header.limits
    old, now = sides_of(base), sides_of(new)
    places = match(base.header.cases, new.header.cases)
    names = [run.header.name or run.header.id for run in (base, new)]
    if not places:
        first = [sides[0].label if sides else "nothing" for sides in (old, now)]
        raise BenchError(
            f"{names[0]} and {names[1]} have no case in common: one starts with {first[0]}, the "
            f"other with {first[1]}. Compare two runs of one study, or two backends with `ab`."
        )
    found: list[Row] = []
    for index, side in enumerate(now):
        bases = [old[places[index]]] if index in places else []
        found += stored.judge(bases, [side], limits, len(places))
    found += (rows.vanished(side) for i, side in enumerate(old) if i not in places.values())
    return Judgement(
        base=names[0],
        new=names[1],
        rows=tuple(found),
        changed=changes((old[before], now[after]) for after, before in places.items()),
        added=tuple(side.label for index, side in enumerate(now) if index not in places),
        notes=tuple(rows.idle_limits(limits, new.header.cases)),
        strict=strict,
    )

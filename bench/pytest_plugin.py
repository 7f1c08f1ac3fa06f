"""The `benchmark_training` fixture: pytest-benchmark's statistics over this package's clock.

pytest loads this module in every suite, so the rest of the package is imported on first use.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from bench.analysis.summary import Row
    from bench.running.station import Station
    from bench.store.records import Case
    from bench.study.backend import Backend
    from bench.study.study import Study

_trained_s = 0.0
_numbers = count()  # each test's case is built afresh


def training_clock() -> float:
    """Advances only by the training times that workers report."""
    return _trained_s


@dataclass(frozen=True)
class StudyCase:
    study: "Study"
    case: "Case"


def cases(study: str | Path | None = None, **options: Any) -> list[Any]:
    """A study's cases, as parameters for `pytest.mark.parametrize`. Options are `bench.run`'s."""
    from bench.study.cases import backends_of, cases_of
    from bench.study.load import load_study

    loaded = load_study(Path(study) if study else None, **options)
    return [
        pytest.param(StudyCase(loaded, case), id=_name(loaded, case))
        for case in cases_of(loaded, backends_of(loaded))
    ]


def _name(study: "Study", case: "Case") -> str:
    parts = [case.dataset, case.model, case.backend, case.loop, case.device]
    swept = {
        "threads": case.threads if case.threads > 1 else None,
        "rows": case.rows,
        "width": case.width,
        "batch": case.network.batch_size if case.network and study.run.batch_size else None,
    }
    return "-".join([*parts, *(f"{name}{value}" for name, value in swept.items() if value)])


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if "benchmark_training" in getattr(item, "fixturenames", ()):
            own = item.get_closest_marker("benchmark")
            settings = {**(own.kwargs if own else {}), "timer": training_clock}
            item.add_marker(pytest.mark.benchmark(**settings), append=False)


@pytest.fixture(scope="session")
def _bench_stations() -> Iterator[Callable[["Backend", float | None], "Station"]]:
    """Workers live for the whole session, so each framework is imported once."""
    from bench.running.machine import this_machine
    from bench.running.station import Station

    stations: dict[str, Station] = {}
    with ExitStack() as stack:

        def station_for(backend: "Backend", timeout_s: float | None) -> Station:
            if (key := repr((backend, timeout_s))) not in stations:
                station = Station({backend.label: backend}, this_machine(), timeout_s=timeout_s)
                stations[key] = stack.enter_context(station)
            return stations[key]

        yield station_for


@pytest.fixture
def benchmark_training(
    benchmark: Any, _bench_stations: Callable[["Backend", float | None], "Station"]
) -> Callable[..., "Row"]:
    """Call it with one of `cases()`, or with options that name one case. A round is a seed."""
    import msgspec

    from bench.analysis.summary import summarise
    from bench.running.local import require_hardware
    from bench.running.plan import make_plan
    from bench.running.runner import new_header
    from bench.store.records import Trial
    from bench.store.run import Run

    def measure(chosen: StudyCase | None = None, /, **options: Any) -> "Row":
        if chosen is None:
            if len(found := cases(**options)) != 1:
                names = ", ".join(parameter.id for parameter in found)
                pytest.fail(f"Name one case, or parametrize over `cases()`: {names}", pytrace=False)
            chosen = found[0].values[0]
        study, wanted = chosen.study, chosen.case
        require_hardware(study.run)
        plan = make_plan(study, only=lambda c: msgspec.structs.replace(c, checksum="") == wanted)
        (case,), seeds, number = plan.cases, iter(study.run.seeds), next(_numbers)
        station = _bench_stations(plan.backends[case.backend], study.run.timeout)
        trials: list[Trial] = []

        def train() -> None:
            global _trained_s
            seed = next(seeds)
            trial = station.measure(number, case, seed, plan.split(case, seed))
            if trial.status == "unavailable" and not study.run.backend:
                pytest.skip(str(trial.reason))
            if trial.train_s is None:
                pytest.fail(f"{trial.status}: {trial.reason}", pytrace=False)
            _trained_s += trial.train_s
            trials.append(msgspec.structs.replace(trial, case=0))

        benchmark.group = benchmark.group or f"{case.dataset} {case.model}"
        benchmark.pedantic(train, rounds=study.run.repeats)
        (row,) = summarise(Run(Path(), new_header(plan), (*station.versions, *trials)))
        benchmark.extra_info.update(msgspec.to_builtins(row))
        return row

    return measure

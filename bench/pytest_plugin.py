"""The `benchmark_training` fixture: pytest-benchmark's statistics over this package's clock.

pytest loads this module in every suite, so the rest of the package is imported on first use.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from bench.running.windows import refuse_windows

if TYPE_CHECKING:
    from bench.analysis.summary import Row
    from bench.core.case import Case
    from bench.running.executor import Deployment
    from bench.running.pool import WorkerPool
    from bench.study.study import Study

_trained_s = 0.0
_numbers = count()  # each test's case is built afresh


def training_clock() -> float:
    """Advances only by the training times that workers report."""
    return _trained_s


@dataclass(frozen=True)
class StudyCase:
    study: Study
    case: Case


def cases(study: str | Path | None = None, **options: Any) -> list[Any]:
    """A study's cases, as parameters for `pytest.mark.parametrize`. Options are `bench.run`'s."""
    from bench.study.cases import backends_of, cases_of
    from bench.study.load import load_study

    loaded = load_study(study, **options)
    return [
        pytest.param(StudyCase(loaded, case), id=_name(loaded, case))
        for case in cases_of(loaded, backends_of(loaded))
    ]


def _name(study: Study, case: Case) -> str:
    from bench.core.case import SELECTORS, SWEPT

    asked = (name for name in SWEPT if getattr(study.run, name) and getattr(case, name))
    swept = (
        f"{n.removesuffix('_size')}{getattr(case, n)}"
        for n in asked
        if (n, getattr(case, n)) != ("threads", 1)
    )
    return "-".join([*(getattr(case, name) for name in SELECTORS), *swept])


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if "benchmark_training" in getattr(item, "fixturenames", ()):
            own = item.get_closest_marker("benchmark")
            settings = {**(own.kwargs if own else {}), "timer": training_clock}
            item.add_marker(pytest.mark.benchmark(**settings), append=False)


@pytest.fixture(scope="session")
def _bench_pools() -> Iterator[Callable[[Deployment, Case], WorkerPool]]:
    """Workers live for the whole session, so each framework is imported once."""
    refuse_windows()
    from bench.running.pool import WorkerPool

    pools: dict[str, WorkerPool] = {}
    with ExitStack() as stack:

        def pool_for(deployment: Deployment, case: Case) -> WorkerPool:
            deployment = replace(
                deployment, backends={case.backend: deployment.backends[case.backend]}
            )
            if (key := repr(deployment)) not in pools:
                pools[key] = stack.enter_context(closing(WorkerPool(deployment)))
            return pools[key]

        yield pool_for


@pytest.fixture
def benchmark_training(
    benchmark: Any, _bench_pools: Callable[[Deployment, Case], WorkerPool]
) -> Callable[..., Row]:
    """Call it with one of `cases()`, or with options that name one case. A round is a seed."""
    import msgspec

    from bench.analysis.summary import summarise
    from bench.output.text import printable
    from bench.running import executor
    from bench.running.local import require_hardware
    from bench.running.plan import make_plan
    from bench.running.recorder import run_of
    from bench.running.runner import Context, new_header

    def measure(chosen: StudyCase | None = None, /, **options: Any) -> Row:
        if chosen is None:
            if len(found := cases(**options)) != 1:
                names = ", ".join(parameter.id for parameter in found)
                pytest.fail(f"Name one case, or parametrize over `cases()`: {names}", pytrace=False)
            chosen = found[0].values[0]
        study, wanted = chosen.study, chosen.case
        require_hardware(study.run)
        plan = make_plan(replace(study, run=replace(study.run, dataset=(wanted.dataset,))))
        case = next(c for c in plan.cases if msgspec.structs.replace(c, checksum="") == wanted)
        plan, seeds, number = replace(plan, cases=(case,)), iter(study.run.seeds), next(_numbers)
        header = new_header(plan, Context())
        pool = _bench_pools(plan.deployment(header.machine), case)
        measured: list[executor.Measurement] = []

        def train() -> None:
            global _trained_s
            job, shared = plan.job(0, next(seeds)), "BENCH_SHARES_CORE" in os.environ  # in a gate
            measured.append(executor.measure(pool, job, case=number, shares_core=shared))
            trial = measured[-1].trial
            if trial.status == "unavailable" and not study.run.backend:
                pytest.skip(printable(str(trial.reason)))
            if trial.status != "ok":
                pytest.fail(printable(f"{trial.status}: {trial.reason}"), pytrace=False)
            _trained_s += trial.metrics["train_s"]

        benchmark.group = benchmark.group or f"{case.dataset} {case.model}"
        benchmark.pedantic(train, rounds=len(study.run.seeds))
        (row,) = summarise(run_of(header, measured))
        benchmark.extra_info.update(msgspec.to_builtins(row))
        return row

    return measure

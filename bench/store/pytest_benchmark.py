"""Runs as pytest-benchmark's JSON, and its JSON as runs."""

import statistics
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from backends.models import TrainFunction
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.labels import grouped, labels
from bench.core.records import FORMAT, Header, Machine, Versions
from bench.core.trial import Trial
from bench.store.encoding import decode_model, encode
from bench.store.migration import migrate_case, migrate_trial
from bench.store.run import StoredRun

FOREIGN = "pytest"  # the backend of a benchmark that this package did not measure

_SCHEMA = "5.0.0"  # the release of pytest-benchmark whose fields are written


class _Stats(Struct):
    median: float
    data: tuple[float, ...] = ()  # a saved file keeps its rounds only on request


class _Original(Struct):
    """What an export keeps of a case, so that it is judged as the stored run would be."""

    case: Case
    jobs: int
    trials: tuple[Trial, ...]


def _migrated(fields: dict[str, Any]) -> _Original:
    case = msgspec.convert(migrate_case(fields["case"]), Case, dec_hook=decode_model)
    trials = [migrate_trial(trial, case) for trial in fields["trials"]]
    return _Original(case, fields["jobs"], msgspec.convert(trials, tuple[Trial, ...]))


class _Extra(Struct):
    tabular_bench: dict[str, Any] | None = None


class _Benchmark(Struct):
    name: str
    fullname: str
    stats: _Stats
    extra_info: _Extra = field(default_factory=_Extra)


class _Cpu(Struct):
    brand_raw: str = "unknown CPU"
    count: int | None = None


class _Host(Struct):
    cpu: _Cpu = field(default_factory=_Cpu)
    system: str = ""
    python_version: str = ""
    tabular_bench: Machine | None = None


class _Commit(Struct):
    id: str | None = None


class _Exported(Struct):
    versions: tuple[Versions, ...]
    product: str
    unfinished: tuple[Any, ...]  # cases with no times, which cannot be benchmarks


class _BenchmarkFile(Struct):
    benchmarks: tuple[_Benchmark, ...]
    machine_info: _Host = field(default_factory=_Host)
    commit_info: _Commit = field(default_factory=_Commit)
    datetime: str = ""
    tabular_bench: _Exported | None = None


def _stats(times: list[float]) -> dict[str, Any]:
    several = len(times) > 1
    q1, median, q3 = statistics.quantiles(times, method="inclusive") if several else times * 3
    mean, deviation = statistics.fmean(times), statistics.stdev(times) if several else 0.0
    usual = [t for t in times if q1 - 1.5 * (q3 - q1) <= t <= q3 + 1.5 * (q3 - q1)]
    far = sum(abs(t - mean) > deviation for t in times)
    return {
        "min": min(times),
        "max": max(times),
        "mean": mean,
        "stddev": deviation,
        "rounds": len(times),
        "median": median,
        "iqr": q3 - q1,
        "q1": q1,
        "q3": q3,
        "iqr_outliers": len(times) - len(usual),
        "stddev_outliers": far,
        "outliers": f"{far};{len(times) - len(usual)}",
        "ld15iqr": min(usual),
        "hd15iqr": max(usual),
        "ops": 1 / mean,
        "total": sum(times),
        "data": times,
        "iterations": 1,
    }


def to_json(run: StoredRun) -> bytes:
    """One benchmark per case that ended well, with a round of training per seed."""
    header, machine = run.header, run.header.machine
    benchmarks, unfinished, by_case = [], [], grouped(run.trials, lambda trial: trial.case)
    for index, (case, label) in enumerate(zip(header.cases, labels(header.cases), strict=True)):
        trials = [
            replace(t, epoch_s=(), losses=(), validation_losses=(), validation_errors=())
            for t in by_case.get(index, ())
        ]
        original = _Original(case, header.jobs, tuple(trials))
        times = [trial.metrics["train_s"] for trial in trials if trial.status == "ok"]
        if not times or len(times) < len(trials):
            unfinished.append(original)
            continue
        benchmarks.append(
            {
                "group": f"{case.dataset}, {case.model}",
                "name": f"train[{label}]",
                "fullname": f"bench::train[{label}]",
                "params": {"case": label},
                "param": label,
                "extra_info": {"tabular_bench": original},
                "options": {"timer": "perf_counter", "min_rounds": len(times), "warmup": 1},
                "stats": _stats(times),
            }
        )
    python = next((versions.packages.get("python", "") for versions in run.versions), "")
    document = {
        "machine_info": _Host(_Cpu(machine.cpu, machine.cores), machine.system, python, machine),
        "commit_info": _Commit(header.commit),
        "benchmarks": benchmarks,
        "datetime": header.created,
        "version": _SCHEMA,
        "tabular_bench": _Exported(run.versions, header.product, tuple(unfinished)),
    }
    return msgspec.json.format(encode(document)) + b"\n"


def _original(benchmark: _Benchmark, machine: str) -> _Original:
    stats, fields = benchmark.stats, benchmark.extra_info.tabular_bench
    kept = _migrated(fields) if fields else None
    times = [trial.metrics.get("train_s", 0.0) for trial in kept.trials] if kept else []
    if kept and times and statistics.median(times) == stats.median:
        return kept
    file, _, test = benchmark.fullname.partition("::")
    function = TrainFunction(code="")
    case = Case(dataset=file, model=test or benchmark.name, backend=FOREIGN, definition=function)
    # Rounds that another tool has left behind a new median are not that median's.
    rounds = stats.data if stats.data and statistics.median(stats.data) == stats.median else ()
    trials = tuple(
        Trial(case=0, seed=seed, status="ok", machine=machine, metrics={"train_s": seconds})
        for seed, seconds in enumerate(rounds or [stats.median])
    )
    return _Original(kept.case, kept.jobs, trials) if kept else _Original(case, 1, trials)


def read(path: Path) -> StoredRun:
    """Each benchmark becomes a case, and its time `train_s`."""
    try:
        file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_BenchmarkFile)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BenchError(
            f"{path} is not pytest-benchmark's JSON: {error}. "
            "Write one with `pytest --benchmark-json FILE`, or name a stored run."
        ) from error
    if stopped := [b.fullname for b in file.benchmarks if b.stats.median <= 0]:
        raise BenchError(f"{path} gives {stopped[0]} a time of zero or less. Measure it again.")
    host, exported = file.machine_info, file.tabular_bench
    cpu, cores = host.cpu.brand_raw, host.cpu.count or 0
    machine = host.tabular_bench or Machine(
        name=f"{cpu}, {cores} cores", cpu=cpu, cores=cores, system=host.system
    )
    try:
        cases = [_original(benchmark, machine.name) for benchmark in file.benchmarks]
        cases += map(_migrated, exported.unfinished if exported else ())
    except (msgspec.ValidationError, LookupError, TypeError) as error:
        raise BenchError(f"{path} is damaged: {error}. Export the run again.") from error
    trials = [replace(t, case=index) for index, case in enumerate(cases) for t in case.trials]
    header = Header(
        format=FORMAT,
        id=path.name,
        created=file.datetime,
        product=exported.product if exported else "",
        commit=file.commit_info.id,
        command="",
        study={},
        machine=machine,
        jobs=cases[0].jobs if cases else 1,
        seeds=tuple(sorted({trial.seed for trial in trials})),
        cases=tuple(case.case for case in cases),
    )
    python = Versions(
        backend=FOREIGN,
        device="cpu",
        machine=machine,
        version=host.python_version,
        packages={"python": host.python_version},
    )
    return StoredRun(path, header, (*(exported.versions if exported else [python]), *trials))

"""One stored run against another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

from bench.analysis.changes import changed_settings, match, what_changed
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.labels import grouped, labels
from bench.core.limits import Limit, with_threshold
from bench.core.metrics import ERRORS, JUDGED, METRICS
from bench.core.trial import Trial
from bench.gate.judge import Limits, judge, loosenings, vanished
from bench.gate.judgement import Judgement
from bench.gate.samples import Samples
from bench.store import pytest_benchmark
from bench.store.folder import find_run
from bench.store.run import StoredRun, read_run


def open_run(reference: str | Path, results: Path) -> StoredRun:
    """A stored run, or a JSON file of pytest-benchmark's."""
    path = find_run(reference, results)
    if path.suffix.lower() == ".json":
        return pytest_benchmark.read(path)
    return read_run(path, brief=True)


def _companions(run: StoredRun, case: Case) -> set[str]:
    """The work that shared a case's process, and may have left memory behind in it."""
    sharing = (other for other in run.header.cases if other.worker == case.worker)
    return {repr((other.dataset, other.rows, other.definition)) for other in sharing}


def _obstacles(runs: Sequence[StoredRun], sides: Sequence[Sequence[Trial]]) -> dict[str, str]:
    """Errors are comparable on any machine and under any settings, on the same test rows."""
    old, new = (run.header.cases[trials[0].case] for run, trials in zip(runs, sides, strict=True))
    pairs: dict[str, list[object]] = {
        "machine": [mode(trial.machine for trial in trials) for trials in sides],
        "jobs": [run.header.jobs for run in runs],
    }
    unlike = changed_settings(old, new) + [
        f"{k} {a} → {b}" for k, (a, b) in pairs.items() if a != b
    ]
    found = {name: ", ".join(unlike) for name in JUDGED if unlike and name not in ERRORS}
    if _companions(runs[1], new) - _companions(runs[0], old):
        for name in (name for name in JUDGED if METRICS[name].unit == "MB"):
            found.setdefault(name, "further cases now share its process")
    if len({trials[0].metrics.get("predict_rows") for trials in sides}) > 1:
        found.setdefault(
            "predict_rows_per_s", "predictions are now timed on another number of rows"
        )
    if not set.intersection(*({trial.seed for trial in trials} for trials in sides)):
        return found | dict.fromkeys(ERRORS, "no seed in common")
    return found | dict.fromkeys(ERRORS if old.checksum != new.checksum else (), "the data differ")


def samples_of(base: StoredRun | None, new: StoredRun, places: Mapping[int, int]) -> list[Samples]:
    """`places` gives the base's case for each of the new run's that has one."""
    before, after = (grouped(run.trials if run else (), lambda t: t.case) for run in (base, new))
    every, cases = [], new.header.cases
    for index, (case, label) in enumerate(zip(cases, labels(cases), strict=True)):
        now = after.get(index, [])
        then = before.get(places[index], []) if index in places else None
        samples = Samples(label=label, case=case, seeds=new.header.seeds, new=now, base=then)
        if base and then and now:
            samples = replace(samples, obstacles=_obstacles((base, new), (then, now)))
        every.append(samples)
    return every


def changes(base: StoredRun, new: StoredRun, every: Iterable[Samples]) -> tuple[str, ...]:
    """What differs between the sides, each thing once."""
    firsts = ((s.base[0], s.new[0]) for s in every if s.base and s.new)
    return tuple({change: 0 for a, b in firsts for change in what_changed(base, a, new, b)})


def judge_stored(
    base: StoredRun | None, new: StoredRun, limits: Sequence[Limit], *, renamed: bool = False
) -> Judgement:
    places = match(base.header.cases, new.header.cases, renamed=renamed) if base else {}
    every, names = samples_of(base, new, places), (base.name if base else "", new.name)
    found = judge(
        every, Limits(limits, cases=len(places)), names, named_backends=new.names_backends
    )
    if not base:
        return found
    rows = found.rows + vanished(base.header.cases, places.values())
    return replace(found, rows=rows, changed=changes(base, new, every))


def compare_runs(
    base: StoredRun, new: StoredRun, limits: Sequence[Limit] = (), threshold: float | None = None
) -> Judgement:
    """`limits` replace those that the new run has stored."""
    old, now = base.header.cases, new.header.cases
    if not (places := match(old, now)):
        first = [next(iter(labels(cases)), "nothing") for cases in (old, now)]
        raise BenchError(
            f"{base.name} and {new.name} have no case in common: one starts with {first[0]}, the "
            f"other with {first[1]}. Compare two runs of one study, or two backends with `ab`."
        )
    before, after = (
        Limits(with_threshold(limits or run.header.limits, threshold)) for run in (base, new)
    )
    loosened = loosenings(((old[j], now[i]) for i, j in places.items()), before, after)
    return replace(judge_stored(base, new, after.given), loosened=tuple(dict.fromkeys(loosened)))

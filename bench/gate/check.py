"""The gate for CI: run a study, judge it against this machine's history, record the outcome."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.analysis.changes import exact
from bench.analysis.history import read_folder
from bench.gate.confirm import judge_run
from bench.gate.judgement import Judgement
from bench.running.progress import SILENT, Progress
from bench.running.runner import Interrupted, run_study
from bench.store.outcome import Outcome
from bench.store.records import Case
from bench.store.run import Run
from bench.store.writer import appending
from bench.study.study import Study


def _record(run: Run, outcome: Outcome) -> None:
    with appending(run.path) as append:
        append(outcome)


def check_study(
    study: Study,
    *,
    results: Path,
    name: str | None = None,
    machine: str | None = None,
    command: str = "",
    accept: bool = False,
    strict: bool = False,
    progress: Progress = SILENT,
) -> tuple[Run, Judgement]:
    """With `accept`, the run becomes the baseline of its cases on this machine."""
    train = partial(run_study, study, machine=machine, progress=progress)
    try:
        run = train(results=results, name=name, command=command)
    except Interrupted as interrupted:
        _record(interrupted.run, Outcome(result="pending"))
        raise
    _record(run, Outcome(result="pending"))
    earlier, problems = read_folder(results)
    for problem in problems:
        progress.warn(problem)

    def measure_again(cases: Sequence[Case]) -> Run:
        progress.warn(f"{len(cases)} of {len(run.header.cases)} cases will be measured again.")
        wanted = set(map(exact, cases))
        # Not among the results, where it would pass for the latest run.
        with tempfile.TemporaryDirectory() as scratch:
            return train(results=Path(scratch), only=lambda case: exact(case) in wanted)

    judgement, outcome = judge_run(
        run, earlier, measure_again, named=bool(study.run.backend), accept=accept, strict=strict
    )
    _record(run, outcome)
    return run, judgement

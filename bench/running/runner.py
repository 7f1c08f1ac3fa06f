"""From a study to a stored run."""

import secrets
import subprocess
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from bench.core.errors import BenchError
from bench.core.shipped import PYPROJECT
from bench.data.profile import profile
from bench.running.ledger import Ledger
from bench.running.local import require_hardware, run_locally
from bench.running.machine import this_machine
from bench.running.plan import Block, Plan, make_plan
from bench.running.progress import SILENT, Progress
from bench.running.resume import require_same_plan
from bench.store import writer
from bench.store.privacy import portable_study
from bench.store.records import FORMAT, Case, Header, Machine
from bench.store.run import Run, read_run
from bench.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `run` has the trials that were finished."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"the finished trials are in {run.path}")
        self.run = run


def _commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def new_header(
    plan: Plan,
    name: str | None = None,
    command: str = "",
    machine: Machine | None = None,
    jobs: int = 1,
) -> Header:
    now = datetime.now(UTC)
    return Header(
        format=FORMAT,
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        name=name,
        created=now.isoformat(timespec="microseconds"),
        product=tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["version"],
        commit=_commit(),
        command=command,
        study=portable_study(msgspec.to_builtins(plan.study)),
        limits=plan.study.limits,
        machine=machine or this_machine(),
        jobs=jobs,
        seeds=tuple(plan.study.run.seeds),
        cases=plan.cases,
    )


def run_study(
    study: Study,
    *,
    results: Path,
    name: str | None = None,
    machine: str | None = None,
    command: str = "",
    only: Callable[[Case], bool] | None = None,
    frames: Mapping[str, "DataFrame"] | None = None,
    resume: Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Run:
    """Train every case, storing each trial as it ends. With `resume`, finish that run instead."""
    if name == "latest":
        raise BenchError('"latest" always means the newest run, so choose another --name.')
    if scheduler and jobs != 1:
        raise BenchError("--jobs is for this machine. With --scheduler, start more Dask workers.")
    if not scheduler:
        require_hardware(study.run, jobs)
    plan, here = make_plan(study, only=only, frames=frames), this_machine(machine)

    with ExitStack() as stack:
        execute: Callable[[Plan, Sequence[Block], Ledger], None]
        execute = partial(run_locally, machine=here, progress=progress, jobs=jobs)
        if scheduler:
            from bench.running.cluster import connect

            cluster = stack.enter_context(connect(scheduler, progress))
            execute, jobs = cluster.run, cluster.jobs
        path = resume or writer.create(new_header(plan, name, command, here, jobs), results)
        append = stack.enter_context(writer.appending(path))
        stored = read_run(path)
        if resume:
            require_same_plan(stored.header, plan, jobs)
        for checksum, table in plan.tables.items():
            if checksum not in stored.profiles and any(c.checksum == checksum for c in plan.cases):
                append(summary := profile(table))
                for warning in summary.warnings:
                    progress.warn(f"{table.name}: {warning}")
        blocks = plan.blocks({(t.case, t.seed) for t in stored.trials if t.status == "ok"})
        try:
            if blocks:
                execute(plan, blocks, Ledger(plan, blocks, stored.records, append, progress))
        except KeyboardInterrupt:
            raise Interrupted(read_run(path)) from None
    return read_run(path)

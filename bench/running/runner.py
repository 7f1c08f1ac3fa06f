"""From a study to a stored run."""

import secrets
import tomllib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.git import current_commit
from bench.core.records import FORMAT, Checked, Header
from bench.core.shipped import PYPROJECT
from bench.preparing.profile import profile
from bench.running.executor import Executor, OpenExecutor
from bench.running.kept import temporary_folder
from bench.running.local import require_hardware, run_locally
from bench.running.machine import this_machine
from bench.running.plan import Block, Plan, make_plan
from bench.running.pool import WorkerPool
from bench.running.progress import SILENT, Progress
from bench.running.recorder import Recorder
from bench.running.resume import require_same_plan
from bench.store import writer
from bench.store.run import StoredRun, read_header, read_run
from bench.study.study import Study

type Check = Callable[[Executor, Plan, StoredRun, Progress], Iterable[Checked]]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a command was told beside its study."""

    results: Path = Path("results")
    name: str | None = None
    machine: str | None = None
    command: str = ""
    progress: Progress = SILENT
    open_executor: OpenExecutor = WorkerPool

    def __post_init__(self) -> None:
        if self.name == "latest":
            raise BenchError('"latest" always means the newest run, so choose another --name.')


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `run` has the trials that were finished."""

    def __init__(self, run: StoredRun) -> None:
        super().__init__(f"the finished trials are in {run.path}")
        self.run = run


def new_header(plan: Plan, context: Context, jobs: int = 1) -> Header:
    now = datetime.now(UTC)
    return Header(
        format=FORMAT,
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        name=context.name,
        created=now.isoformat(timespec="microseconds"),
        product=tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["version"],
        commit=current_commit(),
        command=context.command,
        study=plan.study.document(),
        study_file=str(plan.study.file) if plan.study.file else None,
        limits=plan.study.limits,
        machine=this_machine(context.machine),
        jobs=jobs,
        seeds=tuple(plan.study.run.seeds),
        cases=plan.cases,
    )


def run_plan(plan: Plan, context: Context) -> StoredRun:
    """Train every case on this machine, and leave no file."""
    with temporary_folder() as scratch:
        return run_study(plan.study, replace(context, results=scratch), plan=plan)


def run_study(
    study: Study,
    context: Context,
    *,
    plan: Plan | None = None,
    resume: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    check: Check | None = None,
) -> StoredRun:
    """Train every case, storing each trial as it ends. With `resume`, finish that run instead.

    Unless a `plan` is given or the study names its loops, the stock loop is sampled too.
    `check` has the use of this machine's workers when the trials are done.
    """
    if scheduler and jobs not in (None, 1):
        raise BenchError("--jobs is for this machine. With --scheduler, start more Dask workers.")
    if resume:
        earlier = read_header(resume)
        jobs = earlier.jobs if jobs is None else jobs
        if context.machine is None and this_machine(earlier.machine.name) == earlier.machine:
            context = replace(context, machine=earlier.machine.name)
    jobs = 1 if jobs is None else jobs
    if not scheduler:
        require_hardware(study.run, jobs)
    plan = plan or replace(make_plan(study), samples_stock=not study.run.loop)
    progress = context.progress

    def afterwards(executor: Executor) -> None:
        for record in check(executor, plan, read_run(path), progress) if check else ():
            append(record)

    with ExitStack() as stack:
        execute: Callable[[Plan, Sequence[Block], Recorder], None] = partial(
            run_locally,
            deployment=plan.deployment(this_machine(context.machine)),
            open_executor=context.open_executor,
            progress=progress,
            jobs=jobs,
            afterwards=afterwards,
        )
        if scheduler:
            from bench.running.cluster import connect

            cluster = stack.enter_context(connect(scheduler, progress))
            execute, jobs = cluster.run, cluster.jobs
        path = resume or writer.create(new_header(plan, context, jobs), context.results)
        append = stack.enter_context(writer.appending(path))
        stored = read_run(path)
        if resume:
            require_same_plan(stored.header, plan, jobs)
        for checksum, table in plan.tables.items():
            if checksum not in stored.profiles:
                append(summary := profile(table))
                for warning in summary.warnings:
                    progress.warn(f"{table.name}: {warning}")
        blocks = plan.blocks({(t.case, t.seed) for t in stored.trials if t.status == "ok"})
        try:
            if blocks:
                execute(plan, blocks, Recorder(plan, blocks, stored, append, progress))
        except KeyboardInterrupt:
            raise Interrupted(read_run(path)) from None
    return read_run(path)

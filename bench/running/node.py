"""What runs inside a Dask worker: a pool of its own, kept from one block to the next."""

import os
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from bench.core.shipped import BACKENDS
from bench.core.tree import Tree
from bench.running.executor import Job, Measurement
from bench.running.kept import temporary_folder
from bench.running.machine import this_machine, usable_cores
from bench.running.plan import Plan
from bench.running.pool import WorkerPool
from bench.running.trials import run_trial

_IDLE_S = 15.0  # after which the coordinator is taken to be gone


class NodeRequest:
    """A block with all that it needs. Nodes share no disk, so the user's files travel in it.

    It is no dataclass, since Dask would take one apart as a task graph.
    """

    def __init__(self, run: str, plan: Plan, jobs: Sequence[Job]) -> None:
        self.run, self.jobs, self.threads = run, jobs, max(plan.study.run.threads)
        self.deployment = plan.deployment(this_machine())
        backends = plan.backends.items()
        self.built_in = {label for label, backend in backends if backend.built_in}
        paths = [backend.path for _, backend in backends if not backend.built_in]
        paths += [
            Path(c.rpartition(":")[0])
            for case in plan.cases
            for c in case.definition.codes.values()
        ]
        self.files = {p: p.read_bytes() for p in set(paths) if p.suffix == ".py" and p.is_file()}


def _claim_cores(n_cores: int, stack: ExitStack) -> tuple[int, ...]:
    """Cores that no other Dask worker on this machine has. Dask itself pins nothing."""
    claimed: list[int] = []
    for core in usable_cores():
        path = Path(tempfile.gettempdir()) / f"bench-{os.getuid()}-core-{core}.lock"
        if len(claimed) < n_cores:
            with suppress(Timeout):
                stack.enter_context(FileLock(path, timeout=0, thread_local=False))
                claimed.append(core)
    return tuple(claimed) if len(claimed) == n_cores else ()


class _NodeWorkers:
    def __init__(self, request: NodeRequest) -> None:
        self.stack = ExitStack()
        folder = self.stack.enter_context(temporary_folder())
        copies = {path: folder / str(i) / path.name for i, path in enumerate(request.files)}
        for path, copy in copies.items():
            copy.parent.mkdir()
            copy.write_bytes(request.files[path])
        backends = {
            label: replace(
                backend,
                path=BACKENDS.joinpath(*backend.path.parts[-2:])
                if label in request.built_in
                else copies[backend.path],
            )
            for label, backend in request.deployment.backends.items()
        }
        deployment = replace(
            request.deployment,
            backends=backends,
            machine=this_machine(),
            tree=Tree(tuple(copies.items())),
            cores=_claim_cores(request.threads, self.stack),
        )
        self.pool = self.stack.enter_context(closing(WorkerPool(deployment)))
        self.idle: threading.Timer | None = None


_hosts: dict[str, _NodeWorkers] = {}
_measuring = threading.Lock()  # a Dask worker with several threads still measures one at a time


def dismiss(run: str) -> None:
    if host := _hosts.pop(run, None):
        host.stack.close()


def run_block(request: NodeRequest) -> list[Measurement]:
    with _measuring:
        if (host := _hosts.get(request.run)) and host.idle:
            host.idle.cancel()
            host.idle.join()
        host = _hosts[request.run] = _hosts.get(request.run) or _NodeWorkers(request)
        try:
            host.pool.start(c for job in request.jobs for c in (job.case, job.stock) if c)
            return [run_trial(host.pool, job) for job in request.jobs]
        finally:
            host.idle = threading.Timer(_IDLE_S, dismiss, [request.run])
            host.idle.daemon = True
            host.idle.start()

"""What runs inside a Dask worker: a station of its own, kept from one block to the next."""

import os
import tempfile
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from bench.data.split import Split
from bench.running.machine import this_machine, usable_cores
from bench.running.plan import Block, Plan
from bench.running.station import Station
from bench.store.records import Predictions, Trial, Versions
from bench.study.backend import Backend, parse_backend

_IDLE_S = 15.0  # after which the coordinator is taken to be gone


@dataclass(frozen=True)
class Order:
    """What a node needs of the plan. Nodes share no disk, so users' adapters travel as text."""

    run: str
    backends: Mapping[str, Backend]
    sources: Mapping[str, bytes]
    threads: int
    timeout_s: float | None

    @classmethod
    def of(cls, run: str, plan: Plan) -> "Order":
        sources = {k: b.path.read_bytes() for k, b in plan.backends.items() if not b.built_in}
        settings = plan.study.run
        return cls(run, plan.backends, sources, max(settings.threads), settings.timeout)


class Parcel:
    """One opaque argument, since Dask would take dataclasses and tuples apart as task graphs."""

    def __init__(self, order: Order, block: Block, split: Split) -> None:
        self.order, self.block, self.split = order, block, split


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


class _Host:
    def __init__(self, order: Order) -> None:
        self.run, self.stack = order.run, ExitStack()
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        backends = {}
        for i, (label, backend) in enumerate(order.backends.items()):
            if label in order.sources:
                path = folder / str(i) / backend.path.name
                path.parent.mkdir()
                path.write_bytes(order.sources[label])
            else:
                path = parse_backend(backend.path.stem).path
            backends[label] = replace(backend, path=path)
        cores = _claim_cores(order.threads, self.stack)
        self.station = self.stack.enter_context(
            Station(backends, this_machine(), timeout_s=order.timeout_s, cores=cores)
        )
        self.idle: threading.Timer | None = None


_hosts: dict[str, _Host] = {}
_measuring = threading.Lock()  # a Dask worker with several threads still measures one at a time


def dismiss(run: str) -> None:
    if host := _hosts.pop(run, None):
        host.stack.close()


def run_block(parcel: Parcel) -> tuple[list[Versions], list[tuple[Trial, Predictions | None]]]:
    run, block = parcel.order.run, parcel.block
    with _measuring:
        if (host := _hosts.get(run)) and host.idle:
            host.idle.cancel()
            host.idle.join()
        host = _hosts[run] = _hosts.get(run) or _Host(parcel.order)
        station = host.station
        try:
            station.launch(case for _, case in block.cases)
            outcomes = [
                (station.measure(index, case, block.seed, parcel.split), station.predictions)
                for index, case in block.cases
            ]
            return station.versions, outcomes
        finally:
            host.idle = threading.Timer(_IDLE_S, dismiss, [run])
            host.idle.daemon = True
            host.idle.start()

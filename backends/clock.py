"""The one clock."""

import math
import os
import resource
import statistics
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

_BATCH_S, _BATCHES = 5e-4, 7
_LONG_S = 0.004
_TAIL_CALLS, _TAIL_S, _TAIL_LIMIT_S = 200, 0.01, 2.0


class Reading(NamedTuple):
    wall_s: float
    cpu_s: float  # of every thread
    queued_s: float  # how long this thread was ready to run and had no core
    waits: int  # how often any thread gave up its core to wait for something


@cache
def _scheduler_file(thread: int) -> int | None:
    path = Path("/proc/thread-self/schedstat")
    return os.open(path, os.O_RDONLY) if path.exists() else None


def _queued_s() -> float:
    file = _scheduler_file(threading.get_native_id())
    return 0.0 if file is None else int(os.pread(file, 128, 0).split()[1]) / 1e9


def read() -> Reading:
    """All at one moment: readings with a loss of the core between them are taken again."""
    while True:
        queued_s, waits = _queued_s(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        if _queued_s() == queued_s:
            return Reading(wall_s, cpu_s, queued_s, waits)


class Clock:
    """Adds up the time between each `start` and `stop`.

    With `alone`, `elapsed_s` is the time that the code would have taken with a core to itself.
    """

    def __init__(self, *, alone: bool = False, cores: int = 1) -> None:
        self.wall_s = self.cpu_s = self.queued_s = 0.0
        self._alone, self._cores = alone, cores

    def start(self) -> None:
        self._began = read()

    def stop(self) -> None:
        wall_s, cpu_s, queued_s, waits = (b - a for a, b in zip(self._began, read(), strict=True))
        # Time in which this process did not run went to other programs, or it was blocked. Waiting
        # for a core while one of its own threads has it is neither.
        idle_s = max(wall_s - cpu_s / self._cores, 0.0)
        self.queued_s += min(queued_s, idle_s) if waits or self._cores > 1 else idle_s
        self.wall_s += wall_s
        self.cpu_s += cpu_s

    @property
    def elapsed_s(self) -> float:
        return self.wall_s - self.queued_s if self._alone else self.wall_s


def typical_s(call: Callable[[], object], new_clock: Callable[[], Clock]) -> float:
    """The time of a warm call: the median of some batches, each far longer than reading a clock."""

    def each_s(n_calls: int) -> float:
        clock = new_clock()
        clock.start()
        for _ in range(n_calls):
            call()
        clock.stop()
        return clock.elapsed_s / n_calls

    first_s = each_s(1)
    n_calls = math.ceil(_BATCH_S / max(first_s, 1e-6))
    others = (each_s(n_calls) for _ in range(2 if first_s > _LONG_S else _BATCHES - 1))
    return statistics.median([first_s, *others])


def now_s() -> float:
    """Wall time alone, for spans so short that `read` would be a large part of them."""
    return time.perf_counter()


def tail_s(call: Callable[[], object], usual_s: float) -> float | None:
    """The 99th percentile of single calls. None where enough of them would take too long."""
    if usual_s * _TAIL_CALLS > _TAIL_LIMIT_S:
        return None
    times = []
    for _ in range(max(_TAIL_CALLS, int(_TAIL_S / max(usual_s, 1e-5)))):
        began = now_s()
        call()
        times.append(now_s() - began)
    return statistics.quantiles(times, n=100, method="inclusive")[-1]

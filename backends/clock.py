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
from typing import Any, NamedTuple

from backends.family import descendants_cpu_s

_BATCH_S, _BATCHES = 5e-4, 7
_LONG_S = 0.004
_SHARED_S = 0.02  # several of the scheduler's turns, so that both sides meet the same machine
_TAIL_CALLS, _TAIL_S, _TAIL_LIMIT_S = 200, 0.01, 2.0
_ALONE = 0.95  # of the CPU time, beyond which the main thread did the work by itself


class Reading(NamedTuple):
    wall_s: float
    cpu_s: float  # of every thread and every descendant process
    main_cpu_s: float  # of the main thread
    queued_s: float  # how long that was ready to run and had no core
    waits: int  # how often any thread gave up its core to wait for something


@cache
def _main_thread() -> tuple[int, int] | None:
    """Its clock, and its file of the scheduler's figures. Only Linux has them."""
    if not (path := Path(f"/proc/self/task/{os.getpid()}/schedstat")).exists():
        return None
    clock = time.pthread_getcpuclockid(threading.main_thread().ident or 0)
    return clock, os.open(path, os.O_RDONLY)


def _read_own() -> Reading:
    """All at one moment: readings with a loss of the core between them are taken again."""
    if not (main := _main_thread()):
        return Reading(time.perf_counter(), time.process_time(), time.process_time(), 0.0, 0)
    while True:
        queued_ns = os.pread(main[1], 128, 0).split()[1]
        waits = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        own = time.perf_counter(), time.process_time(), time.clock_gettime(main[0])
        if os.pread(main[1], 128, 0).split()[1] == queued_ns:
            return Reading(*own, int(queued_ns) / 1e9, waits)


def read(*, starting: bool = False) -> Reading:
    """Looking for descendants takes time, which is kept outside the span."""
    if starting:
        others_s, own = descendants_cpu_s(), _read_own()
    else:
        own, others_s = _read_own(), descendants_cpu_s()
    return own._replace(cpu_s=own.cpu_s + others_s)


class Clock:
    """Adds up the time between each `start` and `stop`.

    With `alone`, `elapsed_s` is the time that the code would have taken with a core to itself. A
    main thread that sleeps while others work is not blocked. Only an observer outside can tell how
    much of `asleep_s` is of that kind, so here it counts only if no others worked.
    """

    def __init__(self, *, alone: bool = False, cores: int = 1) -> None:
        self.wall_s = self.cpu_s = self.queued_s = self.asleep_s = self._alone_s = 0.0
        self._alone, self._cores = alone, cores

    def start(self) -> None:
        self._began = read(starting=True)

    def stop(self) -> None:
        span: Any = (b - a for a, b in zip(self._began, read(), strict=True))
        wall_s, cpu_s, main_cpu_s, queued_s, waits = span
        # Time in which this process did not run went to other programs, or it was blocked. Waiting
        # for a core while one of its own threads has it is neither.
        idle_s = max(wall_s - cpu_s / self._cores, 0.0)
        self.queued_s += min(queued_s, idle_s) if waits or self._cores > 1 else idle_s
        # Without a wait, what is left over is time for which the host took the core away.
        asleep_s = max(wall_s - main_cpu_s - queued_s, 0.0) if waits else 0.0
        self._alone_s += cpu_s + (asleep_s if main_cpu_s >= _ALONE * cpu_s else 0.0)
        self.asleep_s += asleep_s
        self.wall_s += wall_s
        self.cpu_s += cpu_s

    @property
    def elapsed_s(self) -> float:
        return self._alone_s if self._alone else self.wall_s


def typical_s(call: Callable[[], object], new_clock: Callable[[], Clock], *, shared: bool) -> float:
    """The time of a warm call: the median of some batches, each far longer than reading a clock.

    On a `shared` core it is their first decile. Each turn there starts with cold caches, at a speed
    that other programs set, so two sides' medians differ three times as much.
    """

    def each_s(n_calls: int) -> float:
        clock = new_clock()
        clock.start()
        for _ in range(n_calls):
            call()
        clock.stop()
        return clock.elapsed_s / n_calls

    first_s = each_s(1)
    n_calls = math.ceil(_BATCH_S / max(first_s, 1e-6))
    least_s = _SHARED_S if shared else 0.0
    n_batches = max(3 if first_s > _LONG_S else _BATCHES, int(least_s / max(first_s, _BATCH_S)))
    times = sorted([first_s, *(each_s(n_calls) for _ in range(n_batches - 1))])
    return times[n_batches // 10] if shared else statistics.median(times)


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

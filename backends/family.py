"""A process with all its threads and descendants, as Linux shows them. Elsewhere there are none."""

import os
import resource
import time
from collections.abc import Iterator
from contextlib import suppress

_PROCESS_CLOCK = 2  # CPUCLOCK_SCHED, as `clock_getcpuclockid` puts it


def read(path: str) -> bytes:
    """A file of /proc, or nothing if its process has ended."""
    try:
        with open(f"/proc/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - a third of the time
            return file.read(65_536)
    except OSError:
        return b""


def status(path: str) -> list[bytes]:
    """The fields of a `stat` file, from the state on."""
    return read(f"{path}/stat").rpartition(b")")[2].split()


def threads(process: int) -> list[str]:
    try:
        return [f"{process}/task/{name}" for name in os.listdir(f"/proc/{process}/task")]  # noqa: PTH208
    except OSError:
        return []


def descendants(process: int) -> Iterator[int]:
    for thread in threads(process):
        for child in map(int, read(f"{thread}/children").split()):
            yield child
            yield from descendants(child)


def own_descendants() -> list[int]:
    try:  # one call, where a search would read a file for each thread
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (AttributeError, ChildProcessError):
        return []
    return list(descendants(os.getpid()))


def _ended_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def descendants_cpu_s() -> float:
    """Of this process's, living or ended. A pool that outlives a call is among the living."""
    while True:
        total_s = ended_s = _ended_s()
        for process in own_descendants():
            with suppress(OSError):
                total_s += time.clock_gettime(~process << 3 | _PROCESS_CLOCK)
                total_s += sum(map(int, status(str(process))[13:15])) / os.sysconf("SC_CLK_TCK")
        if _ended_s() == ended_s:  # or one was counted twice, or not at all
            return total_s


def megabytes(path: str, field: bytes) -> float:
    """A line of a file such as `status`."""
    _, found, rest = read(path).partition(field + b":")
    return int(rest.split()[0]) / 1024 if found else 0.0

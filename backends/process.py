"""The worker's own process: its cores and its memory."""

import contextlib
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from backends import family

_SELF = Path("/proc/self")
_LINUX = sys.platform == "linux"


def _confine(cores: set[int]) -> None:
    for process in (os.getpid(), *family.own_descendants()):
        for thread in family.threads(process):
            with contextlib.suppress(ProcessLookupError):  # it has ended meanwhile
                os.sched_setaffinity(int(thread.rpartition("/")[2]), cores)


@contextlib.contextmanager
def confined(n_cores: int | None) -> Iterator[None]:
    """Keep every thread and descendant on `n_cores` cores, from the one it is on.

    Thread settings are not enough for code that starts threads and processes of its own.
    """
    if n_cores is None or not _LINUX:
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    current = int(family.status("self")[36])
    first = allowed.index(current) if current in allowed else 0
    _confine(set((allowed[first:] + allowed[:first])[:n_cores]))
    try:
        yield
    finally:
        _confine(set(allowed))


def forget_peak_rss() -> None:
    """Where the system cannot do this, the peak is that of the worker's whole life."""
    with contextlib.suppress(OSError):
        (_SELF / "clear_refs").write_text("5")


def peak_rss_mb() -> float:
    # `ru_maxrss` would count the coordinator's peak, which a child inherits.
    if peak_mb := family.megabytes("self/status", b"VmHWM"):
        return peak_mb
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**10 if _LINUX else 2**20)

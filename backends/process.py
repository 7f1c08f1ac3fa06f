"""The worker's own process: its cores, its memory and its working folder."""

import contextlib
import os
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_SELF = Path("/proc/self")
_LINUX = sys.platform == "linux"


def is_amd() -> bool:
    return _LINUX and "AuthenticAMD" in Path("/proc/cpuinfo").read_text()


def _confine(cores: set[int]) -> None:
    for thread in (_SELF / "task").iterdir():
        with contextlib.suppress(ProcessLookupError):  # it has ended meanwhile
            os.sched_setaffinity(int(thread.name), cores)


@contextlib.contextmanager
def confined(n_cores: int | None) -> Iterator[None]:
    """Keep every thread on `n_cores` cores, starting from the one that the scheduler chose.

    Thread settings are not enough: JAX has none, and TensorFlow, JAX and MXNet compute on one
    thread while Python runs on another.
    """
    if n_cores is None or not _LINUX:
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    current = int((_SELF / "stat").read_text().rpartition(")")[2].split()[36])
    first = allowed.index(current) if current in allowed else 0
    _confine(set((allowed[first:] + allowed[:first])[:n_cores]))
    try:
        yield
    finally:
        _confine(set(allowed))


def leave_no_files() -> None:
    """Move to a temporary folder of links to this one's files, so that paths still read."""
    mirror = Path(tempfile.mkdtemp())
    for entry in Path.cwd().iterdir():
        (mirror / entry.name).symlink_to(entry)
    os.chdir(mirror)


def forget_peak_rss() -> None:
    """Where the system cannot do this, the peak is that of the worker's whole life."""
    with contextlib.suppress(OSError):
        (_SELF / "clear_refs").write_text("5")


def peak_rss_mb() -> float:
    if _LINUX:  # `ru_maxrss` would count the coordinator's peak, which a child inherits
        _, found, rest = (_SELF / "status").read_text().partition("VmHWM:")
        if found:
            return int(rest.split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**10 if _LINUX else 2**20)

"""The limit on a table's size, so that one too large is refused before it fills the memory."""

import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from bench.core.errors import BenchError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def default_limit_mb() -> float:
    """A third of the memory, since a worker holds a second copy and a framework a third."""
    stated = [Path(path).read_text().strip() for path in _CONTAINER_LIMITS if Path(path).is_file()]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [installed, resource.getrlimit(resource.RLIMIT_AS)[0]]
    return min(n for n in (*limits, *map(int, filter(str.isdigit, stated))) if n > 0) / 3e6


def check_fits(what: str, n_bytes: float, limit_mb: float | None, remedy: str) -> None:
    if n_bytes / 1e6 > (allowed_mb := limit_mb or default_limit_mb()):
        source = "--memory-limit-mb" if limit_mb else "a third of the memory"
        raise BenchError(
            f"{what} needs at least {n_bytes // 10**6:,.0f} MB, and the limit is "
            f"{allowed_mb:,.0f} MB ({source}). {remedy}"
        )


def check_readable(label: str, n_bytes: float, limit_mb: float | None) -> None:
    """A file is read whole even if few rows are drawn, so a lowered limit does not apply."""
    raised_mb = limit_mb if limit_mb and limit_mb > default_limit_mb() else None
    remedy = "Save a part of the table, or raise --memory-limit-mb."
    check_fits(f"Reading {label}", n_bytes, raised_mb, remedy)


@contextmanager
def reporting_exhaustion(label: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise BenchError(f"{label} does not fit in memory. Use fewer rows or columns.") from error

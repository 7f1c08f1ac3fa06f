"""Workers and run files rest on POSIX's process groups and locks."""

import sys

from bench.core.errors import BenchError


def refuse_windows() -> None:
    """Not called on import, since pytest imports this package wherever it is installed."""
    if sys.platform == "win32":
        raise BenchError("tabular-bench does not run on Windows itself; install it inside WSL 2.")

"""How a process ended, in words."""

import os
import signal
from typing import IO

_TAIL_BYTES = 4096


def tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return log.read().decode(errors="replace")


def ending(status: int, output: str, n_lines: int = 3) -> str:
    """A sentence without its subject."""
    how = (
        f"exited with status {status}" if status >= 0 else f"crashed ({signal.strsignal(-status)})"
    )
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    last = " | ".join(lines[-n_lines:])[-400:]
    return f"{how}; its output ends: {last}" if last else how

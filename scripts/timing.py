"""What the benchmark scripts share."""

import subprocess
import sys
import time

BENCH = (sys.executable, "-m", "bench")


def timed(
    *command: object, ok: tuple[int, ...] = (0,), **options: object
) -> tuple[float, subprocess.CompletedProcess]:
    """A command's wall time, as its user would see it. Its status must be `ok`."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode not in ok:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start, done

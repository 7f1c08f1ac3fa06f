"""The one clock."""

import time
from collections.abc import Callable

import numpy as np

_VECTOR = np.linspace(0.0, 1.0, 4096, dtype=np.float32)


class Clock:
    """Adds up wall and CPU time between each `start` and `stop`."""

    def __init__(self) -> None:
        self.wall_s = self.cpu_s = 0.0

    def start(self) -> None:
        self.cpu_s -= time.process_time()
        self.wall_s -= time.perf_counter()

    def stop(self) -> None:
        self.wall_s += time.perf_counter()
        self.cpu_s += time.process_time()


def calibrate(clock: Clock) -> None:
    """Time fixed work, about 1.5 ms of Python and NumPy, to show how fast the core is just now.

    Stored runs are compared through it, so changing it needs a new run format.
    """
    out = np.empty_like(_VECTOR)
    clock.start()
    total = 0
    for i in range(20_000):
        total += i * i % 7
    for _ in range(400):
        np.multiply(_VECTOR, _VECTOR, out=out)
        np.add(out, _VECTOR, out=out)
    clock.stop()


def typical_s(call: Callable[[], object], budget_s: float = 0.004) -> float:
    """The median time of a call that is already warm, over at least three calls."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_s:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))

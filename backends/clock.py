"""The one clock."""

import math
import time
from collections.abc import Callable

import numpy as np

_VECTOR = np.linspace(0.0, 1.0, 4096, dtype=np.float32)
_RESULT = np.empty_like(_VECTOR)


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


def _kernel(size: int) -> None:
    total = 0
    for i in range(50 * size):
        total += i * i % 7
    for _ in range(size):
        np.multiply(_VECTOR, _VECTOR, out=_RESULT)
        np.add(_RESULT, _VECTOR, out=_RESULT)


class Calibration:
    """Times fixed Python and NumPy work in short slices, to show how fast the core is just now.

    A shared core can change speed several times within a trial, so the slices are spread through
    it. Stored runs are compared through them, so changing the kernel needs a new run format.
    """

    def __init__(self) -> None:
        self._slices, self._cpu_s, self._waited_s, self._trained_s = 0, 0.0, 0.0, 0.0

    def sample(self, slices: int) -> None:
        _kernel(4)  # brings it back into the caches, whatever the framework did to them
        process = Clock()
        process.start()
        self._cpu_s -= time.thread_time()  # a framework's threads may still be spinning
        _kernel(40 * slices)
        self._cpu_s += time.thread_time()
        process.stop()
        self._waited_s += max(process.wall_s - process.cpu_s, 0)
        self._slices += slices

    def keep_up(self, trained_s: float) -> None:
        """A slice, about 0.15 ms, for every 10 ms of training since the last ones."""
        if (since_s := trained_s - self._trained_s) > 0.002:
            self.sample(min(math.ceil(since_s / 0.01), 10))
            self._trained_s = trained_s

    def finish(self) -> tuple[float, float]:
        """Wall and CPU seconds for 20 slices."""
        self.sample(max(8 - self._slices, 1))
        scale = 20 / self._slices
        return scale * (self._cpu_s + self._waited_s), scale * self._cpu_s


def typical_s(call: Callable[[], object], budget_s: float = 0.004) -> float:
    """The median time of a call that is already warm, over at least three calls."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_s:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))

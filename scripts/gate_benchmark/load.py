"""A bursty competing load: a process per core, each idle or busy for seconds at a time."""

import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def _compete(parent: int) -> None:
    draw, memory = random.Random(), np.ones(4_000_000)  # larger than the caches
    while os.getppid() == parent:
        time.sleep(draw.uniform(1, 15))
        until = time.monotonic() + draw.uniform(1, 10)
        while time.monotonic() < until:
            memory += sum(range(100_000)) % 2


@contextmanager
def competing() -> Iterator[None]:
    spawn = multiprocessing.get_context("spawn")
    processes = [
        spawn.Process(target=_compete, args=[os.getpid()], daemon=True)
        for _ in range(os.cpu_count() or 1)
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()

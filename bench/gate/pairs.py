"""Measuring one trial of each side under the same conditions."""

import random
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from backends.messages import Pause
from bench.core.case import Case
from bench.running.executor import Executor, Job, Measurement, measure

type Options = Mapping[str, Any]  # further fields of `Train`


def can_share_core(*cases: Case) -> bool:
    """Threads and GPUs need wall time, and only Linux pins a process and counts its waiting."""
    return sys.platform == "linux" and all(c.device == "cpu" and c.threads == 1 for c in cases)


def in_turns(
    executors: Sequence[Executor], jobs: Sequence[Job], options: Sequence[Options]
) -> list[Measurement]:
    order = random.sample(range(len(jobs)), len(jobs))
    found = {side: measure(executors[side], jobs[side], **options[side]) for side in order}
    return [found[side] for side in sorted(found)]


def at_once(
    executors: Sequence[Executor], jobs: Sequence[Job], options: Sequence[Options]
) -> list[Measurement]:
    """For executors that are pinned to one core.

    The scheduler alternates the sides every few milliseconds, so both meet the same clock speed
    and the same neighbours. They start training together, and then start predicting together.
    """
    barrier = threading.Barrier(len(jobs))

    def meet(pause: Pause) -> None:
        if pause.stage != "training":
            with suppress(threading.BrokenBarrierError):
                barrier.wait()

    def run(side: int) -> Measurement:
        try:
            return measure(executors[side], jobs[side], meet, shares_core=True, **options[side])
        finally:
            barrier.abort()  # a side that has failed is not waited for

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, range(len(jobs))))

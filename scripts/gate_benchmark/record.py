"""A fresh trace of one unchanged PyTorch training, timed by the product's own workers."""

import csv
import itertools
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench.gate.estimates import PROCESSES
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.station import Station
from bench.study.load import load_study
from gate_benchmark.load import competing
from gate_benchmark.replay import COLUMNS

SLOTS = 2 * PROCESSES


def _turns(pairs: int) -> Iterator[tuple[str, int, int]]:
    for pair in range(pairs):
        first = 2 * (pair % PROCESSES)
        yield from (("p4", pair, slot) for slot in random.sample([first, first + 1], 2))
    alone = random.randrange(SLOTS)
    yield from (("block", pair, alone) for pair in range(pairs))


def main(trace: Path, minutes: float, pairs: int, epochs: int) -> None:
    plan = make_plan(load_study(dataset="bike", model="own", backend="torch", epochs=epochs))
    (case,), machine, began = plan.cases, this_machine(), time.monotonic()
    split = plan.split(case, 0)
    with trace.open("x", newline="") as file, competing():
        writer = csv.writer(file)
        writer.writerow(["group", "phase", "pair", "slot", "process", "start_s", *COLUMNS])
        for group in itertools.count():
            with ExitStack() as stack:
                stations = [
                    stack.enter_context(Station(plan.backends, machine)) for _ in range(SLOTS)
                ]
                for station in stations:
                    station.launch([case])
                for station in stations:
                    station.wait()
                for phase, pair, slot in _turns(pairs):
                    start_s = time.monotonic() - began
                    trial = stations[slot].measure(0, case, 0, split)
                    if trial.status != "ok":
                        raise SystemExit(trial.reason)
                    figures = [f"{getattr(trial, field):.6g}" for field in COLUMNS.values()]
                    process = group * SLOTS + slot
                    writer.writerow([group, phase, pair, slot, process, f"{start_s:.3f}", *figures])
            if time.monotonic() - began > 60 * minutes:
                break
    print(f"{trace}: {group + 1} independent groups of {SLOTS} processes on {machine.name}")

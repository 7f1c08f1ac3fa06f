"""Running blocks on this machine, in one job or in several side by side."""

import queue
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

from bench.core.errors import BenchError
from bench.running.ledger import Ledger
from bench.running.machine import usable_cores
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.running.station import Station
from bench.store.records import Machine
from bench.study.devices import find_gpu, resolve_device
from bench.study.study import Settings


def require_hardware(run: Settings, jobs: int = 1) -> None:
    """Refuse what this machine cannot give, before anything is read or installed."""
    if jobs < 1:
        raise BenchError("--jobs must be 1 or more.")
    for device in map(resolve_device, run.device):
        if device != "cpu" and len({find_gpu(device, job).name for job in range(jobs)}) > 1:
            raise BenchError("Jobs need GPUs of one model. Pick them with CUDA_VISIBLE_DEVICES.")
    threads, cores = max(run.threads), len(usable_cores())
    if threads * jobs > cores:
        asked = f"--jobs {jobs} with --threads {threads}" if jobs > 1 else f"--threads {threads}"
        most = f"--jobs {cores // threads}" if threads <= cores else f"--threads {cores}"
        raise BenchError(f"{asked} needs {threads * jobs} cores, and {cores} are here. Try {most}.")


def run_locally(
    plan: Plan,
    blocks: Sequence[Block],
    ledger: Ledger,
    machine: Machine,
    progress: Progress,
    jobs: int,
) -> None:
    if jobs > 1:  # long blocks first, so that the jobs end together
        blocks = sorted(blocks, key=lambda b: -sum(plan.effort(case) for _, case in b.cases))
    waiting: queue.SimpleQueue[Block | None] = queue.SimpleQueue()
    for item in [*blocks, *[None] * jobs]:
        waiting.put(item)

    def work(station: Station) -> None:
        while not stopped and (block := waiting.get()):
            split = plan.split(block.cases[0][1], block.seed)
            for index, case in block.cases:
                on_epoch = partial(ledger.note_epoch, index)
                on_epoch(0)
                trial = station.measure(index, case, block.seed, split, on_epoch)
                ledger.note_versions(station.versions)  # a replaced worker may have changed
                ledger.note_trial(trial, station.predictions)

    cores, stopped = usable_cores(), False
    share = len(cores) // jobs
    with ExitStack() as stack:
        stations = []
        for job in range(jobs):
            own = tuple(cores[job * share : (job + 1) * share]) if jobs > 1 else ()
            station = Station(
                plan.backends,
                machine,
                progress,
                timeout_s=plan.study.run.timeout,
                cores=own,
                job=job,
            )
            stations.append(stack.enter_context(station))
            station.launch(case for block in blocks for _, case in block.cases)
        progress.update("Starting workers", 0)
        for station in stations:
            station.wait()
            ledger.note_versions(station.versions)
        progress.update("Starting workers", 1)

        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(work, station) for station in stations]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            finally:
                stopped = True
                ledger.close()
                for station in stations:
                    station.kill()

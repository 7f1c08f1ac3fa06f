"""Running blocks on this machine, in one job or in several side by side."""

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from bench.core.errors import BenchError
from bench.running.executor import Deployment, Executor, OpenExecutor, versions_of
from bench.running.machine import usable_cores
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.running.recorder import Recorder
from bench.running.trials import run_trial
from bench.running.tuning import import_optuna
from bench.stats.intervals import import_quantile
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
    recorder: Recorder,
    deployment: Deployment,
    open_executor: OpenExecutor,
    progress: Progress,
    jobs: int,
    afterwards: Callable[[Executor], None],
) -> None:
    if jobs > 1:  # long blocks first, so that the jobs end together
        blocks = sorted(blocks, key=lambda b: -sum(plan.effort(case) for _, case in b.cases))
    waiting: queue.SimpleQueue[Block | None] = queue.SimpleQueue()
    for item in [*blocks, *[None] * jobs]:
        waiting.put(item)

    def work(executor: Executor) -> None:
        while not stopped and (block := waiting.get()):
            for job in plan.jobs(block):
                recorder.note_progress(job.index, 0)
                recorder.note(
                    job, run_trial(executor, job, partial(recorder.note_progress, job.index))
                )

    cores, stopped = usable_cores(), False
    share = len(cores) // jobs
    cases = list(dict(item for block in blocks for item in block.cases).values())
    with ExitStack() as stack:
        executors = []
        for job in range(jobs):
            own = tuple(cores[job * share : (job + 1) * share]) if jobs > 1 else ()
            executor = open_executor(replace(deployment, cores=own, job=job), progress)
            executors.append(stack.enter_context(closing(executor)))
            executor.start([*cases, *filter(None, map(plan.stock_of, cases))])
        progress.update("Starting workers", 0)
        import_quantile()
        if any(case.tune for case in cases):
            import_optuna(progress)
        for executor in executors:
            for case in {case.worker: case for case in cases}.values():
                recorder.note_versions(versions_of(executor, case))
        progress.update("Starting workers", 1)

        with ThreadPoolExecutor(jobs) as threads:
            try:
                futures = [threads.submit(work, executor) for executor in executors]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
                afterwards(executors[0])
            finally:
                stopped = True
                recorder.close()
                for executor in executors:
                    executor.kill()

"""Checking a run's loops against `stock`, since only one that agrees with it is advised."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from bench.core.labels import grouped
from bench.core.records import Checked
from bench.running.executor import Executor
from bench.running.plan import Plan
from bench.running.progress import Progress
from bench.store.run import StoredRun
from bench.verification.own_networks import LoopComparison

_TASK = "Checking the loops against stock"


def check_loops(
    executor: Executor, plan: Plan, run: StoredRun, progress: Progress
) -> Iterator[Checked]:
    """Once for each network of the user's and each worker, on its first dataset."""
    ended_well = {trial.case for trial in run.trials if trial.status == "ok"}
    wanted = [
        index
        for index, case in enumerate(plan.cases)
        if case.is_own_network and case.loop != "stock" and index in ended_well - run.checks.keys()
    ]

    def check_backend(indices: Sequence[int]) -> list[Checked]:
        found: list[Checked] = []
        for same in grouped(
            indices, lambda i: (plan.cases[i].model, plan.cases[i].worker)
        ).values():
            case = plan.cases[same[0]]
            check = LoopComparison(executor, [case], plan.job(same[0], 0).split).check(case)
            found += (Checked(case=i, result=check.result, reason=check.reason) for i in same)
        return found

    backends = grouped(wanted, lambda index: plan.cases[index].backend).values()
    if not backends:
        return
    progress.update(_TASK, 0)
    threads = ThreadPoolExecutor(len(backends))  # nothing is timed
    try:
        for done, checks in enumerate(threads.map(check_backend, backends), start=1):
            yield from checks
            progress.update(_TASK, done / len(backends))
    finally:
        threads.shutdown(wait=False)  # after an interrupt, they end when their workers do

"""Two sides' trainings -> paired samples, in rounds of fresh processes, for as long as wanted."""

import random
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count, product

from msgspec.structs import replace as with_fields

from backends.messages import Failure
from bench.core.errors import BenchError
from bench.core.labels import grouped
from bench.core.tree import Tree
from bench.gate import pairs
from bench.gate.judgement import Untestable
from bench.gate.origins import require_own_files, with_lacking_file
from bench.gate.samples import Samples
from bench.gate.series import PROCESSES, Pair, Series
from bench.running.executor import Executor, Measurement, one_line
from bench.running.local import require_hardware
from bench.running.machine import this_machine, usable_cores
from bench.running.plan import Plan
from bench.running.runner import Context
from bench.stats.intervals import import_quantile
from bench.study.study import Study

_PAIRS = 3  # in each pair of processes, unless the study has more seeds
_MOST_ROUNDS = 12
_LEAST_PATIENCE_S = 15.0


def patience_s(study: Study, max_s: float, *, shared: bool) -> float:
    """After which a side counts as hung. On a shared core, it has only half of the time."""
    return (study.run.timeout or max(max_s, _LEAST_PATIENCE_S)) * (2 if shared else 1)


def _lane_tree(tree: Tree, lane: int) -> Tree:
    """Lanes train at the same time, so each has files of its own."""
    if not (tree.scratch and lane):
        return tree
    if not (own := tree.private(str(lane))).root.exists():
        shutil.copytree(tree.root, own.root, symlinks=True)
    return own


class Measure:
    """`plans` are the base's and the new side's, with the same cases at the same places.

    `wants_profile` is asked of each case's final samples. With `must_start`, a side that does not
    start is a bad request, and no sample.
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        context: Context,
        max_s: float,
        wants_profile: Callable[[Samples], object],
        *,
        must_start: bool,
    ) -> None:
        require_hardware(plans[1].study.run)
        self._plans, self._context, self._max_s = plans, context, max_s
        self._wants_profile, self._must_start = wants_profile, must_start
        self._lanes = min(len(usable_cores()), PROCESSES)
        self._trees = [[_lane_tree(p.study.tree, n) for n in range(self._lanes)] for p in plans]
        self.interpreters: set[tuple[object, ...]] = set()  # each pair that was used

    @contextmanager
    def _processes(self, every: Sequence[Series]) -> Iterator[list[list[Executor]]]:
        """A round's pairs of executors. Those of one lane share a core."""
        shared, cores = every[0].shares_core, random.sample(usable_cores(), self._lanes)
        machine, progress = this_machine(self._context.machine), self._context.progress
        timeout_s = patience_s(self._plans[1].study, self._max_s, shared=shared)
        with ExitStack() as stack:
            started: list[list[Executor]] = [[] for _ in range(PROCESSES)]
            for (process, executors), side in product(enumerate(started), (0, 1)):
                plan, lane = self._plans[side], process % self._lanes
                deployment = replace(
                    plan.deployment(machine),
                    tree=self._trees[side][lane],
                    cores=(cores[lane],) if shared else (),
                    timeout_s=timeout_s,
                )
                executor = self._context.open_executor(deployment, progress)
                executors.append(stack.enter_context(closing(executor)))
                executor.start(plan.cases[series.index] for series in every)
            for executors in started:
                self._await(executors, every[0].index)
            threading.Thread(target=import_quantile).start()  # while the first pairs train
            yield started

    def _await(self, executors: Sequence[Executor], index: int) -> None:
        cases = [plan.cases[index] for plan in self._plans]
        starts = [executor.started(case) for executor, case in zip(executors, cases, strict=True)]
        for start, error in zip(starts, (BenchError, Untestable), strict=True):
            if isinstance(start.reply, Failure) and self._must_start:
                raise error(one_line(start.reply.reason))
        if all(start.python for start in starts):
            self.interpreters.add(tuple(start.python for start in starts))

    def _explained(self, found: Measurement, plan: Plan) -> Measurement:
        if not (reason := found.trial.reason):
            return found
        if found.trial.status == "timeout" and not plan.study.run.timeout:
            reason += ". If it only takes that long, raise --max-seconds"
        reason = with_lacking_file(reason, plan.study.tree)
        return replace(found, trial=with_fields(found.trial, reason=reason))

    def _pair(
        self, executors: Sequence[Executor], series: Series, *, profile: bool = False
    ) -> tuple[list[Measurement], bool]:
        """With whether the trainings were whole."""
        (seed, part), (base, new) = series.next_pair(), self._plans
        first = base.job(series.index, seed)
        same_table = base.tables[first.case.checksum] is new.tables.get(first.case.checksum)
        jobs = [first, new.job(series.index, seed, first if same_table else None)]
        options = [{"stop_after": epochs, "profile": profile} for epochs in part or (None, None)]
        found = (pairs.at_once if series.shares_core else pairs.in_turns)(executors, jobs, options)
        require_own_files(self._plans, [job.case for job in jobs], [side.loaded for side in found])
        return list(map(self._explained, found, self._plans, strict=True)), not part

    def _round(self, series: Series, started: Sequence[Sequence[Executor]]) -> None:
        began, first = time.monotonic(), series.n_processes
        lanes, task = self._lanes if series.shares_core else 1, f"Measuring {series.label}"

        def spent() -> float:
            return (series.spent_s + time.monotonic() - began) / self._max_s

        def is_wanted(turn: int) -> bool:
            if series.has_failed or not turn:
                return not series.has_failed
            if series.owes_seeds:
                return True
            heard = series.n_processes == first + PROCESSES
            enough = turn >= _PAIRS or spent() > 1 or (heard and not series.wanted(mid_round=True))
            return not enough and series.is_cheap

        def work(lane: int) -> None:
            for turn in count():
                for process in range(lane, PROCESSES, lanes):
                    if not is_wanted(turn):
                        return
                    detail = f"pair {len(series.pairs) + 1}; it stops once decided"
                    self._context.progress.update(task, min(spent(), 0.99), detail)
                    series.pairs.append(
                        Pair(first + process, *self._pair(started[process], series))
                    )

        with ThreadPoolExecutor(lanes) as threads:
            try:
                list(threads.map(work, range(lanes)))
            except BaseException:
                for executor in (executor for executors in started for executor in executors):
                    executor.kill()
                raise
        series.spent_s += time.monotonic() - began

    def _finish(self, series: Series, executors: Sequence[Executor]) -> None:
        if self._wants_profile(series.samples()):
            series.profiles = [s.profile for s in self._pair(executors, series, profile=True)[0]]
        self._context.progress.update(f"Measuring {series.label}", 1)

    def _rounds(self, left: list[Series]) -> None:
        """For cases that share their workers. Each round starts new ones."""
        progress = self._context.progress
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            began = time.monotonic()
            progress.update(task := f"Starting {PROCESSES} workers a side", 0)
            with self._processes(left) as started:
                progress.update(task, 1)
                starting_s = (time.monotonic() - began) / len(left)
                for series in list(left):
                    series.spent_s += starting_s if series.pairs else 0  # not a first install
                    self._round(series, started)
                    out_of_time = series.spent_s > self._max_s or not rounds_left
                    if series.has_failed or out_of_time or not series.wanted(mid_round=False):
                        self._finish(series, started[0])
                        left.remove(series)
            if not left:
                return

    def fill(self, every: Sequence[Series]) -> None:
        workers = grouped(every, lambda s: tuple(p.cases[s.index].worker for p in self._plans))
        for sharing in workers.values():  # one kind at a time, since each takes eight processes
            self._rounds(sharing)

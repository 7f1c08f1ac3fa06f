"""Two sides measured now, in rounds of fresh processes, until each case is decided."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import product

from msgspec.structs import replace as with_fields

from backends.messages import Failure
from bench.core.errors import BenchError
from bench.core.labels import grouped, labels
from bench.core.limits import Limit
from bench.gate import pairs
from bench.gate.evidence import PROCESSES, Evidence, Pair, run_of
from bench.gate.judge import Standard, is_excused, remarks
from bench.gate.judgement import Hotspot, Judgement, Untestable
from bench.gate.origins import require_own_files
from bench.gate.sides import changes
from bench.running.executor import Executor, Measurement, one_line
from bench.running.local import require_hardware
from bench.running.machine import usable_cores
from bench.running.plan import Plan
from bench.running.runner import Context, new_header
from bench.stats.intervals import import_quantile
from bench.store.encoding import as_stored
from bench.store.run import StoredRun

_PAIRS = 3  # at most, in each pair of processes
_MOST_ROUNDS = 12
_HOTSPOTS, _LEAST_GROWTH = 3, 0.01


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a live gate is asked for."""

    limits: Sequence[Limit]
    fine: bool = True  # which of each metric's margins
    max_s: float = 120.0  # for a case
    must_start: bool = False  # a side that does not is a bad request, not a verdict
    explain: bool = True  # profile a slower training

    def __post_init__(self) -> None:
        if not self.max_s > 0:
            raise BenchError("--max-seconds must be above 0.")


class LiveComparison:
    """`plans` are the base's and the new side's, with the same cases at the same places."""

    def __init__(self, plans: Sequence[Plan], terms: Terms, context: Context) -> None:
        require_hardware(plans[1].study.run)
        self._plans, self._terms, self._context = plans, terms, context
        shared = pairs.can_share_core(*(case for plan in plans for case in plan.cases))
        first = with_fields(new_header(plans[1], context), shared_core=shared)
        self._headers = [as_stored(with_fields(first, cases=plan.cases)) for plan in plans]
        cases = plans[1].cases
        # Errors get a lower risk than times, since every further look is a further chance.
        standard = Standard(
            limits=terms.limits, fine=terms.fine, cases=len(cases), error_risk=0.002
        )
        self._evidence = [
            Evidence(self._headers, i, name, standard) for i, name in enumerate(labels(cases))
        ]
        self._hotspots: list[Hotspot] = []
        self._interpreters: set[tuple[object, ...]] = set()

    @contextmanager
    def _processes(self, indices: Sequence[int]) -> Iterator[list[list[Executor]]]:
        """A round's pairs of executors. Those of one lane share a core."""
        shared, cores = self._evidence[indices[0]].shares_core, usable_cores()
        cores = random.sample(cores, min(len(cores), PROCESSES))
        with ExitStack() as stack:
            started: list[list[Executor]] = [[] for _ in range(PROCESSES)]
            for process, executors in enumerate(started):
                for plan in self._plans:
                    deployment = plan.deployment(self._headers[1].machine)
                    if shared:
                        timeout_s = deployment.timeout_s and 2 * deployment.timeout_s
                        core = cores[process % len(cores)]
                        deployment = replace(deployment, cores=(core,), timeout_s=timeout_s)
                    executor = self._context.open_executor(deployment, self._context.progress)
                    executors.append(stack.enter_context(closing(executor)))
                    executor.start(plan.cases[index] for index in indices)
            import_quantile()
            for executors in started:
                self._await(executors, indices[0])
            yield started

    def _await(self, executors: Sequence[Executor], index: int) -> None:
        cases = [plan.cases[index] for plan in self._plans]
        starts = [executor.started(case) for executor, case in zip(executors, cases, strict=True)]
        for start, error in zip(starts, (BenchError, Untestable), strict=True):
            if isinstance(start.reply, Failure) and self._terms.must_start:
                raise error(one_line(start.reply.reason))
        if all(start.python for start in starts):
            self._interpreters.add(tuple(start.python for start in starts))

    def _measure(
        self, executors: Sequence[Executor], index: int, seed: int, options: Sequence[pairs.Options]
    ) -> list[Measurement]:
        base = self._plans[0].job(index, seed)
        jobs = [base, self._plans[1].job(index, seed, base)]
        way = pairs.at_once if self._evidence[index].shares_core else pairs.in_turns
        found = way(executors, jobs, options)
        require_own_files(self._plans, [job.case for job in jobs], [side.loaded for side in found])
        return found

    def _round(self, evidence: Evidence, started: Sequence[Sequence[Executor]]) -> None:
        began, first = time.monotonic(), len({pair.process for pair in evidence.pairs})
        lanes = min(len(usable_cores()), PROCESSES) if evidence.shares_core else 1

        def spent() -> float:
            return (evidence.spent_s + time.monotonic() - began) / self._terms.max_s

        def enough() -> bool:
            heard = len({pair.process for pair in evidence.pairs}) == first + PROCESSES
            return spent() > 1 or (heard and evidence.cleared)

        def work(lane: int) -> None:
            rested: set[int] = set()  # those that have trained a long model whole
            for turn, process in product(range(_PAIRS), range(lane, PROCESSES, lanes)):
                if evidence.broken or (turn and enough()):
                    return
                if process in rested:
                    continue
                detail = f"pair {len(evidence.pairs) + 1}; it stops once decided"
                self._context.progress.update(task, min(spent(), 0.99), detail)
                seed, part = evidence.next_pair()
                options = [{"stop_after": epochs} for epochs in part or (None, None)]
                sides = self._measure(started[process], evidence.index, seed, options)
                evidence.pairs.append(Pair(first + process, sides, whole=not part))
                if evidence.is_long and not part:
                    rested.add(process)

        task = f"Measuring {evidence.label}"
        with ThreadPoolExecutor(lanes) as threads:
            try:
                list(threads.map(work, range(lanes)))
            except BaseException:
                for executor in (executor for executors in started for executor in executors):
                    executor.kill()
                raise
        evidence.spent_s += time.monotonic() - began

    def _explain(self, evidence: Evidence, executors: Sequence[Executor]) -> None:
        """Profile both sides once more, off the clock."""
        slower = any(
            r.metric == "train_s" and r.cost.low > 1 and r.verdict == "worse"
            for r in evidence.rows()
        )
        if not (slower and self._terms.explain):
            return
        seed, part = evidence.next_pair()
        options = [{"stop_after": epochs, "profile": True} for epochs in part or (None, None)]
        profiles = [
            side.profile for side in self._measure(executors, evidence.index, seed, options)
        ]
        total_s = sum(profiles[0].values()) or math.inf
        before, after = ({name: s / total_s for name, s in side.items()} for side in profiles)
        growth = {name: share - before.get(name, 0) for name, share in after.items()}
        self._hotspots += [
            Hotspot(
                case=evidence.label,
                function=name,
                base_share=before.get(name, 0),
                new_share=after[name],
            )
            for name in sorted(growth, key=lambda name: -growth[name])[:_HOTSPOTS]
            if growth[name] > _LEAST_GROWTH
        ]

    def _decide(self, undecided: list[Evidence]) -> None:
        """For cases that share their workers. Each round starts new ones."""
        progress = self._context.progress
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            began = time.monotonic()
            progress.update(task := f"Starting {PROCESSES} workers a side", 0)
            with self._processes([evidence.index for evidence in undecided]) as started:
                progress.update(task, 1)
                starting_s = (time.monotonic() - began) / len(undecided)
                for evidence in list(undecided):
                    evidence.spent_s += starting_s if evidence.pairs else 0  # not a first install
                    self._round(evidence, started)
                    if evidence.decided or evidence.spent_s > self._terms.max_s or not rounds_left:
                        self._explain(evidence, started[0])
                        progress.update(f"Measuring {evidence.label}", 1)
                        undecided.remove(evidence)
            if not undecided:
                return

    def judge(self, base: str, new: str) -> Judgement:
        """`base` and `new` name the sides."""
        workers = grouped(
            self._evidence, lambda e: tuple(p.cases[e.index].worker for p in self._plans)
        )
        for sharing in workers.values():  # one kind at a time, since each takes eight processes
            self._decide(sharing)
        sides = [(before, after) for before, after in map(Evidence.sides, self._evidence)]
        trained = self.runs()[1]  # whether a backend is excused depends on the whole run
        sides = [(before, replace(after, run=trained)) for before, after in sides]
        excused = {after.label for before, after in sides if is_excused(before, after)}
        one_environment = {len(set(pair)) for pair in self._interpreters} == {1}
        return Judgement(
            base=base,
            new=new,
            rows=tuple(row for e in self._evidence if e.label not in excused for row in e.rows()),
            changed=changes(sides),
            hotspots=tuple(self._hotspots),
            notes=(
                *["Both sides shared one environment."] * one_environment,
                *remarks(sides, self._terms.limits),
            ),
        )

    def runs(self) -> list[StoredRun]:
        """Each side's whole trainings."""
        return [
            run_of(header, (pair.sides[side] for e in self._evidence for pair in e.wholes))
            for side, header in enumerate(self._headers)
        ]

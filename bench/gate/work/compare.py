"""Two sides and a piece of work -> paired samples, in rounds of fresh processes -> a judgement."""

import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as with_fields

from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.labels import counted, grouped
from bench.core.trial import Trial
from bench.gate import sides
from bench.gate.judge import Limits, judge, loosenings, open_metrics, slowdown
from bench.gate.judgement import Judgement, Untestable
from bench.gate.live import limits_of
from bench.gate.measure import patience_s
from bench.gate.pairs import can_share_core
from bench.gate.request import Request
from bench.gate.samples import Samples
from bench.gate.series import PROCESSES
from bench.gate.work.command import CommandRunner
from bench.gate.work.pairs import Pair, Runner
from bench.gate.work.sites import Site, site_of
from bench.gate.work.suite import SuiteRunner
from bench.running.local import require_hardware
from bench.running.machine import this_machine, usable_cores
from bench.running.plan import Plan
from bench.running.runner import new_header
from bench.store.encoding import as_stored
from bench.store.run import StoredRun

_MOST_ROUNDS = 6


class _Measure:
    def __init__(self, runner: Runner, template: Case, request: Request) -> None:
        self._runner, self._template, self._request = runner, template, request
        self._machine = this_machine(request.context.machine).name
        self.pairs: dict[str, list[Pair]] = {name: [] for name in runner.names}
        self.pairs |= {name: [pair] for name, pair in runner.settled.items()}
        self._profiles: dict[str, Pair] = {}
        self._cores: Sequence[int | None] = [None]
        if can_share_core(template):
            self._cores = random.sample(usable_cores(), min(len(usable_cores()), PROCESSES))

    def _case(self, name: str) -> Case:
        if self._template.backend == "command":
            return with_fields(self._template, model=name)
        file, _, test = name.partition("::")
        return with_fields(self._template, dataset=file, model=test)

    def samples(self, name: str) -> Samples:
        """A test that the base cannot run at all is new, and has no base."""
        pairs = [pair for pair in self.pairs[name] if pair[1].status != "skipped"]
        never_ran = all(base.status != "ok" for base, _ in pairs)
        is_broken = any(b.status != "skipped" and n.status != "ok" for b, n in pairs)
        is_new = self._template.backend == "pytest" and never_ran and not is_broken
        if not is_new:
            pairs = [pair for pair in pairs if pair[0].status != "skipped"]
        base, new = (
            [self._trial(pair, side, n) for n, pair in enumerate(pairs)] for side in (0, 1)
        )
        return Samples(
            label=name,
            case=self._case(name),
            seeds=range(len(pairs)),
            new=new,
            base=None if is_new else base,
            processes=range(len(pairs)),
            shared_core=self._template.backend == "command" and self._cores != [None],
            profiles=[outcome.profile for outcome in self._profiles.get(name, ())],
        )

    def _trial(self, pair: Pair, side: int, number: int) -> Trial:
        found = pair[side]
        status = "unavailable" if found.status == "skipped" else found.status
        known = {"reason": found.reason, "metrics": found.metrics, "machine": self._machine}
        trial = Trial(case=0, seed=number, status=status, **known)  # type: ignore[arg-type]
        return as_stored(trial) if found.reason else trial

    def _can_go_on(self, name: str) -> bool:
        return all(outcome.status == "ok" for pair in self.pairs[name] for outcome in pair)

    def _round(self, names: Sequence[str], number: int) -> None:
        progress, lanes = self._request.context.progress, len(self._cores)
        task = f"Measuring {counted(len(names), 'benchmark') if len(self.pairs) > 1 else names[0]}"
        task, done = f"{task}, round {number + 1}", list[int]()

        def work(lane: int) -> None:
            for turn in range(lane, PROCESSES, lanes):
                if wanted := [name for name in names if self._can_go_on(name)]:
                    order = turn // lanes + lane  # which side goes first alternates in each lane
                    found = self._runner.measure(
                        wanted, lane, self._cores[lane], turn=order, profile=False
                    )
                    for name, pair in found.items():
                        self.pairs[name].append(pair)
                done.append(turn)
                progress.update(task, len(done) / PROCESSES)

        progress.update(task, 0)
        with ThreadPoolExecutor(lanes) as threads:
            try:
                list(threads.map(work, range(lanes)))
            except BaseException:
                self._runner.kill()
                raise

    def fill(self, limits: Limits, *, explain: bool) -> None:
        """What is decided drops out of later rounds."""
        left, spent_s = list(self._runner.names), 0.0
        for number in range(_MOST_ROUNDS):
            if not left or spent_s > self._request.max_s:
                break
            began = time.monotonic()
            self._round(left, number)
            spent_s += (time.monotonic() - began) / len(left)  # on each of them
            left = [name for name in left if self._can_go_on(name)]
            left = [n for n in left if open_metrics(self.samples(n), limits, mid_round=False)]
        measured = [name for name in self._runner.names if explain and self._can_go_on(name)]
        if slower := [name for name in measured if slowdown(self.samples(name), limits)]:
            self._profiles = self._runner.measure(slower, 0, self._cores[0], turn=0, profile=True)


def _notes(pairs: dict[str, list[Pair]], new_tests: Sequence[str]) -> Iterator[str]:
    skipped = [name for name, each in pairs.items() if all(n.status == "skipped" for _, n in each)]
    if lost := [name for name in skipped if pairs[name][0][0].status == "ok"]:
        yield f"Skipped, though the base runs it: {', '.join(lost)}."
    if len(skipped) > len(lost):
        yield f"Skipped on both sides: {counted(len(skipped) - len(lost), 'test')}."
    for reason, names in grouped(new_tests, lambda name: pairs[name][0][0].reason).items():
        which = names[0] if len(names) == 1 else counted(len(names), "test")
        yield f"The base cannot run {which}: {reason}"


def _runs(every: Sequence[Samples], plan: Plan, request: Request) -> list[StoredRun]:
    header = new_header(replace(plan, cases=tuple(s.case for s in every)), request.context)
    trials = (
        [with_fields(t, case=i) for i, s in enumerate(every) for t in getattr(s, side) or ()]
        for side in ("base", "new")
    )
    return [StoredRun(Path(), header, tuple(each)) for each in trials]


def compare_work(
    base: sides.Side,
    new: sides.Side,
    request: Request,
    *,
    fine: bool,
    explain: bool = True,
    only: object = None,
) -> tuple[Judgement, list[StoredRun]]:
    """As `compare_sides`, for `--pytest` and `--command`."""
    work, study, progress = request.work, request.load(), request.context.progress
    assert work
    require_hardware(study.run)

    def site(side: sides.Side, error: type[BenchError]) -> Site:
        try:
            return site_of(replace(study, tree=side.plan.study.tree), work, progress)
        except BenchError as cause:
            raise error(
                f"In {side.name}: {side.plan.study.tree.as_the_users(str(cause))}"
            ) from cause

    sites = [site(base, BenchError), site(new, BenchError if new.is_working_tree else Untestable)]
    waiting_s = patience_s(study, request.max_s, shared=can_share_core(sites[1].case))
    with ExitStack() as stack:
        runner: Runner
        if work.kind == "command":
            runner = CommandRunner(sites, work, waiting_s)
        elif new.is_working_tree:
            runner = SuiteRunner(sites, sites[1], work, waiting_s)
        else:
            today = site(stack.enter_context(sides.working_tree(request)), BenchError)
            runner = SuiteRunner(sites, today, work, waiting_s)
        limits = replace(limits_of(study.limits, request, fine=fine), cases=len(runner.names))
        measure = _Measure(runner, sites[1].case, request)
        measure.fill(limits, explain=explain)
    if not (every := [samples for name in measure.pairs if (samples := measure.samples(name)).new]):
        raise BenchError(f"pytest {work.text} skips every benchmark that it selects.")
    judgement = judge(every, limits, (base.name, new.name), named_backends=True)
    earlier = limits_of(base.plan.study.limits, request, fine=fine)
    loosened = dict.fromkeys(loosenings(((s.case, s.case) for s in every), earlier, limits))
    judgement = judgement.noting(*_notes(measure.pairs, judgement.added))
    return replace(judgement, loosened=tuple(loosened), of_work=True), _runs(
        every, new.plan, request
    )

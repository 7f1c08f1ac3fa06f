"""Two backends measured live, taking turns."""

import random
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from bench.analysis.labels import labels
from bench.analysis.summary import grouped
from bench.core.errors import BenchError
from bench.gate import live, rows, rules
from bench.gate.estimates import PROCESSES
from bench.gate.judgement import STATUS, CaseKey, Judgement, Row, Untestable
from bench.gate.sides import Side, changes, sides_of, worker
from bench.running.local import require_hardware
from bench.running.machine import this_machine
from bench.running.plan import Plan, make_plan
from bench.running.progress import SILENT, Progress
from bench.running.runner import new_header
from bench.running.station import Station, reason_of
from bench.store import writer
from bench.store.privacy import portable
from bench.store.records import Case, Trial, Versions
from bench.store.run import Run
from bench.study.backend import parse_backend
from bench.study.study import Study


class _Contender:
    """One backend's processes, and what they have measured."""

    def __init__(self, plan: Plan, name: str, progress: Progress) -> None:
        self.plan, self._progress = plan, progress
        self._header = new_header(plan, name, "", this_machine(), 1)
        self._records: list[Versions | Trial] = []
        self._stations: list[Station] = []

    def launch(self, indices: Sequence[int], stack: ExitStack) -> None:
        plan, machine = self.plan, self._header.machine
        self._stations = [
            Station(plan.backends, machine, self._progress, timeout_s=plan.study.run.timeout)
            for _ in range(PROCESSES)
        ]
        for station in self._stations:
            stack.enter_context(station).launch(plan.cases[index] for index in indices)

    def wait(self, indices: Sequence[int], error: type[BenchError]) -> None:
        for station in self._stations:
            for index in indices:
                if (greeting := station.seat(self.plan.cases[index]).greeting)["status"] != "ok":
                    raise error(reason_of(greeting))
        self._records += [v for v in self._stations[0].versions if v not in self._records]

    def measure(self, index: int, pair: int) -> bool:
        """Each pair has a seed of its own, so that accuracy gains from every one."""
        case, seed = self.plan.cases[index], self.plan.study.run.seed + pair
        station = self._stations[pair % PROCESSES]
        self._records.append(
            trial := station.measure(index, case, seed, self.plan.split(case, seed))
        )
        return trial.status == "ok"

    def run(self) -> Run:
        seeds = sorted({record.seed for record in self._records if isinstance(record, Trial)})
        header = msgspec.structs.replace(self._header, seeds=tuple(seeds))
        return Run(Path(), header, tuple(self._records))

    def side(self, index: int) -> Side:
        return sides_of(self.run())[index]


def _plans(study: Study, a: str, b: str) -> list[Plan]:
    """A plan a side, with the cases that both can train at the same places."""
    try:
        parse_backend(b)
    except BenchError as error:
        raise Untestable(str(error)) from error
    plans = [make_plan(replace(study, run=replace(study.run, backend=(spec,)))) for spec in (a, b)]

    def work(case: Case) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(case, backend=""))

    old, new = ({work(case): case for case in plan.cases} for plan in plans)
    if not (shared := [key for key in new if key in old]):
        raise BenchError(
            f"{portable(a)} and {portable(b)} have no case in common. "
            "Choose a --model, --loop and --device that both support."
        )
    return [
        replace(plan, cases=tuple(cases[key] for key in shared))
        for plan, cases in zip(plans, (old, new), strict=True)
    ]


def _bout(
    base: _Contender, new: _Contender, index: int, cases: int, max_s: float, progress: Progress
) -> list[Row]:
    study, order, began = new.plan.study, random.Random(), time.monotonic()
    task = f"Measuring {labels(new.plan.cases)[index]}"

    def measure_pair(pair: int) -> bool:
        done = max(pair / rules.LOOKS[-1], (time.monotonic() - began) / max_s)
        progress.update(task, min(done, 0.99), f"pair {pair + 1}; it stops once decided")
        ended_well = [side.measure(index, pair) for side in order.sample([base, new], 2)]
        return all(ended_well)

    found = live.until_decided(
        measure_pair,
        lambda: live.judge(base.side(index), new.side(index), study.limits, cases),
        least=study.run.repeats,
        out_of_time=lambda: time.monotonic() - began > max_s,
    )
    progress.update(task, 1)
    return rows.with_budgets(found, new.side(index), study.limits)


def _keep(runs: Sequence[Run], folder: Path) -> Iterator[str]:
    for side, run in zip(("base", "new"), runs, strict=True):
        with writer.appending(path := writer.create(run.header, folder)) as append:
            for record in run.records:
                append(record)
        yield f"The {side} side's trials are in {portable(str(path))}."


def measure_live(
    study: Study,
    a: str,
    b: str,
    *,
    max_s: float,
    only: Collection[CaseKey] | None = None,
    results: Path | None = None,
    strict: bool = False,
    progress: Progress = SILENT,
) -> Judgement:
    """Judge backend `b` against `a`, measuring each case for at most about `max_s` seconds."""
    if not max_s > 0:
        raise BenchError("--max-seconds must be above 0.")
    require_hardware(study.run)
    base, new = (
        _Contender(plan, portable(spec), progress)
        for plan, spec in zip(_plans(study, a, b), (a, b), strict=True)
    )
    cases = new.plan.cases
    chosen = [
        index
        for index, side in enumerate(sides_of(new.run()))
        if only is None or rows.row(side, STATUS, "same").key in only
    ]
    found: dict[int, list[Row]] = {}
    # One kind of worker at a time, since each kind takes eight processes.
    for indices in grouped(chosen, lambda index: worker(cases[index])).values():
        with ExitStack() as stack:
            progress.update(task := f"Starting {PROCESSES} workers a side", 0)
            base.launch(indices, stack)
            new.launch(indices, stack)
            base.wait(indices, BenchError)
            new.wait(indices, Untestable)
            progress.update(task, 1)
            found |= {i: _bout(base, new, i, len(chosen), max_s, progress) for i in indices}
    # Apart from the runs beside it, so that no history takes an experiment for the real thing.
    kept = _keep([base.run(), new.run()], results / "ab") if results else ()
    return Judgement(
        base=portable(a),
        new=portable(b),
        rows=tuple(row for index in chosen for row in found[index]),
        changed=changes((base.side(index), new.side(index)) for index in chosen),
        notes=(*rows.idle_limits(study.limits, cases), *kept),
        strict=strict,
    )

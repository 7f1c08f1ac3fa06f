"""What has been measured of one case on both sides, what it shows, and what to measure next."""

import math
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import fmean, median

from bench.analysis.summary import result_of
from bench.core.labels import grouped
from bench.core.metrics import METRICS, Metric, Reader
from bench.core.records import Header, Record
from bench.core.trial import Trial
from bench.gate.judge import Standard, judge_case
from bench.gate.judgement import MetricVerdict
from bench.gate.pairs import can_share_core
from bench.gate.sides import Side
from bench.running.executor import Measurement
from bench.stats.intervals import Interval, paired
from bench.stats.verdict import verdict
from bench.store.encoding import as_stored
from bench.store.run import StoredRun

PROCESSES = 4  # a side, in each round

_LONG_S = 2.0  # a training beyond this is timed in part
_PART_S = 0.5
_REPRESENTATIVE = 0.015  # how far a part's ratio may lie from the whole's


@dataclass(frozen=True)
class Pair:
    process: int
    sides: Sequence[Measurement]  # the base's, then the new one's
    whole: bool

    @property
    def trials(self) -> list[Trial]:
        return [side.trial for side in self.sides]


class Evidence:
    """Threads that measure side by side add to it."""

    def __init__(
        self, headers: Sequence[Header], index: int, label: str, standard: Standard
    ) -> None:
        self._headers, self.index, self.label, self._standard = headers, index, label, standard
        self.shares_core = can_share_core(*(header.cases[index] for header in headers))
        self.pairs: list[Pair] = []
        self.spent_s = 0.0
        self._seeds, self._lock = count(headers[1].seeds[0]), threading.Lock()

    @property
    def wholes(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.whole]

    @property
    def broken(self) -> bool:
        return any(trial.status != "ok" for pair in self.pairs for trial in pair.trials)

    @property
    def is_long(self) -> bool:
        first = (trial for pair in self.wholes[:1] for trial in pair.trials)
        return any(trial.metrics.get("train_s", 0) > _LONG_S for trial in first)

    def sides(self) -> list[Side]:
        kept = [p for p in self.pairs if p.whole or any(t.status != "ok" for t in p.trials)]
        return [
            _side_of(header, self.index, self.label, [pair.sides[side] for pair in kept])
            for side, header in enumerate(self._headers)
        ]

    def _interval(self, cost: Reader, confidence: float) -> Interval:
        """Identical code differs between processes, so the process is the unit of the interval."""
        ratios = [
            (pair.process, after / before)
            for pair in self.pairs
            if (before := cost(pair.trials[0])) and (after := cost(pair.trials[1]))
        ]
        by_process = grouped(ratios, lambda item: item[0]).values()
        typical = [median(ratio for _, ratio in same) for same in by_process]
        return paired(typical, [1.0] * len(typical), confidence)

    def _estimate(self, base: Side, metric: Metric, confidence: float) -> tuple[Interval, None]:
        whole = self._interval(metric.cost, confidence)
        if metric.name != "train_s" or not self.shares_core:
            return whole, None
        # Waiting for its own threads, as Keras's `fit` does, varies with the load. More work is
        # still a loss, unless the whole time shows that less waiting makes up for it.
        work = self._interval(lambda trial: trial.metrics.get("train_cpu_s"), confidence)
        margin = self._standard.margin(base, self._headers[1].cases[self.index], metric)
        hidden = verdict(work, margin) == "worse" != verdict(whole, margin)
        return work if hidden and work.ratio <= whole.high else whole, None

    def rows(self) -> list[MetricVerdict]:
        base, new = self.sides()
        rows = judge_case(base, new, self._standard, partial(self._estimate, base), live=True)
        return [replace(row, samples=len(self.pairs)) for row in rows]

    def _owes_seeds(self) -> bool:
        """Budgets on errors are for the study's own seeds. Short trainings get those anyway."""
        case, seeds = self._headers[1].cases[self.index], self._headers[1].seeds
        limits = (limit for limit in self._standard.limits if limit.picks(case))
        budgets = (METRICS[name] for limit in limits for name in limit.max | limit.min)
        owed = not self.is_long or any(not metric.depends_on_machine for metric in budgets)
        return len(self.wholes) < (len(seeds) if owed else 2)

    @property
    def decided(self) -> bool:
        if self.broken:
            return True
        rows = [row for row in self.rows() if row.threshold]
        open_rows = [row for row in rows if row.verdict == "inconclusive"]
        if any(row.verdict == "worse" for row in rows):  # then only a suspect time is worth more
            open_rows = [
                r
                for r in open_rows
                if r.metric == "train_s" and r.cost.ratio > 1 + (r.threshold or 0)
            ]
        if self.is_long and len(self.wholes) >= PROCESSES:  # these would take more whole trainings
            open_rows = [
                r
                for r in open_rows
                if r.metric == "train_s" or not METRICS[r.metric].depends_on_machine
            ]
        return not self._owes_seeds() and not open_rows

    @property
    def cleared(self) -> bool:
        """Only this ends a round early, so that looking more often raises no more false alarms."""
        verdicts = (row.verdict for row in self.rows() if row.threshold)
        return not self._owes_seeds() and all(found == "same" for found in verdicts)

    def _part(self) -> list[int] | None:
        """Each side's epochs, if a part of a long training can stand for the rest."""
        if not self.is_long or self._owes_seeds():
            return None
        undecided = [
            METRICS[r.metric] for r in self.rows() if r.verdict == "inconclusive" and r.threshold
        ]
        wanted = len(self.wholes) < PROCESSES
        if any(m.name != "train_s" and (wanted or not m.depends_on_machine) for m in undecided):
            return None
        sides = list(zip(*(pair.trials for pair in self.wholes), strict=True))
        share = _PART_S / min(trials[0].metrics["train_s"] for trials in sides)
        epochs = [math.ceil(share * len(trials[0].epoch_s)) for trials in sides]
        if not all(
            0 < 2 * n <= len(t.epoch_s)
            for n, trials in zip(epochs, sides, strict=True)
            for t in trials
        ):
            return None
        base, new = (
            fmean(math.log(sum(trial.epoch_s[:n]) / trial.metrics["train_s"]) for trial in trials)
            for n, trials in zip(epochs, sides, strict=True)
        )
        return epochs if abs(new - base) < _REPRESENTATIVE else None

    def next_pair(self) -> tuple[int, list[int] | None]:
        """Its seed, and after how many epochs each side is to stop."""
        with self._lock:
            part = None if self.broken else self._part()
            return self._headers[1].seeds[0] if part else next(self._seeds), part


def run_of(header: Header, measured: Iterable[Measurement]) -> StoredRun:
    """As it would be stored. Of several workers' versions, the one that loaded most is kept."""
    found = sorted(measured, key=lambda one: one.trial.seed)
    versions = sorted(
        (m.versions for m in found if m.versions), key=lambda v: len(v.packages | v.sources)
    )
    records: list[Record] = [as_stored(v) for v in {v.place: v for v in versions}.values()]
    records += {m.trial.case: m.predictions for m in reversed(found) if m.predictions}.values()
    # A failure comes last, so that it replaces any other trial of its seed.
    records += [m.trial for m in found if m.trial.status == "ok"]
    records += [as_stored(m.trial) for m in found if m.trial.status != "ok"]
    return StoredRun(Path(), header, tuple(records))


def _side_of(header: Header, index: int, label: str, measured: Iterable[Measurement]) -> Side:
    run = run_of(header, measured)
    return Side(run, result_of(run, index, header.machine.name, run.trials), label, run.trials)

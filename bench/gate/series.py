"""The pairs of trainings of one case, and which pair to measure next."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from bench.gate.samples import Samples, problem_of
from bench.running.executor import Measurement
from bench.store.encoding import as_stored

PROCESSES = 4  # a side, in each round

_LONG_S = 2.0  # a training beyond this is timed in part
_PART_S = 0.5
_REPRESENTATIVE = 0.015  # how far a part's ratio may lie from the whole's

type OpenMetrics = Callable[[Samples, bool], set[str]]  # asked within a round, or after one


@dataclass(frozen=True)
class Pair:
    process: int
    sides: Sequence[Measurement]  # the base's, then the new one's
    whole: bool


class Series:
    """Threads that measure side by side add to it. `blank` names the case, and has no trials."""

    def __init__(self, index: int, blank: Samples, open_metrics: OpenMetrics) -> None:
        self.index, self.label, self.shares_core = index, blank.label, blank.shared_core
        self._blank, self._open_metrics = blank, open_metrics
        self.pairs: list[Pair] = []
        self.profiles: Sequence[Mapping[str, float]] = ()
        self.spent_s = 0.0
        self._n_begun, self._lock = 0, threading.Lock()

    def samples(self) -> Samples:
        pairs = list(self.pairs)
        base, new = (
            [t if (t := pair.sides[side].trial).status == "ok" else as_stored(t) for pair in pairs]
            for side in (0, 1)
        )
        processes = [pair.process for pair in pairs]
        return replace(self._blank, base=base, new=new, processes=processes, profiles=self.profiles)

    @property
    def wholes(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.whole]

    @property
    def n_processes(self) -> int:
        return len({pair.process for pair in self.pairs})

    @property
    def has_failed(self) -> bool:
        return bool(problem_of([side.trial for pair in self.pairs for side in pair.sides]))

    @property
    def owes_seeds(self) -> bool:
        """Each of the study's seeds is trained whole, so that the gate finds what `run` would."""
        return self._n_begun < len(self._blank.seeds)

    @property
    def _is_long(self) -> bool:
        first = (side.trial for pair in self.wholes[:1] for side in pair.sides)
        return any(trial.metrics.get("train_s", 0) > _LONG_S for trial in first)

    @property
    def is_cheap(self) -> bool:
        """Whether another pair in the same processes is worth its time."""
        return not self._is_long or bool(self._part())

    def wanted(self, *, mid_round: bool) -> set[str]:
        return self._open_metrics(self.samples(), mid_round)

    def _part(self) -> list[int] | None:
        """Each side's epochs, if a part of a long training can stand for the rest."""
        if self.owes_seeds or self.has_failed or len(self.wholes) < 2 or not self._is_long:
            return None
        if self.wanted(mid_round=False) - {"train_s"}:
            return None
        sides = [[pair.sides[side].trial for pair in self.wholes] for side in (0, 1)]
        share = _PART_S / min(trials[0].metrics["train_s"] for trials in sides)
        epochs = [math.ceil(share * len(trials[0].epoch_s)) for trials in sides]
        cut = list(zip(epochs, sides, strict=True))
        if not all(0 < 2 * n <= len(trial.epoch_s) for n, trials in cut for trial in trials):
            return None
        base, new = (
            fmean(math.log(sum(trial.epoch_s[:n]) / trial.metrics["train_s"]) for trial in trials)
            for n, trials in cut
        )
        return epochs if abs(new - base) < _REPRESENTATIVE else None

    def next_pair(self) -> tuple[int, list[int] | None]:
        """Its seed, and after how many epochs each side is to stop."""
        with self._lock:
            seed, part = self._blank.seeds[0] + self._n_begun, self._part()
            self._n_begun += 1
            return seed, part

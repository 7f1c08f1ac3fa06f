"""Where results arrive, from any thread: each is stored at once and shown as progress."""

import threading
from collections.abc import Callable, Iterable, Sequence

from bench.core.errors import BenchError
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.store.records import Predictions, Trial, Versions
from bench.store.run import Record

_TASK = "Training"


class Ledger:
    def __init__(
        self,
        plan: Plan,
        blocks: Sequence[Block],
        stored: Sequence[Record],
        append: Callable[[Record], None],
        progress: Progress,
    ) -> None:
        self._plan, self._append, self._progress = plan, append, progress
        self._versions = [record for record in stored if isinstance(record, Versions)]
        self._predicted = {record.case for record in stored if isinstance(record, Predictions)}
        efforts = [plan.effort(case) for block in blocks for _, case in block.cases]
        self._n_trials, self._effort = len(efforts), sum(efforts)
        self._n_done, self._effort_done = 0, 0.0
        self._lock = threading.RLock()
        self._open = True

    def close(self) -> None:
        """Ignore what follows, such as the failures of workers that are being ended."""
        with self._lock:
            self._open = False

    def note_versions(self, versions: Iterable[Versions]) -> None:
        """Refuses an environment that differs from what the run has used so far."""
        with self._lock:
            for new in versions:
                if not self._open or new in self._versions:
                    continue
                for old in self._versions:
                    place = (old.backend, old.device, old.requirements)
                    if place == (new.backend, new.device, new.requirements):
                        _require_same(old, new)
                self._versions.append(new)
                self._append(new)

    def note_epoch(self, index: int, epoch: int) -> None:
        case = self._plan.cases[index]
        share = min(epoch / case.network.epochs, 0.999) if case.network else 0
        with self._lock:
            done = (self._effort_done + share * self._plan.effort(case)) / self._effort
            what = f"{case.dataset} {case.model} {case.backend}"
            detail = f"trial {self._n_done + 1} of {self._n_trials} ({what})"
            if self._open:
                self._progress.update(_TASK, min(done, 0.999), detail)

    def note_trial(self, trial: Trial, predictions: Predictions | None) -> None:
        with self._lock:
            if not self._open:
                return
            if predictions and trial.case not in self._predicted:
                self._predicted.add(trial.case)
                self._append(predictions)
            self._append(trial)
            self._n_done += 1
            self._effort_done += self._plan.effort(self._plan.cases[trial.case])
            if self._n_done == self._n_trials:
                self._progress.update(_TASK, 1)


def _require_same(old: Versions, new: Versions) -> None:
    names = old.packages.keys() | new.packages.keys()
    if old.machine.name != new.machine.name:  # nodes build their own, and are never pooled for time
        names -= {"python", "numpy"}
    changes = [
        f"{name} was {old.packages.get(name)} and is now {new.packages.get(name)}"
        for name in sorted(names)
        if old.packages.get(name) != new.packages.get(name)
    ]
    if changes:
        raise BenchError(
            f"This run cannot go on, because {new.backend} has changed: {'; '.join(changes)}. "
            "Restore it, or start a new run."
        )

"""Where results arrive, from any thread: each is stored at once and shown as progress."""

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from bench.core.errors import BenchError
from bench.core.records import Header, Record, Versions
from bench.preparing.blame import wild_row
from bench.running.executor import Job, Measurement
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.store.encoding import as_stored
from bench.store.predictions import save_predictions
from bench.store.run import StoredRun

_TASK = "Training"


class Recorder:
    def __init__(
        self,
        plan: Plan,
        blocks: Sequence[Block],
        stored: StoredRun,
        append: Callable[[Record], None],
        progress: Progress,
    ) -> None:
        self._plan, self._append, self._progress = plan, append, progress
        self._versions = {(old.place, old.machine): old for old in stored.versions}
        self._path = stored.path
        self._seen: list[Versions] = []
        self._predicted = set(stored.predictions)
        efforts = [plan.effort(case) for block in blocks for _, case in block.cases]
        self._n_trials, self._effort = len(efforts), sum(efforts)
        self._n_done, self._effort_done = 0, 0.0
        self._lock = threading.RLock()
        self._open = True

    def close(self) -> None:
        """Ignore what follows, such as the failures of workers that are being ended."""
        with self._lock:
            self._open = False

    def note_versions(self, versions: Versions | None) -> None:
        """Refuses an environment that differs from what the run has used so far."""
        with self._lock:
            if not (self._open and versions) or versions in self._seen:
                return
            self._seen.append(versions)
            new = as_stored(versions)
            for old in self._versions.values():
                if old.place == new.place:
                    _require_same(old, new)
            if earlier := self._versions.get(key := (new.place, new.machine)):
                packages, sources = earlier.packages | new.packages, earlier.sources | new.sources
                new = replace(new, packages=packages, sources=sources)
            if new != earlier:
                self._versions[key] = new
                self._append(new)

    def note_progress(self, index: int, share: float) -> None:
        """`share` is of the trial that is under way."""
        case = self._plan.cases[index]
        with self._lock:
            done = (self._effort_done + share * self._plan.effort(case)) / self._effort
            what = f"{case.dataset} {case.model} {case.backend}"
            if case.tune:
                what += f", setting {round(share * case.tune) + 1} of {case.tune}"
            detail = f"trial {self._n_done + 1} of {self._n_trials} ({what})"
            if self._open:
                self._progress.update(_TASK, min(done, 0.999), detail)

    def note(self, job: Job, found: Measurement) -> None:
        with self._lock:
            if not self._open:
                return
            self.note_versions(found.versions)
            trial = found.trial
            if found.predictions:
                table, split = self._plan.tables[job.case.checksum], job.split
                rows = table.rows_as_read(split.test_rows)
                save_predictions(self._path, trial, rows, split.y_test, found.predicted)
                trial = replace(
                    trial, wild_row=wild_row(table, split.test_rows, found.predicted - split.y_test)
                )
                if trial.case not in self._predicted:
                    self._predicted.add(trial.case)
                    self._append(found.predictions)
            self._append(trial)
            self._n_done += 1
            self._effort_done += self._plan.effort(job.case)
            if self._n_done == self._n_trials:
                self._progress.update(_TASK, 1)


def _require_same(old: Versions, new: Versions) -> None:
    before, after = old.packages | old.sources, new.packages | new.sources
    names = before.keys() & after.keys()
    if old.machine.name != new.machine.name:  # nodes build their own, and are never pooled for time
        names &= {"adapter", *old.sources, *(n for n, v in before.items() if v == old.version)}
        names -= {"python"}
    changes = [
        f"{n} was {before[n]} and is now {after[n]}" for n in sorted(names) if before[n] != after[n]
    ]
    if changes:
        raise BenchError(
            f"This run cannot go on, because {new.backend} has changed: {'; '.join(changes)}. "
            "Restore it, or start a new run."
        )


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

"""One case of one run, and which case of another run it stands against."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.analysis.changes import exact, family, unversioned, what_changed
from bench.analysis.labels import labels
from bench.analysis.summary import Result, grouped, results_of
from bench.gate.estimates import Values
from bench.store.records import Case, Trial
from bench.store.run import Run

# The field of a trial that holds each metric, as a cost.
_FIELDS = {"predict_rows_per_s": "predict_s"}


@dataclass(frozen=True)
class Side:
    run: Run
    result: Result
    label: str

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def first(self) -> Trial | None:
        """A trial, good or bad, by which to look up the environment."""
        return next((t for t in self.run.trials if t.case == self.result.index), None)

    @property
    def kernel(self) -> tuple[str | None, ...]:
        """The packages that the calibration kernel's own speed depends on."""
        versions = self.run.versions_of(self.result.timed[0])
        return tuple(versions.packages.get(n) if versions else None for n in ("python", "numpy"))

    def values(self, name: str) -> Values | None:
        """Each trial's cost, in the order of the seeds, if every trial has one."""
        found = [getattr(trial, _FIELDS.get(name, name)) for trial in self.result.timed]
        return np.array(found, np.float64) if found and all(found) else None

    def figure(self, metric: str) -> float | None:
        value: float | None = getattr(self.result.row, metric)
        return value


def sides_of(run: Run) -> list[Side]:
    """One per case. Of a case spread over unlike machines: a failure, or else the largest part."""
    parts = grouped(results_of(run), lambda result: result.index).values()
    chosen = [min(results, key=lambda r: (r.ok, -len(r.timed))) for results in parts]
    return [Side(run, *pair) for pair in zip(chosen, labels(run.header.cases), strict=True)]


def changes(pairs: Iterable[tuple[Side, Side]]) -> tuple[str, ...]:
    """What differs between the sides, each thing once."""
    found: dict[str, None] = {}
    for base, new in pairs:
        if (before := base.first) and (after := new.first):
            found |= dict.fromkeys(what_changed(base.run, before, new.run, after))
    return tuple(found)


def worker(case: Case) -> Hashable:
    """Equal for the cases of a run that share a process."""
    return case.backend, case.loop, case.device, case.threads


def _keys() -> Iterator[Callable[[Case], Hashable]]:
    """Ever looser ways of being the same case."""

    def names(case: Case) -> tuple[str, ...]:
        return case.dataset, case.model, case.loop, case.device

    def swept(case: Case) -> Hashable:
        return case.threads, case.rows, case.width, case.network and case.network.batch_size

    yield exact
    yield unversioned
    yield lambda case: (names(case), case.backend, swept(case))
    yield lambda case: (names(case), family(case.backend), swept(case))
    yield lambda case: (names(case), case.backend)
    yield lambda case: (names(case), family(case.backend))


def match(old: Sequence[Case], new: Sequence[Case]) -> dict[int, int]:
    """Each new case's place among the old. A looser match is made only where it is the only one."""
    found: dict[int, int] = {}
    for key in _keys():
        before, after = list(map(key, old)), list(map(key, new))
        old_counts, new_counts = Counter(before), Counter(after)
        for index, value in enumerate(after):
            unique = old_counts[value] == new_counts[value] == 1
            if unique and index not in found and before.index(value) not in found.values():
                found[index] = before.index(value)
    return found

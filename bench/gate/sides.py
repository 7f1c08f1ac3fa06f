"""One case of one run."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.analysis.changes import what_changed
from bench.analysis.summary import Result, results_of
from bench.core.case import Case
from bench.core.labels import grouped, labels
from bench.core.metrics import METRICS, Metric
from bench.core.trial import Trial
from bench.store.run import StoredRun


@dataclass(frozen=True)
class Side:
    run: StoredRun
    result: Result
    label: str
    trials: tuple[Trial, ...]  # good and bad

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def problem(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.status != "ok"), None)

    def _measured(self, metric: Metric) -> tuple[Trial, ...]:
        return self.result.timed if metric.depends_on_machine else self.result.scored

    def costs(self, metric: Metric) -> dict[int, float]:
        """By seed. Empty unless every trial has one."""
        found = {trial.seed: metric.cost(trial) for trial in self._measured(metric)}
        known = {seed: cost for seed, cost in found.items() if cost is not None}
        return known if len(known) == len(found) else {}

    def figure(self, name: str) -> float | None:
        """As `show` prints it: over the study's own seeds, where a gate has measured more."""
        metric, seeds = METRICS[name], self.run.header.seeds
        return metric.average(trial for trial in self._measured(metric) if trial.seed in seeds)


def sides_of(run: StoredRun) -> list[Side]:
    """One per case. Of a case spread over unlike machines: a failure, or else the largest part."""
    parts = grouped(results_of(run), lambda result: result.index).values()
    chosen = [min(results, key=lambda r: (r.ok, -len(r.timed))) for results in parts]
    trials = grouped(run.trials, lambda trial: trial.case)
    return [
        Side(run, result, label, tuple(trials.get(result.index, ())))
        for result, label in zip(chosen, labels(run.header.cases), strict=True)
    ]


def changes(pairs: Iterable[tuple[Side, Side]]) -> tuple[str, ...]:
    """What differs between the sides, each thing once."""
    found: dict[str, None] = {}
    for base, new in pairs:
        if base.trials and new.trials:
            found |= dict.fromkeys(what_changed(base.run, base.trials[0], new.run, new.trials[0]))
    return tuple(found)

"""Each case over time, and the runs at which its level changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from bench.analysis.changes import identities, what_changed
from bench.core.case import Case
from bench.core.metrics import METRICS, TRACKED, Metric
from bench.core.trial import Trial
from bench.stats.steps import steps
from bench.store.run import StoredRun


class Point(msgspec.Struct, frozen=True, gc=False):
    """One run's value: the mean over seeds of an error, otherwise the median."""

    run: str  # its id
    created: str
    value: float


@dataclass(frozen=True, kw_only=True)
class ChangePoint:
    index: int  # of the first point at the new level
    run: str
    created: str
    before: float  # the medians of the stretches on either side
    after: float
    ratio: float
    changed: tuple[str, ...]  # since the run before, such as "jax 0.4.31 → 0.5.0"


@dataclass(frozen=True, kw_only=True)
class Timeline:
    case: Case  # as in its latest run; earlier ones may have had another version of the backend
    machine: str
    jobs: int
    metric: str  # one of `TRACKED`; lower is better
    points: tuple[Point, ...]  # oldest first
    changes: tuple[ChangePoint, ...]


type _Entry = tuple[StoredRun, list[Trial]]


def _timeline(entries: Sequence[_Entry], metric: Metric) -> Timeline | None:
    kept, points = [], []
    for run, trials in entries:
        if value := metric.average(trials):
            kept.append((run, trials))
            points.append(Point(run.header.id, run.header.created, value))
    if not points:
        return None
    series = np.array([point.value for point in points])
    assert metric.coarse
    found = steps(series, metric.coarse.fraction, metric.coarse.amount, metric.drift)
    levels = [float(np.median(stretch)) for stretch in np.split(series, found)]
    changes = tuple(
        ChangePoint(
            index=at,
            run=points[at].run,
            created=points[at].created,
            before=before,
            after=after,
            ratio=after / before,
            changed=what_changed(kept[at - 1][0], kept[at - 1][1][0], kept[at][0], kept[at][1][0]),
        )
        for at, before, after in zip(found, levels, levels[1:], strict=False)
    )
    run, trials = kept[-1]
    return Timeline(
        case=run.header.cases[trials[0].case],
        machine=trials[0].machine,
        jobs=run.header.jobs,
        metric=metric.name,
        points=tuple(points),
        changes=changes,
    )


def timelines(runs: Sequence[StoredRun]) -> tuple[Timeline, ...]:
    """One per case, machine and metric. Other data, settings or `jobs` make another timeline."""
    entries: dict[tuple[bytes, str, int], list[_Entry]] = defaultdict(list)
    known: dict[bytes, list[bytes]] = {}  # most runs repeat one study
    for run in sorted(runs, key=lambda run: run.header.created):
        cases = run.header.cases
        if (study := msgspec.json.encode(cases)) not in known:
            known[study] = identities(cases)
        groups: dict[tuple[int, str], list[Trial]] = defaultdict(list)
        for trial in run.trials:
            if trial.status == "ok":
                groups[trial.case, trial.machine].append(trial)
        for (case, machine), trials in sorted(groups.items()):
            entries[known[study][case], machine, run.header.jobs].append((run, trials))
    found = (_timeline(series, METRICS[name]) for series in entries.values() for name in TRACKED)
    return tuple(timeline for timeline in found if timeline)

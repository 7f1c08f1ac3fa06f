"""Each case over time, and the runs at which its level changed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from statistics import fmean, median

import msgspec
import numpy as np
from numpy.typing import NDArray

from bench.analysis.changes import identities, what_changed
from bench.core.errors import BenchError
from bench.store.folder import SUFFIX
from bench.store.records import Case, Trial
from bench.store.run import Run, read_run

# The smallest step that is a change point: a fraction of the level, and an amount.
METRICS = {
    "train_s": (0.10, 1e-3),
    "predict_latency_s": (0.25, 2e-5),
    "peak_rss_mb": (0.10, 20.0),
    "rmse": (0.02, 0.0),
}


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
    metric: str  # one of `METRICS`; lower is better
    points: tuple[Point, ...]  # oldest first
    changes: tuple[ChangePoint, ...]


def read_folder(results: Path) -> tuple[list[Run], list[str]]:
    """Every run in brief, oldest first, and a message for each file that cannot be read."""
    runs, problems = [], []
    for path in sorted(results.glob(f"*{SUFFIX}")):
        try:
            runs.append(read_run(path, brief=True))
        except BenchError as error:
            problems.append(str(error))
    return sorted(runs, key=lambda run: run.header.created), problems


def steps(values: NDArray[np.float64], fraction: float, amount: float) -> list[int]:
    """Where a series moves to a new level and stays there for three points, or to its end."""
    if len(values) < 4 or values.max() < values.min() * (1 + fraction):
        return []
    from ruptures import KernelCPD  # most of a second to import

    logs = np.log(values)
    # The median gap between neighbours is 0.95 standard deviations, whatever steps there are.
    noise = max(float(np.median(np.abs(np.diff(logs)))) / 0.95, fraction / 5)
    smooth = logs.copy()  # a lone slow run is the machine's doing
    smooth[1:-1] = np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0)
    penalty = 5 * noise**2 * math.log(len(values))
    edges = [0, *map(int, KernelCPD("linear", min_size=2).fit_predict(smooth, pen=penalty))]

    def size(at: int) -> float:
        """Of the step at an edge, as a multiple of the smallest that counts."""
        sides = values[edges[at - 1] : edges[at]], values[edges[at] : edges[at + 1]]
        lower, upper = sorted(map(np.sort, sides), key=lambda side: side[len(side) // 2])
        low, high = lower[len(lower) // 2], upper[(len(upper) - 1) // 2]
        multiple = float((high - low) / max(low * fraction, amount))
        # Two slow runs in a row are still a busy hour, unless they are the latest.
        brief = any(len(side) < 3 for side in sides[at == 1 : 1 if at == len(edges) - 2 else 2])
        return multiple / (1 + abs(multiple)) if brief else multiple

    while len(edges) > 2 and size(weakest := min(range(1, len(edges) - 1), key=size)) < 1:
        del edges[weakest]
    return edges[1:-1]


_Entry = tuple[Run, list[Trial]]


def _timeline(entries: Sequence[_Entry], metric: str) -> Timeline | None:
    read, average = attrgetter(metric), fmean if metric == "rmse" else median
    kept, points = [], []
    for entry in entries:
        run, trials = entry
        if values := list(filter(None, map(read, trials))):
            kept.append(entry)
            points.append(Point(run.header.id, run.header.created, average(values)))
    if not points:
        return None
    series = np.array([point.value for point in points])
    found = steps(series, *METRICS[metric])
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
        metric=metric,
        points=tuple(points),
        changes=changes,
    )


def timelines(runs: Sequence[Run]) -> tuple[Timeline, ...]:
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
    found = (_timeline(series, metric) for series in entries.values() for metric in METRICS)
    return tuple(timeline for timeline in found if timeline)

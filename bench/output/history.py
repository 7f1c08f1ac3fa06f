"""Timelines as a document: a sparkline a case, then the change points."""

from collections.abc import Sequence

import numpy as np

from bench.analysis.history import Timeline
from bench.core.case import SELECTORS
from bench.core.labels import counted, grouped, labels
from bench.core.metrics import METRICS
from bench.output.document import Document, Section
from bench.output.verdicts import amount, changed, ratio

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 20
_FLAT = 1.5  # a sparkline's height stands for at least this ratio, so that noise looks small


def _sparkline(timeline: Timeline) -> str:
    logs = np.log([point.value for point in timeline.points])
    parts = np.array([np.median(part) for part in np.array_split(logs, min(_WIDTH, len(logs)))])
    heights = (parts - parts.min()) / max(np.ptp(parts), np.log(_FLAT))
    return "".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights)


def _names(timelines: Sequence[Timeline]) -> list[str]:
    """Cases that differ only in their data or in a setting without a label are numbered."""
    names = labels([timeline.case for timeline in timelines])
    names = [n + f", {t.jobs} jobs" * (t.jobs > 1) for n, t in zip(names, timelines, strict=True)]
    seen: dict[str, list[object]] = {}
    for index, timeline in enumerate(timelines):
        variants = seen.setdefault(names[index], [])
        if timeline.case not in variants:
            variants.append(timeline.case)
        number = variants.index(timeline.case) + 1
        names[index] += f" (setup {number})" * (number > 1)
    return names


def _sections(machine: str, timelines: Sequence[Timeline], metric: str) -> tuple[Section, ...]:
    named = list(zip(_names(timelines), timelines, strict=True))
    runs = {point.run: point.created for t in timelines for point in t.points}
    overview = Section(
        title=f"{machine}: {counted(len(runs), 'run')}, "
        f"{min(runs.values())[:10]} to {max(runs.values())[:10]}",
        headers=("Case", "Runs", f"Trend of {METRICS[metric].label}", "First", "Latest"),
        rows=tuple(
            (
                name,
                f"{len(t.points):,}",
                _sparkline(t),
                *(amount(metric, t.points[end].value) for end in (0, -1)),
            )
            for name, t in named
            if t.metric == metric
        ),
        numeric=frozenset({"Runs", "First", "Latest"}),
    )
    found = sorted(
        ((c, name, t) for name, t in named for c in t.changes), key=lambda f: f[0].created
    )
    changes = (
        Section(
            title=f"Change at run {run}, {group[0][0].created[:10]}",
            headers=("Case", "Metric", "Before", "After", "Ratio"),
            rows=tuple(
                (
                    name,
                    METRICS[t.metric].label,
                    amount(t.metric, c.before),
                    amount(t.metric, c.after),
                    ratio(c.ratio),
                )
                for c, name, t in group
            ),
            numeric=frozenset({"Before", "After", "Ratio"}),
            notes=(
                f"Changed: {changed([*dict.fromkeys(w for c, _, _ in group for w in c.changed)])}.",
            ),
        )
        for run, group in grouped(found, lambda f: f[0].run).items()
    )
    return (overview, *changes) if found else (overview, Section(notes=("No change point.",)))


def history(timelines: Sequence[Timeline], metric: str = "train_s") -> Document:
    """`metric` is the one that is drawn. Change points are listed for all."""
    machines = grouped(timelines, lambda timeline: timeline.machine)
    sections = [s for machine, own in machines.items() for s in _sections(machine, own, metric)]
    rows = [
        {
            **{n: getattr(t.case, n) for n in SELECTORS},
            "case": name,
            "threads": t.case.threads,
            "machine": t.machine,
            "jobs": t.jobs,
            "metric": t.metric,
            "runs": len(t.points),
            "first": t.points[0].value,
            "latest": t.points[-1].value,
            "changes": t.changes,
            "values": {point.run: point.value for point in t.points},
        }
        for own in machines.values()
        for name, t in zip(_names(own), own, strict=True)
    ]
    created = {point.run: point.created for t in timelines for point in t.points}
    nothing = Section(notes=("There is no history yet. Start one with `python -m bench check`.",))
    return Document(sections=tuple(sections) or (nothing,), data={"created": created, "rows": rows})

"""Figures of time along a sweep and across runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.analysis.history import Timeline
from bench.analysis.sweeps import Crossover, Sweep
from bench.core.case import SWEPT
from bench.core.labels import describe, grouped, varying
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, Figure, Looks

_DASHES = ("-", "--", ":", "-.")


def throughput(sweep: Sweep, looks: Looks) -> Figure:
    def draw(axes: Axes) -> None:
        devices = dict.fromkeys(curve.first.row.device for curve in sweep.curves)
        dashes = dict(zip(devices, cycle(_DASHES)))
        entries, everything = {}, []
        for curve in sweep.curves:
            row, look = curve.first.row, looks[curve.first.row.backend]
            rates = [result.row.train_rows_per_s or 0 for result in curve.points.values()]
            everything += rates
            (entries[curve.name],) = axes.plot(
                list(curve.points),
                rates,
                c=look.color,
                marker=look.marker,
                ls=dashes[row.device],
            )
            for value, result in curve.points.items():
                seeds = [(result.row.train_s or 0) / time for time in result.times.values()]
                ends = [k * (result.row.train_rows_per_s or 0) for k in (min(seeds), max(seeds))]
                axes.plot([value, value], ends, color=look.color, lw=0.7)
        for crossover in sweep.crossovers:
            for point in _meeting(sweep, crossover):
                (entries["crossover"],) = axes.plot(*point, "o", ms=10, mfc="none", mec=INK)
        axes.set_xscale("log")
        canvas.spaced_ticks(axes, {x: min(f"{x:,}", canvas.tick(x), key=len) for x in sweep.values})
        axes.set_xlabel(f"{SWEPT[sweep.axis]}, log scale")
        canvas.logarithmic(axes.yaxis, "training rows/s", everything)
        canvas.legend(axes, entries)

    return Figure(
        title=f"{sweep.dataset}: throughput by {SWEPT[sweep.axis]}",
        caption=f"{sweep.subject}. Higher is better; whiskers span the seeds.",
        draw=draw,
    )


def _meeting(sweep: Sweep, crossover: Crossover) -> Iterator[tuple[float, float]]:
    """Where the two lines cross as drawn, straight between their points on logarithmic axes."""
    named = {curve.name: curve.points for curve in sweep.curves}
    a, b = named[crossover.before], named[crossover.after]
    shared = [x for x in sorted(a.keys() & b.keys()) if crossover.low <= x <= crossover.high]
    logs = np.log([(x, *(c[x].row.train_rows_per_s or 1 for c in (a, b))) for x in shared])
    for left, right in pairwise(logs):
        lead, lag = left[1] - left[2], right[2] - right[1]
        if lead >= 0 and lag > 0:
            x, y, _ = np.exp(left + (right - left) * lead / (lead + lag))
            yield x, y
            return


def history(timelines: Sequence[Timeline], this_run: str, looks: Looks) -> Iterator[Figure]:
    """One metric of one model on one machine, with a line per case."""
    names = ("backend", *varying(line.case for line in timelines))
    for placed in grouped(timelines, lambda line: line.case.device).values():
        # A backend's lines differ only in their dashes, so those left over get another figure.
        backends = grouped(placed, lambda line: line.case.backend).values()
        for start in range(0, max(map(len, backends)), len(_DASHES)):
            lines = [line for same in backends for line in same[start : start + len(_DASHES)]]
            figure = _history(lines, names, this_run, looks)
            part = f", part {start // len(_DASHES) + 1}" * (start > 0)
            yield replace(figure, title=figure.title + part)


def _history(
    timelines: Sequence[Timeline], names: Sequence[str], this_run: str, looks: Looks
) -> Figure:
    first = timelines[0]
    runs = sorted({(point.created, point.run) for line in timelines for point in line.points})
    place = {run: at for at, (_, run) in enumerate(runs)}
    held = [n for n in ("loop", *names[1:]) if len({getattr(t.case, n) for t in timelines}) == 1]
    names = [name for name in names if name not in held]

    def draw(axes: Axes) -> None:
        entries = {}
        for backend, lines in grouped(timelines, lambda line: line.case.backend).items():
            look = looks[backend]
            for line, dash in zip(lines, _DASHES, strict=False):
                (entries[describe(line.case, names)],) = axes.plot(
                    [place[point.run] for point in line.points],
                    [point.value for point in line.points],
                    color=look.color,
                    ls=dash,
                    marker=look.marker if len(runs) <= 30 else "",
                    ms=3.5,
                )
                for change in line.changes:
                    at, value = place[change.run], line.points[change.index].value
                    axes.plot(at, value, "o", ms=10, mfc="none", mec=INK)
        if any(line.changes for line in timelines):
            entries["change"] = Line2D([], [], marker="o", ms=9, mfc="none", mec=INK, ls="")
        entries["this run"] = axes.axvline(place[this_run], color=MUTED, lw=5, alpha=0.25, zorder=1)
        one_day = runs[0][0][:10] == runs[-1][0][:10]
        when = slice(11, 16) if one_day else slice(10)
        # A date is written once, at the first of its runs.
        firsts = {created[when]: place[run] for created, run in reversed(runs)}
        canvas.spaced_ticks(axes, {at: text for text, at in firsts.items()})
        day = f" on {runs[0][0][:10]} (UTC)" * one_day
        axes.set_xlabel(f"{len(runs):,} runs{day}, oldest first")
        values = [point.value for line in timelines for point in line.points]
        canvas.scaled(axes.yaxis, canvas.metric_title(first.metric), values)
        if axes.get_yscale() == "linear":
            axes.set_ylim(0, 1.1 * max(values))
        canvas.legend(axes, entries)

    shared = describe(first.case, dict.fromkeys(held))
    return Figure(
        title=f"{first.case.dataset}, {first.case.model}: history",
        caption=", ".join(
            filter(None, [canvas.metric_title(first.metric), shared, f"on {first.machine}."])
        ),
        draw=draw,
        height=2.3,
    )

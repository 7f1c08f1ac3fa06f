"""Figures of time: by backend, along a sweep and across runs."""

from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bench.analysis.history import Timeline
from bench.analysis.speed import ranked
from bench.analysis.summary import Result
from bench.analysis.sweeps import Crossover, Sweep
from bench.core.case import SWEPT
from bench.core.labels import describe, grouped, varying
from bench.core.metrics import METRICS
from bench.output import numbers
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, Figure, Looks, short

_DASHES = ("-", "--", ":", "-.")


def _axis_title(name: str) -> str:
    metric = METRICS[name]
    unit = "target's units" if metric.unit == "error" else metric.unit
    return f"{metric.label}{' time' * (name in ('train_s', 'setup_s'))} ({unit})"


def bars(title: str, groups: dict[str, list[Result]], field: str, looks: Looks) -> Figure:
    """A bar per backend, under a heading per group. Training times show each seed too."""
    height = sum(len(group) + 1.2 for group in groups.values())

    def draw(axes: Axes) -> None:
        y, names, ends = 0.0, {}, [0.0]
        for heading, group in groups.items():
            axes.text(
                0.01, y, short(heading, 52), va="center", transform=axes.get_yaxis_transform()
            )
            for result in ranked(group):
                y += 1
                row, value = result.row, getattr(result.row, field) or 0
                names[y] = short(row.backend, 16)
                axes.barh(y, value, height=0.7, color=looks[row.backend].color)
                seeds = (
                    [*METRICS[field].by_seed(result.timed).values()] if field != "setup_s" else []
                )
                if len(seeds) > 1:
                    axes.plot(seeds, [y] * len(seeds), "o", ms=3, mfc="white", mec=INK, mew=0.6)
                ends.append(max([value, *seeds]))
                text = numbers.duration(getattr(row, field))
                axes.text(1.01, y, text, va="center", transform=axes.get_yaxis_transform())
            y += 1.2
        axes.set_yticks(list(names), list(names.values()))
        axes.set(xlim=(0, 1.04 * max(ends) or 1), ylim=(y - 0.6, -0.6))
        axes.grid(axis="y", visible=False)
        canvas.linear(axes.xaxis, _axis_title(field))

    caption = {
        "train_s": "One training. The bar is the median, and each dot a seed.",
        "train_s_per_epoch": "One epoch, since trainings stop at different epochs. The bar is the "
        "median, and each dot a seed.",
        "setup_s": "Building, compiling and warming up: paid once, outside the training time.",
    }
    return Figure(title=title, caption=caption[field], draw=draw, height=0.25 + 0.235 * height)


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
                seeds = [(result.pace_s or 0) / time for time in result.paces.values()]
                ends = [k * (result.row.train_rows_per_s or 0) for k in (min(seeds), max(seeds))]
                axes.plot([value, value], ends, color=look.color, lw=0.7)
        for crossover in sweep.crossovers:
            for point in _meeting(sweep, crossover):
                (entries["crossover"],) = axes.plot(*point, "o", ms=10, mfc="none", mec=INK)
        axes.set_xscale("log")
        axes.set_xticks(sweep.values, [canvas.tick(value) for value in sweep.values])
        axes.xaxis.set_minor_locator(NullLocator())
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


def history(timelines: Sequence[Timeline], looks: Looks) -> Figure:
    """One metric of one model on one machine, with a line per case."""
    first = timelines[0]
    runs = sorted({(point.created, point.run) for line in timelines for point in line.points})
    place = {run: at for at, (_, run) in enumerate(runs)}
    names = ("backend", *varying(line.case for line in timelines))

    def draw(axes: Axes) -> None:
        entries = {}
        for backend, lines in grouped(timelines, lambda line: line.case.backend).items():
            look = looks[backend]
            for line, dash in zip(lines, cycle(_DASHES)):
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
        ticks = sorted({0, len(runs) // 2, len(runs) - 1})
        axes.set_xticks(ticks, [runs[at][0][:10] for at in ticks])
        axes.set_xlabel(f"{len(runs):,} runs, oldest first")
        values = [point.value for line in timelines for point in line.points]
        canvas.scaled(axes.yaxis, _axis_title(first.metric), values)
        if axes.get_yscale() == "linear":
            axes.set_ylim(0, 1.1 * max(values))
        canvas.legend(axes, entries)

    loop = describe(first.case, [] if "loop" in names else ["loop"])
    return Figure(
        title=f"{first.case.dataset}, {first.case.model}: history",
        caption=f"{_axis_title(first.metric)}, {loop + ', ' if loop else ''}on {first.machine}.",
        draw=draw,
        height=2.3,
    )

"""Figures of time: by backend, against error, along a sweep and across runs."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bench.analysis import numbers
from bench.analysis.history import Timeline
from bench.analysis.labels import describe, varying
from bench.analysis.speed import ranked
from bench.analysis.summary import Result, grouped
from bench.analysis.sweeps import AXES, Sweep
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, Figure, Looks, short

_DASHES = ("-", "--", ":", "-.")
UNITS = {
    "train_s": "training time (s)",
    "setup_s": "set-up time (s)",
    "predict_latency_s": "one-row latency (s)",
    "peak_rss_mb": "peak memory (MB)",
    "rmse": "RMSE (target's units)",
}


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
                seeds = list(result.times.values()) if field == "train_s" else []
                if len(seeds) > 1:
                    axes.plot(seeds, [y] * len(seeds), "o", ms=3, mfc="white", mec=INK, mew=0.6)
                ends.append(max([value, *seeds]))
                text = numbers.duration(getattr(row, field))
                axes.annotate(text, (ends[-1], y), (5, 0), textcoords="offset points", va="center")
            y += 1.2
        axes.set_yticks(list(names), list(names.values()))
        axes.set(xlim=(0, 1.22 * max(ends) or 1), ylim=(y - 0.6, -0.6))
        axes.grid(axis="y", visible=False)
        canvas.linear(axes.xaxis, UNITS[field])

    caption = {
        "train_s": "One training. The bar is the median, and each dot a seed.",
        "setup_s": "Building, tracing, compiling and warming up: paid once, and not in the training time.",
    }
    return Figure(title=title, caption=caption[field], draw=draw, height=0.25 + 0.235 * height)


def error_against_time(results: Sequence[Result], target: str, looks: Looks) -> Figure:
    def draw(axes: Axes) -> None:
        entries, points = {}, []
        for result in results:
            row, look = result.row, looks[result.row.backend]
            points.append((x := row.train_s or 0, y := row.rmse or 0))
            axes.plot(
                [x, x], [y - (row.rmse_sd or 0), y + (row.rmse_sd or 0)], c=look.color, lw=0.7
            )
            (entries[row.backend],) = axes.plot(x, y, look.marker, color=look.color)
        canvas.scaled(axes.xaxis, UNITS["train_s"], (x for x, _ in points))
        canvas.scaled(axes.yaxis, f"RMSE (units of {short(target)})", (y for _, y in points))
        axes.margins(x=0.12, y=0.1)
        _name_models(axes, results)
        canvas.legend(axes, entries)

    return Figure(
        title=f"{results[0].row.dataset}: error against training time",
        caption="Lower and further left is better. Whiskers: one standard deviation over seeds.",
        draw=draw,
    )


def _name_models(axes: Axes, results: Sequence[Result]) -> None:
    """Beside each model's outermost point, on the side that has room, clear of other names."""
    axes.autoscale_view()
    to_box = axes.transData + axes.transAxes.inverted()
    taken: list[tuple[float, float]] = []
    for model, same in grouped(results, lambda result: result.row.model).items():
        points = sorted((r.row.train_s or 0, r.row.rmse or 0) for r in same)
        leftward = to_box.transform(points[-1])[0] > 0.6
        point = points[0] if leftward else points[-1]
        x, y = to_box.transform(point) + ((-0.04 if leftward else 0.04), 0)
        while any(abs(x - u) < 0.3 and abs(y - v) < 0.07 for u, v in taken):
            y += 0.035
        taken.append((x, y))
        axes.annotate(
            short(model),
            point,
            (x, y),
            textcoords="axes fraction",
            ha="right" if leftward else "left",
            va="center",
            arrowprops={"arrowstyle": "-", "color": MUTED, "lw": 0.5, "shrinkA": 0, "shrinkB": 3},
        )


def throughput(sweep: Sweep, looks: Looks) -> Figure:
    def draw(axes: Axes) -> None:
        variants = dict.fromkeys((c.first.row.loop, c.first.row.device) for c in sweep.curves)
        dashes = dict(zip(variants, cycle(_DASHES)))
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
                ls=dashes[row.loop, row.device],
            )
        for low, high in {(c.low, c.high) for c in sweep.crossovers}:
            entries["crossover"] = axes.axvspan(low, high, color="#F0E442", alpha=0.2, lw=0)
        axes.set_xscale("log")
        axes.set_xticks(sweep.values, [canvas.tick(value) for value in sweep.values])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(f"{AXES[sweep.axis]}, log scale")
        canvas.scaled(axes.yaxis, "training rows/s", everything)
        canvas.legend(axes, entries)

    return Figure(
        title=f"{sweep.dataset}: throughput by {AXES[sweep.axis]}",
        caption=f"{sweep.subject}. Higher is better.",
        draw=draw,
    )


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
        canvas.scaled(axes.yaxis, UNITS[first.metric], values)
        if axes.get_yscale() == "linear":
            axes.set_ylim(0, 1.1 * max(values))
        canvas.legend(axes, entries)

    loop = describe(first.case, [] if "loop" in names else ["loop"])
    return Figure(
        title=f"{first.case.dataset}, {first.case.model}: history",
        caption=f"{UNITS[first.metric]}, {loop + ', ' if loop else ''}on {first.machine}.",
        draw=draw,
        height=2.3,
    )

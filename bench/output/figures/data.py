"""Figures of a dataset, drawn from its profile alone."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from bench.core.profile import SAMPLE_ROWS, Correlations, Histogram, Pairs, Period, Profile
from bench.output import numbers
from bench.output.figures import canvas
from bench.output.figures.canvas import FAINT, INK, MUTED, NEUTRAL, Figure
from bench.output.figures.names import distinct, short

_MOST_BARS = 12
_LONGEST_DAYS = {"week": 7, "month": 31, "quarter": 92}


def figures(profile: Profile) -> Iterator[Figure]:
    yield _target(profile)
    if any(column.missing for column in profile.columns):
        yield _missing(profile)
    sampled = ""
    if profile.n_rows > SAMPLE_ROWS:
        sampled = f" All figures here are of a sample: {SAMPLE_ROWS:,} of {profile.n_rows:,} rows."
    if profile.correlations:
        yield _heatmap(profile.dataset, profile.correlations, sampled)
    if profile.pairs:
        yield _pairs(profile.dataset, profile.pairs, sampled)
    for period in profile.periods:
        yield _period(profile, period)


def _target(profile: Profile) -> Figure:
    target = profile.target

    def draw(axes: Axes) -> None:
        axes.stairs(target.histogram.counts, target.histogram.edges, fill=True, color=NEUTRAL)
        axes.axvline(target.mean, color=INK, ls="--", lw=1)
        canvas.linear(axes.xaxis, target.name)
        canvas.linear(axes.yaxis, "rows", whole=True)

    title = f"{profile.dataset}: the target's distribution"
    return Figure(title=title, caption="The dashed line is the mean.", draw=draw)


def _missing(profile: Profile) -> Figure:
    gappy = sorted((c for c in profile.columns if c.missing), key=lambda column: -column.missing)
    shown = gappy[:_MOST_BARS]

    def draw(axes: Axes) -> None:
        bars = axes.barh(range(len(shown)), [c.missing for c in shown], color=NEUTRAL)
        axes.bar_label(bars, [f"{c.missing / profile.n_rows:.1%}" for c in shown], padding=3)
        axes.set_yticks(range(len(shown)), distinct([column.name for column in shown], 18))
        axes.set(xlim=(0, 1.2 * shown[0].missing), ylim=(max(len(shown), 4) - 0.4, -0.6))
        axes.grid(axis="y", visible=False)
        canvas.linear(axes.xaxis, "rows with no value", whole=True)

    caption = f"{len(gappy):,} of {len(profile.columns):,} columns have gaps."
    caption += f" These {len(shown)} have the most." if len(gappy) > len(shown) else ""
    return Figure(title=f"{profile.dataset}: missing values", caption=caption, draw=draw)


def _heatmap(dataset: str, correlations: Correlations, note: str) -> Figure:
    names = distinct(correlations.names, 18)
    matrix = np.array(correlations.matrix, dtype=float)

    def draw(axes: Axes) -> None:
        mesh = axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1, ec="white", lw=0.5)
        # A large matrix has room for figures only in the target's column.
        for (i, j), r in np.ndenumerate(matrix if len(names) <= 8 else matrix[:, :1]):
            if not np.isnan(r):
                text = f"{r:z.2f}".replace("0.", ".")
                color = "white" if abs(r) > 0.6 else INK
                axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", size=7, color=color)
        middles = np.arange(len(names)) + 0.5
        axes.set_xticks(middles, names, rotation=40, ha="right", rotation_mode="anchor", size=8)
        axes.set_yticks(middles, names, size=8)
        axes.set(ylim=(len(names), 0), frame_on=False)
        axes.grid(visible=False)
        axes.figure.colorbar(mesh, ax=axes, ticks=[-1, 0, 1], fraction=0.04, label="Pearson's r")

    caption = "The target, first, and the numeric columns most correlated with it." + note
    return Figure(title=f"{dataset}: correlations", caption=caption, draw=draw, height=3.0)


def _span(histogram: Histogram) -> str:
    """The least and greatest value, with as many figures as it takes to tell them apart."""
    edges, about = histogram.edges, ""
    low, high = histogram.span or (edges[0], edges[-1])
    if not histogram.span and all(edge % 1 == 0.5 for edge in edges):  # bins of whole numbers
        low, high, about = low + 0.5, high - 0.5, "about " * (edges[1] - edges[0] > 1)
    size = max(abs(low), abs(high))
    if size < 1e7 and low % 1 == high % 1 == 0:
        comma = "," * (size >= 1e4)  # a year has none
        return f"{low:z{comma}.0f} to {about}{high:z{comma}.0f}"
    digits = 3 + max(0, int(math.log10(size / (high - low)))) if high > low else 3
    return f"{numbers.figure(low, digits)} to {about}{numbers.figure(high, digits)}"


def _pairs(dataset: str, pairs: Pairs, note: str) -> Figure:
    count, side, names = len(pairs.names), 0.92, distinct(pairs.names, 18)

    # Tiles in one pair of axes, which draw ten times as fast as a grid of subplots.
    def draw(axes: Axes) -> None:
        for (i, j), grid in zip(combinations(range(count), 2), pairs.counts, strict=True):
            shade = np.log1p(np.array(grid, dtype=float).T)
            extent = (i, i + side, count - 1 - j, count - 1 - j + side)
            top = shade.max() or 1
            axes.imshow(
                shade,
                "Blues",
                vmin=0,
                vmax=top,
                extent=extent,
                origin="lower",
                interpolation="none",
            )
        for i, histogram in enumerate(pairs.histograms):
            floor, counts = count - 1 - i, np.array(histogram.counts)
            edges = np.linspace(i, i + side, len(counts) + 1)
            tops = floor + 0.52 * counts / (counts.max() or 1)
            axes.stairs(tops, edges, baseline=floor, fill=True, color=NEUTRAL)
            axes.plot([i, i + side], [floor, floor], color=FAINT, lw=0.8)
            label = f"{names[i]}\n{_span(histogram)}"
            axes.text(i, floor + 0.57, label, size=7, color=MUTED, va="bottom")
        axes.set(xlim=(0, count), ylim=(0, count), aspect="auto")
        axes.set_axis_off()

    return Figure(
        title=f"{dataset}: pairs of columns",
        caption="Each tile has the column named above it across, and the one named to its right "
        "upwards, over the ranges given. The stronger a cell's colour, the more rows it holds."
        + note,
        draw=draw,
        height=3.8,
    )


def _period(profile: Profile, period: Period) -> Figure:
    starts = np.array(period.starts, dtype="datetime64[D]").astype(int)

    def draw(axes: Axes) -> None:
        # The line breaks over periods without rows, of which nothing is known.
        gaps = 1 + np.flatnonzero(np.diff(starts) > _LONGEST_DAYS[period.unit])
        days, means = (np.insert(np.array(v, float), gaps, np.nan) for v in (starts, period.means))
        size = 4 if len(starts) <= 30 else 1.5
        axes.plot(days, means, color=NEUTRAL, marker="o" * (size > 2 or len(gaps) > 0), ms=size)
        digits = 10 if period.unit == "week" else 7
        dates = zip(starts.tolist(), period.starts, strict=True)
        canvas.spaced_ticks(axes, {day: date[:digits] for day, date in dates})
        axes.set_xlabel(f"{short(period.column)} (start of {period.unit})")
        canvas.linear(axes.yaxis, f"mean {short(profile.target.name)}")

    title = f"{profile.dataset}: the target by {period.unit}"
    return Figure(title=title, caption="", draw=draw, height=2.2)

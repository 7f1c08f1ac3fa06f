"""Figures of a dataset, drawn from its profile alone."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes

from bench.core.profile import Correlations, Histogram, Pairs, Period, Profile
from bench.output.figures import canvas
from bench.output.figures.canvas import FAINT, INK, MUTED, NEUTRAL, Figure, short

_MOST_BARS = 12


def figures(profile: Profile) -> Iterator[Figure]:
    yield _target(profile)
    if any(column.missing for column in profile.columns):
        yield _missing(profile)
    if profile.correlations:
        yield _heatmap(profile.dataset, profile.correlations)
    if profile.pairs:
        yield _pairs(profile.dataset, profile.pairs)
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
        axes.set_yticks(range(len(shown)), [short(column.name, 16) for column in shown])
        axes.set(xlim=(0, 1.2 * shown[0].missing), ylim=(max(len(shown), 4) - 0.4, -0.6))
        axes.grid(axis="y", visible=False)
        canvas.linear(axes.xaxis, "rows with no value", whole=True)

    caption = f"{len(gappy):,} of {len(profile.columns):,} columns have gaps."
    caption += f" These {len(shown)} have the most." * (len(gappy) > len(shown))
    return Figure(title=f"{profile.dataset}: missing values", caption=caption, draw=draw)


def _heatmap(dataset: str, correlations: Correlations) -> Figure:
    names = [short(name, 18) for name in correlations.names]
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

    caption = "The target, first, and the numeric columns most correlated with it."
    return Figure(title=f"{dataset}: correlations", caption=caption, draw=draw, height=3.0)


def _pairs(dataset: str, pairs: Pairs) -> Figure:
    count, side = len(pairs.names), 0.92

    def span(histogram: Histogram) -> str:
        low, high = (canvas.tick(float(f"{histogram.edges[i]:.3g}")) for i in (0, -1))
        return f"{low} to {high}"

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
            tops = floor + 0.6 * counts / (counts.max() or 1)
            axes.stairs(tops, edges, baseline=floor, fill=True, color=NEUTRAL)
            axes.plot([i, i + side], [floor, floor], color=FAINT, lw=0.8)
            label = f"{short(pairs.names[i], 18)}: {span(histogram)}"
            last = i == count - 1
            label = label.replace(": ", "\n") if i >= count - 2 else label
            axes.text(i, floor + 0.64, label, size=6.5 if last else 7.5, color=MUTED, va="bottom")
        axes.set(xlim=(0, count), ylim=(0, count), aspect="auto")
        axes.set_axis_off()

    return Figure(
        title=f"{dataset}: pairs of columns",
        caption="Each tile has the column named above it across, and the one named to its right "
        "upwards, over the ranges given. Darker cells hold more rows.",
        draw=draw,
        height=3.8,
    )


def _period(profile: Profile, period: Period) -> Figure:
    starts = np.array(period.starts, dtype="datetime64[D]").astype(int)

    def draw(axes: Axes) -> None:
        axes.plot(
            starts, period.means, color=NEUTRAL, marker="o" if len(starts) <= 30 else "", ms=4
        )
        ticks = sorted({round(i * (len(starts) - 1) / 3) for i in range(4)})
        digits = 10 if period.unit == "week" else 7
        axes.set_xticks(starts[ticks], [period.starts[at][:digits] for at in ticks])
        axes.set_xlabel(f"{short(period.column)} (start of {period.unit})")
        canvas.linear(axes.yaxis, f"mean {short(profile.target.name)}")

    title = f"{profile.dataset}: the target by {period.unit}"
    return Figure(title=title, caption="", draw=draw, height=2.2)

"""Figures of one model: its shape, its losses and its predictions."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from backends.models import Network
from bench.analysis.summary import Result
from bench.core.records import Predictions
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, NEUTRAL, Figure, Looks
from bench.output.figures.names import short
from bench.output.network import Architecture


def losses(rivals: Sequence[Result], subject: str, looks: Looks) -> Iterator[Figure]:
    """For backends that did the same work."""
    row, model = rivals[0].row, rivals[0].case.definition
    if not rivals[0].curve("losses"):
        return

    def draw(axes: Axes) -> None:
        entries: dict[str, Line2D] = {}
        everything, kinds = [], {}
        for turn, result in enumerate(rivals):
            look = looks[result.row.backend]
            for kind, dash, curve in (
                ("training", "-", result.curve("losses")),
                ("validation", "--", result.curve("validation_losses")),
            ):
                if not curve:
                    continue
                everything += curve
                (line,) = axes.plot(range(1, len(curve) + 1), curve, dash, c=look.color, lw=1.2)
                # Backends often coincide, so their markers take turns along the line.
                gap = max(1, len(curve) // (4 * len(rivals)))
                every = (turn * gap % len(curve), len(rivals) * gap)
                line.set(marker=look.marker, markersize=4, markevery=every, markerfacecolor="white")
                entries.setdefault(result.row.backend, line)
                kinds[kind] = Line2D([], [], color=MUTED, ls=dash, lw=1.2)
        canvas.linear(axes.xaxis, "epoch", whole=True)
        canvas.scaled(
            axes.yaxis, f"{model.loss} error" if isinstance(model, Network) else "loss", everything
        )
        canvas.legend(axes, {**entries, **kinds})

    scaling = {"standard": "the standardised target", "minmax": "the target scaled to 0–1"}
    target = scaling.get(rivals[0].case.scaling.target, "the target")
    yield Figure(
        title=f"{row.dataset}, {row.model}: loss per epoch",
        caption=f"{subject}. Loss on {target}; median over the seeds that trained that long.",
        draw=draw,
    )


def predictions(
    rivals: Sequence[tuple[Result, Predictions]], subject: str, target: str, looks: Looks
) -> Iterator[Figure]:
    if not rivals:
        return
    name = short(target)

    def draw(axes: Axes, residuals: bool) -> None:
        entries = {}
        for turn, (result, kept) in enumerate(rivals):
            look, true, guess = (
                looks[result.row.backend],
                np.array(kept.true),
                np.array(kept.predicted),
            )
            x, y = (guess, true - guess) if residuals else (true, guess)
            # As pixels, a thousand points weigh no more than a hundred.
            (dots,) = axes.plot(x, y, look.marker, c=look.color, mew=0, alpha=0.7, rasterized=True)
            # Each smaller than the one beneath, so that equal predictions all stay visible.
            size = 3 + 3.5 * (len(rivals) - 1 - turn) / len(rivals)
            dots.set_markersize(size * (0.6 if len(true) > 300 else 1))
            entries[result.row.backend] = Line2D([], [], c=look.color, marker=look.marker, ls="")
        if residuals:
            axes.axhline(0, color=INK, lw=0.8)
        else:
            span = [min(min(k.true) for _, k in rivals), max(max(k.true) for _, k in rivals)]
            axes.plot(span, span, color=INK, lw=0.8)
        canvas.linear(axes.xaxis, f"{'predicted' if residuals else 'true'} {name}")
        canvas.linear(axes.yaxis, f"{'true − predicted' if residuals else 'predicted'} {name}")
        canvas.legend(axes, entries)

    row, kept = rivals[0][0].row, rivals[0][1]
    yield Figure(
        title=f"{row.dataset}, {row.model}: predicted against true",
        caption=f"{subject}. {len(kept.true):,} test rows of one seed. "
        "The nearer a point is to the diagonal, the smaller its error.",
        draw=lambda axes: draw(axes, residuals=False),
    )
    yield Figure(
        title=f"{row.dataset}, {row.model}: residuals",
        caption=f"{subject}. Any pattern here is something that the model has missed.",
        draw=lambda axes: draw(axes, residuals=True),
    )


def diagram(architecture: Architecture) -> Figure:
    layers = architecture.layers
    sizes = [layers[0].inputs, *(layer.outputs for layer in layers)]
    kinds = ["inputs", *(layer.activation for layer in layers[:-1]), "output"]

    def draw(axes: Axes) -> None:
        dots = [min(size, 2 + int(math.log2(size))) for size in sizes]
        heights = [np.arange(count) - (count - 1) / 2 for count in dots]
        links = [  # one broken line, since an SVG spends a hundred bytes on each separate one
            point
            for x in range(len(layers))
            for a in heights[x]
            for b in heights[x + 1]
            for point in ((x, a), (x + 1, b), (np.nan, np.nan))
        ]
        axes.plot(*np.transpose(links), color="#c3c9d4", lw=0.35)
        for x, ys in enumerate(heights):
            face = NEUTRAL if 0 < x < len(layers) else "white"
            axes.plot([x] * len(ys), ys, "o", ms=7, mfc=face, mec=NEUTRAL)
        crowded = len(sizes) > 8
        names = [
            f"{n:,}{' ' if crowded else chr(10)}{k}" for n, k in zip(sizes, kinds, strict=True)
        ]
        axes.set_xticks(range(len(sizes)), names, rotation=90 * crowded)
        axes.set(yticks=[], frame_on=False)
        axes.grid(visible=False)

    return Figure(
        title=f"{architecture.dataset}, {architecture.name}: layers",
        caption="Fully connected. A wide layer is drawn with fewer units than it has.",
        draw=draw,
        height=2.2,
    )

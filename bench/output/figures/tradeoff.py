"""Figures of what a lower error costs in training time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import FillStyleType

from bench.analysis.accuracy import contenders, unbeaten
from bench.analysis.overall import Ranking
from bench.analysis.summary import MEAN, Result, varying
from bench.analysis.target import TARGET_MARGIN, progress
from bench.core.case import SWEPT
from bench.core.labels import listing
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, Figure, Looks
from bench.output.figures.names import short

_SHAPES = "osD^vP*X<>"
_FILLS: dict[str, FillStyleType] = {"stock": "none", "tuned": "full", "compiled": "left"}
_TIME = "training time (s)"
_RINGED = "Lower and further left is better, and nothing beats a ringed point on both."


def _frontier(
    axes: Axes, points: Sequence[tuple[float, float]], error: str, time: str = _TIME
) -> dict[str, Line2D]:
    """Rings the unbeaten points and sets the axes. Returns its entry in the legend."""
    times, errors = zip(*unbeaten(points), strict=True)
    axes.step(times, errors, where="post", color=MUTED, lw=0.7, ls=":", zorder=1)
    (rings,) = axes.plot(times, errors, "o", ms=12, mfc="none", mec=INK, mew=0.8)
    canvas.scaled(axes.xaxis, time, (x for x, _ in points))
    canvas.scaled(axes.yaxis, error, (y for _, y in points))
    axes.margins(0.1)
    return {"unbeaten": rings}


def error_against_time(results: Sequence[Result], target: str, looks: Looks) -> Figure:
    # `mean` is far off on both axes, and would press the others into a corner.
    results = [result for result in results if result.row.model != MEAN] or results
    differing = varying(results)
    loops = dict.fromkeys(result.row.loop for result in results if result.is_network)
    fills = {loop: _FILLS[loop] for loop in loops if len(loops) > 1}
    both_devices = len({result.row.device == "cpu" for result in results}) > 1

    searched = any(result.row.tuning_s for result in results)

    def draw(axes: Axes) -> None:
        shapes = dict(zip(dict.fromkeys(r.row.model for r in results), cycle(_SHAPES)))
        colors = {result.row.backend: looks[result.row.backend].color for result in results}
        points = [((r.row.train_s or 0) + (r.row.tuning_s or 0), r.row.rmse or 0) for r in results]
        defaults = []
        for result, (x, y) in zip(results, points, strict=True):
            row, spread = result.row, result.row.rmse_sd or 0
            color, shape = colors[row.backend], shapes[row.model]
            fill = fills.get(row.loop, "full") if result.is_network else "full"
            size = (5 if row.device == "cpu" else 8.5) if both_devices else 6
            axes.plot([x, x], [y - spread, y + spread], color=color, lw=0.7, zorder=1.5)
            axes.plot(x, y, shape, color="white", ms=size, zorder=1.7)  # hides the whisker
            axes.plot(x, y, shape, color=color, ms=size, fillstyle=fill)
            if row.default_train_s and row.default_rmse is not None:
                defaults.append((row.default_train_s, row.default_rmse))
                axes.plot(
                    [row.default_train_s, x], [row.default_rmse, y], color=color, lw=0.7, zorder=1.4
                )
                axes.plot(*defaults[-1], shape, color=color, ms=size, mfc="white")
        time = "total time (s)" if searched else _TIME
        rings = _frontier(axes, [*points, *defaults], f"RMSE (units of {short(target)})", time)
        if defaults:
            rings["default settings"] = Line2D([], [], marker="h", c=MUTED, mfc="white", ls="")
        models = {m: Line2D([], [], marker=s, c=INK, ls="") for m, s in shapes.items()}
        keys = {
            f"{loop} loop": Line2D([], [], marker="h", ms=7, fillstyle=fill, c=MUTED, ls="")
            for loop, fill in fills.items()
        }
        backends = {name: Patch(color=color) for name, color in colors.items()}
        canvas.legend(axes, {**models, **backends, **keys, **rings})

    codes = ["The shape is the model", "the colour the backend"]
    if fills:
        codes.append("the fill the loop")
    caption = f"{_RINGED} {listing(codes)}; whiskers are one standard deviation over seeds."
    caption += " A large point ran on a GPU." if both_devices else ""
    caption += f" Networks ran in the {listing(loops)} loop." if len(loops) == 1 else ""
    drawn = {"loop", "device"} if both_devices else {"loop"}
    if undrawn := [SWEPT.get(name, name) for name in differing if name not in drawn]:
        caption += f" Points that look alike differ in {listing(undrawn, 'or')}."
    if searched:
        caption += (
            " A line leads from default settings to the best found, whose time has the search's."
        )
    title = f"{results[0].row.dataset}: error against {'total' if searched else 'training'} time"
    return Figure(title=title, caption=caption, draw=draw)


def overall(ranking: Ranking, looks: Looks) -> Figure:
    def draw(axes: Axes) -> None:
        points = {e.model: (e.standing.train_s, e.standing.rmse_over_best) for e in ranking.rivals}
        entries = {}
        for model, point in points.items():
            (entries[model],) = axes.plot(*point, looks[model].marker, c=looks[model].color, ms=6)
        canvas.legend(axes, entries | _frontier(axes, [*points.values()], "RMSE over best"))

    return Figure(title="Overall: error against training time", caption=_RINGED, draw=draw)


def convergence(results: Sequence[Result], looks: Looks) -> Iterator[Figure]:
    """One seed, on which all models have the same validation rows and so the same target."""
    if not any(result.stops_early for result in results):
        return
    seed, rows = results[0].timed[0].seed, results[-1].row.rows
    same = [r for r in results if r.row.rows == rows and r.row.model != MEAN]
    curves = {
        model: curve
        for model, contender in contenders(same).items()
        for trial in contender.timed
        if trial.seed == seed and (curve := progress(trial))
    }
    if not curves:
        return
    trials = (trial for result in same for trial in result.timed if trial.seed == seed)
    target = (1 + TARGET_MARGIN) * min(error for trial in trials for _, error in progress(trial))

    def draw(axes: Axes) -> None:
        entries = {}
        for model, curve in curves.items():
            times, errors = zip(*curve, strict=True)
            (entries[model],) = axes.step(
                times,
                [*accumulate(errors, min)],
                where="post",
                color=looks[model].color,
                marker=looks[model].marker,
                markevery=[-1],
            )
        entries["target"] = axes.axhline(target, color=INK, lw=0.8, ls="--")
        points = [point for curve in curves.values() for point in curve]
        canvas.scaled(axes.xaxis, _TIME, (x for x, _ in points))
        canvas.scaled(axes.yaxis, "RMSE ÷ target's deviation", (y for _, y in points))
        canvas.legend(axes, entries)

    yield Figure(
        title=f"{results[0].row.dataset}: validation error during training",
        caption=f"The lowest so far, for seed {seed}, in each model's fastest backend.",
        draw=draw,
    )

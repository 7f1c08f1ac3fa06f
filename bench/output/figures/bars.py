"""Times as bars: a group for each subject, and in it each backend's loops together."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from bench.analysis.speed import sampled_stock
from bench.analysis.summary import Result
from bench.core.labels import counted, grouped
from bench.output import numbers
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, Figure, Looks
from bench.output.figures.names import distinct
from bench.output.glossary import LOOPS

type Groups = dict[str, list[Result]]  # by heading

_HEADING, _GAP = 1.3, 0.3  # in bars' heights
_SET_UP = "...."  # its hatching


@dataclass(frozen=True)
class _Bar:
    backend: str
    loop: str  # empty for a model that trains itself
    seconds: float | None
    seeds: tuple[float, ...] = ()
    estimated: bool = False
    setup_s: float = 0.0  # the part of `seconds` that is not training


def show_several_loops(groups: Groups) -> bool:
    return len({bar.loop for same in groups.values() for bar in _training_bars(same)}) > 1


def training(title: str, groups: Groups, looks: Looks) -> Figure:
    caption = "One training. The bar is the median, and each dot a seed."
    bars = {heading: _training_bars(same) for heading, same in groups.items()}
    return _figure(title, caption, "training time (s)", bars, looks)


def wait(title: str, groups: Groups, trainings: int, looks: Looks) -> Figure:
    def bar(result: Result) -> _Bar:
        row = result.row
        setup_s = result.wait_s(trainings, train_s=0.0) or 0.0
        return _Bar(row.backend, row.loop, row.total_s, setup_s=setup_s)

    caption = f"Set-up and training, for {counted(trainings, 'new model')}. Shorter is better."
    bars = {heading: [bar(result) for result in same] for heading, same in groups.items()}
    return _figure(title, caption, "wait (s)", bars, looks)


def _training_bars(results: Sequence[Result]) -> list[_Bar]:
    measured = {result.row.backend for result in results if result.row.loop == "stock"}
    estimates = (r for r in sampled_stock(results) if r.row.backend not in measured)
    return [
        _Bar(
            r.row.backend,
            r.row.loop if r.is_network else "",
            r.row.train_s,
            seeds=() if r.estimated else tuple(r.times.values()),
            estimated=r.estimated,
        )
        for r in (*results, *estimates)
    ]


def _by_backend(bars: Sequence[_Bar]) -> dict[str, list[_Bar]]:
    """Fastest first as usually written, which is in the first of the loops."""
    order = ["", *LOOPS]
    bars = sorted(bars, key=lambda bar: (order.index(bar.loop), bar.seconds or 0))
    return grouped(bars, lambda bar: bar.backend)


def _draw_bar(axes: Axes, y: float, bar: _Bar, color: str) -> None:
    face = "white" if bar.estimated else to_rgba(color, 0.4 if bar.loop == "stock" else 1)
    hatch = "/////" if bar.estimated else ""
    axes.barh(y, bar.seconds or 0, height=0.8, fc=face, ec=color, lw=0.6, hatch=hatch)
    if bar.setup_s:
        axes.barh(y, bar.setup_s, height=0.8, fc="white", ec=color, lw=0.6, hatch=_SET_UP)
    if len(bar.seeds) > 1:
        axes.plot(bar.seeds, [y] * len(bar.seeds), "o", ms=2.6, mfc="white", mec=INK, mew=0.6)
    beside = axes.get_yaxis_transform()
    time = numbers.estimate(bar.seconds) if bar.estimated else numbers.duration(bar.seconds)
    axes.text(1.23, y, time, ha="right", va="center", transform=beside)
    axes.text(1.26, y, bar.loop, va="center", color=MUTED, transform=beside)


def _figure(
    title: str, caption: str, label: str, groups: dict[str, list[_Bar]], looks: Looks
) -> Figure:
    laid = [_by_backend(same) for same in groups.values()]
    bars = [bar for backends in laid for same in backends.values() for bar in same]
    height = len(bars) + sum(_HEADING + _GAP * len(backends) for backends in laid)

    def draw(axes: Axes) -> None:
        axes.set_position((0.125, 0.11, 0.6, 0.77))  # leaves room for the times and the loops
        y, names = 0.0, {}
        for heading, backends in zip(distinct(list(groups), 44), laid, strict=True):
            axes.text(0.02, y, heading, va="center", transform=axes.get_yaxis_transform())
            for backend, same in backends.items():
                names[y + (1 + len(same)) / 2] = backend
                for bar in same:
                    y += 1
                    _draw_bar(axes, y, bar, looks[backend].color)
                y += _GAP
            y += _HEADING
        axes.set_yticks(list(names), distinct(list(names.values()), 16))
        longest = max(time for bar in bars for time in (bar.seconds or 0, *bar.seeds))
        axes.set(xlim=(0, 1.04 * longest or 1), ylim=(height - 0.8, -0.7))
        axes.grid(axis="y", visible=False)
        canvas.linear(axes.xaxis, label, most=4)
        if any(bar.estimated for bar in bars):
            key = Patch(fc="white", ec=MUTED, lw=0.6, hatch="/////")
            canvas.legend(axes, {"estimated from a few epochs": key})
        elif any(bar.setup_s for bar in bars):
            key = Patch(fc="white", ec=MUTED, lw=0.6, hatch=_SET_UP)
            canvas.legend(axes, {"set-up": key, "training": Patch(color=MUTED)})

    return Figure(title=title, caption=caption, draw=draw, height=0.25 + 0.205 * height)

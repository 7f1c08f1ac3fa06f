"""Times as bars: a group for each subject, and in it each backend's loops together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from bench.analysis.speed import sampled_stock
from bench.analysis.summary import Result
from bench.core.labels import grouped
from bench.core.metrics import METRICS
from bench.output import numbers
from bench.output.figures import canvas
from bench.output.figures.canvas import INK, MUTED, Figure, Looks
from bench.output.figures.names import distinct
from bench.output.glossary import LOOPS

type Groups = dict[str, list[Result]]  # by heading

_HEADING, _GAP = 1.3, 0.3  # in bars' heights


@dataclass(frozen=True)
class _Bar:
    backend: str
    loop: str  # empty for a model that trains itself
    seconds: float | None
    seeds: tuple[float, ...] = ()
    estimated: bool = False


def show_several_loops(groups: Groups) -> bool:
    return len({bar.loop for same in groups.values() for bar in _bars(same, "train_s")}) > 1


def training(title: str, groups: Groups, looks: Looks) -> Figure:
    # Bars share an axis, so one model that stops early puts them all per epoch.
    if all(result.pace_metric == "train_s" for same in groups.values() for result in same):
        field, caption = "train_s", "One training."
    else:
        field, caption = "train_s_per_epoch", "One epoch, since trainings stop at different epochs."
    caption += " The bar is the median, and each dot a seed."
    return _figure(title, caption, groups, field, looks)


def setup(title: str, groups: Groups, looks: Looks) -> Figure:
    caption = "Building, compiling and warming up: paid once, outside the training time."
    return _figure(title, caption, groups, "setup_s", looks)


def _bars(results: Sequence[Result], field: str) -> Iterator[_Bar]:
    for result in results:
        row = result.row
        seeds = () if field == "setup_s" else METRICS[field].by_seed(result.timed).values()
        yield _Bar(row.backend, row.loop * result.is_network, getattr(row, field), tuple(seeds))
    measured = {result.row.backend for result in results if result.row.loop == "stock"}
    for row in (estimate.row for estimate in sampled_stock(results)):
        if field != "setup_s" and row.backend not in measured:
            yield _Bar(row.backend, row.loop, getattr(row, field), estimated=True)


def _by_backend(results: Sequence[Result], field: str) -> dict[str, list[_Bar]]:
    """Fastest first as usually written, which is in the first of the loops."""
    order = ["", *LOOPS]
    bars = sorted(_bars(results, field), key=lambda bar: (order.index(bar.loop), bar.seconds or 0))
    return grouped(bars, lambda bar: bar.backend)


def _draw_bar(axes: Axes, y: float, bar: _Bar, color: str) -> None:
    face = "white" if bar.estimated else to_rgba(color, 0.4 if bar.loop == "stock" else 1)
    hatch = "/////" * bar.estimated
    axes.barh(y, bar.seconds or 0, height=0.8, fc=face, ec=color, lw=0.6, hatch=hatch)
    if len(bar.seeds) > 1:
        axes.plot(bar.seeds, [y] * len(bar.seeds), "o", ms=2.6, mfc="white", mec=INK, mew=0.6)
    beside = axes.get_yaxis_transform()
    time = numbers.estimate(bar.seconds) if bar.estimated else numbers.duration(bar.seconds)
    axes.text(1.23, y, time, ha="right", va="center", transform=beside)
    axes.text(1.26, y, bar.loop, va="center", color=MUTED, transform=beside)


def _figure(title: str, caption: str, groups: Groups, field: str, looks: Looks) -> Figure:
    laid = [_by_backend(results, field) for results in groups.values()]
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
        canvas.linear(axes.xaxis, canvas.metric_title(field), most=4)
        if any(bar.estimated for bar in bars):
            key = Patch(fc="white", ec=MUTED, lw=0.6, hatch="/////")
            canvas.legend(axes, {"estimated from a few epochs": key})

    return Figure(title=title, caption=caption, draw=draw, height=0.25 + 0.205 * height)

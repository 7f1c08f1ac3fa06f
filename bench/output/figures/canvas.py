"""What all figures share: their look, their colours and how they become files."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Sheet
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.core.metrics import METRICS
from bench.output.figures.names import distinct, short

INK, MUTED, FAINT, NEUTRAL = "#1c2330", "#5b6575", "#e4e7ec", "#64748b"

_DIGIT_POINTS = 5.8  # the width of a digit in the widest of the fonts below
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name such as $x_1$ is a name
    "svg.fonttype": "none",
    "svg.hashsalt": "bench",  # the same run gives the same file
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#aab1bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.02,  # fixed, which spares a costly search for a free place
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1.1,
    "legend.handlelength": 2.6,  # long enough to show a dash beside a marker
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.5,
    "lines.markersize": 5,
}


@dataclass(frozen=True, kw_only=True)
class Figure:
    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = 2.7  # inches

    def image(self, format: str) -> bytes:
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            # An SVG keeps its text as text, which the reader's own fonts can draw.
            if format == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            sheet = Sheet(figsize=(4.2, self.height))
            axes = sheet.add_subplot()
            axes.set_title(short(self.title, 56))
            self.draw(axes)
            file = io.BytesIO()
            vector = format == "svg"
            sheet.savefig(
                file,
                format=format,
                dpi=130 if vector else 300,
                bbox_inches="tight",
                pad_inches=0.05,
                metadata={"Date": None} if vector else None,
            )
        return file.getvalue()


@dataclass(frozen=True)
class Look:
    """A backend's colour, and a marker that tells it apart in black and white."""

    color: str
    marker: str


# Mostly Okabe and Ito's colours, then Paul Tol's: both sets were chosen for colour-blind readers.
_KNOWN = {
    "keras": Look("#D55E00", "o"),
    "keras-jax": Look("#785EF0", "P"),
    "keras-torch": Look("#00A8B5", "v"),
    "torch": Look("#0072B2", "s"),
    "mxnet": Look("#009E73", "^"),
    "jax": Look("#CC79A7", "D"),
    "sklearn": Look("#555555", "X"),
}
_SPARE = ("#332288", "#E69F00", "#56B4E9", "#882255", "#999933", "#117733", "#000000")

type Looks = dict[str, Look]


def looks(backends: Iterable[str]) -> Looks:
    spare = map(Look, cycle(_SPARE), cycle("vP<>*h"))
    return {name: _KNOWN.get(name) or next(spare) for name in dict.fromkeys(backends)}


def tick(value: float) -> str:
    for least, size, prefix in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if least <= abs(value) < 1e12:
            return f"{value / size:.7g}{prefix}"
    return f"{value:z,.6g}"


def metric_title(name: str) -> str:
    metric = METRICS[name]
    unit = "target's units" if metric.unit == "error" else metric.unit
    return f"{metric.label}{' time' if name == 'train_s' else ''} ({unit})"


def spaced_ticks(axes: Axes, labels: dict[float, str]) -> None:
    """Along the bottom, the first and as many more as have room. Call it after plotting."""
    axes.autoscale_view()
    points = 72 / axes.figure.dpi

    def reach(value: float) -> tuple[float, float]:
        middle = axes.transData.transform((value, 1))[0] * points
        half = (len(labels[value]) + 1.5) * _DIGIT_POINTS / 2
        return middle - half, middle + half

    first, *rest = sorted(labels)
    kept = [first]
    for value in rest:
        clear_of_last = value == rest[-1] or reach(value)[1] <= reach(rest[-1])[0]
        if clear_of_last and reach(kept[-1])[1] <= reach(value)[0]:
            kept.append(value)
    axes.set_xticks(kept, [labels[value] for value in kept])
    axes.xaxis.set_minor_locator(NullLocator())


def linear(axis: Axis, label: str, *, whole: bool = False, most: int = 5) -> None:
    axis.set_major_locator(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))
    axis.set_label_text(short(label, 50))


def scaled(axis: Axis, label: str, values: Iterable[float]) -> None:
    """Logarithmic where the values span more than a linear axis can show."""
    values = list(values)
    if not values or min(values) <= 0 or max(values) < 8 * min(values):
        linear(axis, label)
    else:
        logarithmic(axis, label, values)


def logarithmic(axis: Axis, label: str, values: Sequence[float]) -> None:
    across = axis is axis.axes.xaxis
    (axis.axes.set_xscale if across else axis.axes.set_yscale)("log")
    dense = max(values) < (40 if across else 200) * min(values)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if dense else (1,), numticks=8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))
    axis.set_label_text(f"{short(label, 50)}, log scale")


def legend(axes: Axes, entries: dict[str, Any]) -> None:
    """Below the plot, where it can hide no data."""
    # The space keeps matplotlib from hiding a name that starts with an underscore.
    names = [f" {name}" for name in distinct(list(entries), 30)]
    axes.legend(
        entries.values(),
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.42 / axes.bbox.height * axes.figure.dpi),
        borderaxespad=0,
        ncols=max(1, min(4, 52 // (max(map(len, names), default=0) + 6))),
    )

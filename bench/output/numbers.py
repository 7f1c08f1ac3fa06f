"""Numbers as people read them: three figures, and a unit that suits their size."""

import math

ABSENT = "–"
_VAST = 1000  # a larger ratio comes of dividing by next to nothing, and its digits say no more


def _decimals(value: float, digits: int) -> int:
    rounded = float(f"{value:.{digits}g}")  # 9.996 has become 10.0
    return max(0, digits - 1 - math.floor(math.log10(abs(rounded)))) if rounded else 0


def _plain(value: float) -> bool:
    return value == 0 or 1e-4 <= abs(value) < 1e7


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.{_decimals(value, digits)}f}" if _plain(value) else f"{value:.{digits - 1}e}"


def with_spread(value: float | None, spread: float | None) -> str:
    """Both to the same decimal place: "794 ± 45"."""
    if value is None or spread is None:
        return figure(value)
    if not _plain(value):
        return f"{figure(value)} ± {spread:.0e}"
    return f"{figure(value)} ± {spread:,.{_decimals(value, 3)}f}"


def duration(seconds: float | None, digits: int = 3) -> str:
    if seconds is None:
        return ABSENT
    if seconds < 100:  # longer times keep every whole second
        seconds = float(f"{seconds:.{digits}g}")
    units = ((1, "s", 1), (1e-4, "ms", 1e-3), (1e-6, "µs", 1e-6), (0, "ns", 1e-9))
    unit, size = next(((u, n) for least, u, n in units if seconds >= least and seconds), ("s", 1))
    return f"{figure(seconds / size, digits)} {unit}"


def estimate(seconds: float | None) -> str:
    """A duration that was not measured whole: "~3.2 s"."""
    return ABSENT if seconds is None else f"~{duration(seconds, 2)}"


def rate(value: float | None) -> str:
    if value is None:
        return ABSENT
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= 0.9995 * size:
            return figure(value / size) + prefix
    return figure(value)


def score(value: float | None) -> str:
    """An R², which has no lower limit."""
    return f"{value:z.3f}" if value is not None and value > -10 else figure(value)


def times(ratio: float | None) -> str:
    return ABSENT if ratio is None else f"{figure(ratio)}×"


def percent(share: float) -> str:
    return f"{share:.{1 if share < 0.0995 else 0}%}"


def roughly(ratio: float) -> str:
    """A ratio for a sentence: "1.08×", "7.2×", "34×"."""
    if ratio >= _VAST:
        return f"over {_VAST:,}×"
    return f"{figure(ratio, 3 if 1 <= ratio < 1.2 else 2)}×"


def gap(ratio: float) -> str:
    """A ratio of errors for a sentence: "12% higher", "40% lower", "3.5× as high"."""
    if ratio >= 2:
        return f"{roughly(ratio)} as high"
    if ratio <= 0.005:
        return "over 99% lower"
    return f"{percent(abs(ratio - 1))} {'higher' if ratio >= 1 else 'lower'}"


def gap_to(ratio: float) -> str:
    """Likewise, before what it is compared with: "12% higher than", "3.5× as high as"."""
    return f"{gap(ratio)} {'as' if ratio >= 2 else 'than'}"

"""What a run keeps of a dataset. Its size does not grow with the rows."""

from typing import Literal

from msgspec import Struct

# A stored warning is a leak if it holds one of these, so a new wording is added beside the old.
FLATTERS = "so every model will look better than it is."
FORETELLS = "If it is not known before the target is, leave it out with --drop."

SAMPLE_ROWS = 50_000  # the most behind correlations and pairs


class Histogram(Struct, frozen=True, kw_only=True):
    edges: tuple[float, ...]
    counts: tuple[int, ...]
    span: tuple[float, float] | None = None  # the least and greatest value; older runs lack it


class Target(Struct, frozen=True, kw_only=True):
    name: str
    mean: float
    std: float
    quantiles: tuple[float, float, float, float, float]  # 0, 25, 50, 75 and 100%
    histogram: Histogram


class ColumnProfile(Struct, frozen=True, kw_only=True):
    name: str
    kind: Literal["number", "category", "date", "ignored"]
    missing: int
    features: int  # how many inputs it becomes
    treatment: str  # in plain words; for an ignored column, the reason


class Correlations(Struct, frozen=True, kw_only=True):
    """Pearson's r among the target, first, and the numbers most correlated with it."""

    names: tuple[str, ...]
    matrix: tuple[tuple[float | None, ...], ...]


class Pairs(Struct, frozen=True, kw_only=True):
    """The target, first, and the few most relevant numbers, binned two by two.

    Counts, not rows, so that a shared run does not give away the user's records.
    """

    names: tuple[str, ...]
    histograms: tuple[Histogram, ...]
    # One grid for each pair of `itertools.combinations(names, 2)`, indexed [first][second].
    counts: tuple[tuple[tuple[int, ...], ...], ...]


class Period(Struct, frozen=True, kw_only=True):
    """The target's mean by week, month or quarter."""

    unit: Literal["week", "month", "quarter"]
    column: str
    starts: tuple[str, ...]  # ISO dates
    means: tuple[float, ...]


class Profile(Struct, frozen=True, kw_only=True, tag="profile"):
    dataset: str
    checksum: str  # as in `Case.checksum`
    n_rows: int  # with a usable target
    n_dropped: int
    n_features: int
    target: Target
    columns: tuple[ColumnProfile, ...]
    warnings: tuple[str, ...] = ()
    caveat: str = ""
    credit: str = ""
    correlations: Correlations | None = None
    pairs: Pairs | None = None
    periods: tuple[Period, ...] = ()

    @property
    def leaks(self) -> tuple[str, ...]:
        """The warnings that void a result. Each starts with a column's name in quotes."""
        return tuple(text for text in self.warnings if FLATTERS in text or FORETELLS in text)

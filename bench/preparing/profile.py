"""A table -> the summary that a run keeps of it."""

from itertools import combinations

import numpy as np
import pandas as pd

from bench.core import profile as stored
from bench.preparing import suspects
from bench.preparing.blame import wild_cells
from bench.preparing.features import Feature
from bench.preparing.table import Table
from bench.reading.column import DAY_S, Column, Floats, sample

_SUSPECT_ROWS = 5_000
_CORRELATED, _PAIRED = 11, 4  # columns beside the target
_TARGET_BINS, _PAIR_BINS = 30, 16
_MOST_PERIODS = 600


def profile(table: Table) -> stored.Profile:
    y = table.target.values
    low, first, median, third, high = np.quantile(y, [0, 0.25, 0.5, 0.75, 1]).tolist()
    rows = sample(table.n_rows, stored.SAMPLE_ROWS)
    target = table.target.take(rows)
    numbers = [f.column.take(rows) for f in table.features if f.column.kind == "number"]
    numbers.sort(key=lambda column: -abs(_pearson(column.values, target.values) or 0))
    return stored.Profile(
        dataset=table.name,
        checksum=table.checksum,
        n_rows=table.n_rows,
        n_dropped=table.n_dropped,
        n_features=table.n_features,
        target=stored.Target(
            name=table.target.name,
            mean=float(y.mean()),
            std=float(y.std(ddof=1)),
            quantiles=(low, first, median, third, high),
            histogram=_histogram(y, _edges(y, _TARGET_BINS)),
        ),
        columns=tuple(map(_column, table.columns)),
        warnings=(*table.warnings, *_suspicions(table)),
        caveat=table.dataset.caveat,
        credit=table.dataset.credit,
        correlations=_correlations([target, *numbers[:_CORRELATED]]) if numbers else None,
        pairs=_pairs([target, *numbers[:_PAIRED]]) if numbers else None,
        periods=_periods(table.time, y) if table.time and table.time.kind == "date" else (),
    )


def _suspicions(table: Table) -> list[str]:
    rows = sample(table.n_rows, _SUSPECT_ROWS)
    target = table.target.take(rows)
    columns = [feature.column.take(rows) for feature in table.features]
    leaks = suspects.leaks(target, columns)
    return [*suspects.sentinels([target, *columns]), *wild_cells(table), *leaks]


def _column(feature: Feature) -> stored.ColumnProfile:
    column = feature.column
    kind = column.kind if column.kind == "number" or column.kind == "category" else "date"
    return stored.ColumnProfile(
        name=column.name,
        kind="ignored" if feature.ignored else kind,
        missing=int(column.absent.sum()),
        features=0 if feature.ignored else feature.width,
        treatment=feature.ignored or feature.treatment,
    )


def _pearson(a: Floats, b: Floats) -> float | None:
    both = ~np.isnan(a + b)
    a, b = a[both], b[both]
    if len(a) < 3 or not np.ptp(a) or not np.ptp(b):
        return None
    a, b = (a - a.mean()) / np.ptp(a), (b - b.mean()) / np.ptp(b)
    return round(float(np.mean(a * b) / (a.std() * b.std())), 3)


def _correlations(columns: list[Column]) -> stored.Correlations:
    return stored.Correlations(
        names=tuple(column.name for column in columns),
        matrix=tuple(tuple(_pearson(a.values, b.values) for b in columns) for a in columns),
    )


def _edges(values: Floats, bins: int) -> Floats:
    values = values[~np.isnan(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    if np.array_equal(values, values.round()):
        # Each bin gets equally many whole numbers, or the histogram would look like a comb.
        step = np.ceil((high - low + 1) / bins)
        edges: Floats = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
        return edges
    return np.linspace(low, high if high > low else low + 1, bins + 1)


def _histogram(values: Floats, edges: Floats) -> stored.Histogram:
    known = values[~np.isnan(values)]
    return stored.Histogram(
        edges=tuple(edges.tolist()),
        counts=tuple(np.histogram(known, edges)[0].tolist()),
        span=(float(known.min()), float(known.max())) if len(known) else None,
    )


def _pairs(columns: list[Column]) -> stored.Pairs:
    binned = [(column.values, _edges(column.values, _PAIR_BINS)) for column in columns]
    grids = (
        np.histogram2d(a, b, bins=[a_edges, b_edges])[0].astype(int).tolist()
        for (a, a_edges), (b, b_edges) in combinations(binned, 2)
    )
    return stored.Pairs(
        names=tuple(column.name for column in columns),
        histograms=tuple(_histogram(values, edges) for values, edges in binned),
        counts=tuple(tuple(map(tuple, grid)) for grid in grids),
    )


def _periods(time: Column, y: Floats) -> tuple[stored.Period, ...]:
    days = pd.Series(y).groupby(time.values // DAY_S).agg(["sum", "count"])
    dates = pd.DatetimeIndex(days.index.to_numpy(np.int64).astype("datetime64[D]"))
    periods = []
    for unit in ("week", "month", "quarter"):
        totals = days.groupby(dates.to_period(unit[0].upper())).sum()
        if 2 <= len(totals) <= _MOST_PERIODS:
            starts = tuple(p.asfreq("D", "start").strftime("%Y-%m-%d") for p in totals.index)
            means = tuple(float(f"{mean:.6g}") for mean in totals["sum"] / totals["count"])
            periods.append(stored.Period(unit=unit, column=time.name, starts=starts, means=means))
    return tuple(periods)

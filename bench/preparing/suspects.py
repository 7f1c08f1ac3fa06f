"""Warnings about columns that give the target away, or hide gaps behind a number."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from bench.core.profile import FLATTERS, FORETELLS
from bench.reading.column import Column, Floats

_EXACT = 1e-4  # the share of the target's variance that a leak leaves unexplained
_MOST_TERMS = 8
_FEWEST_ROWS = 20
_SENTINELS = (-99, -200, -999, -999.9, -9999, -99999, 9999, 99999, 999999)


def leaks(target: Column, columns: Sequence[Column]) -> Iterator[str]:
    y = target.values
    if len(y) < _FEWEST_ROWS or not np.ptp(y):
        return
    alone = [column for column in columns if _determines(column, y)]
    for column in alone:
        yield _leak([column.name], "gives", target)
    rest = [c for c in columns if all(c is not other for other in alone)]
    numbers = [c for c in rest if c.kind == "number" and c.absent.mean() < 0.5]
    # A sum is linear as it stands, and a product or a ratio in logarithms.
    names = _terms({c.name: c.values for c in numbers}, y)
    if not names and y.min() > 0:
        logs = {c.name: np.log(c.values) for c in numbers if np.nanmin(c.values) > 0}
        names = _terms(logs, np.log(y))
    if names:
        yield _leak(names, "together give" if len(names) > 1 else "gives", target)
    for column in rest:
        if (cut := _threshold(column, y)) is not None:
            yield (
                f'"{column.name}" tells exactly whether "{target.name}" is above {cut:g}. '
                + FORETELLS
            )


def sentinels(columns: Sequence[Column]) -> Iterator[str]:
    """A round number that recurs far beyond all of a column's other values."""
    found: dict[float, list[str]] = {}
    for column in columns:
        values = column.values[~column.absent]
        if column.kind != "number" or not len(values):
            continue
        for end in {values.min(), values.max()}.intersection(_SENTINELS):
            others = values[values != end]
            if 0 < len(others) < len(values) - 1 and np.abs(others - end).min() > abs(end) / 2:
                found.setdefault(end, []).append(column.name)
    for value, names in found.items():
        more = f" and {len(names) - 1} more columns" if len(names) > 1 else ""
        yield (
            f'{value:g} recurs in "{names[0]}"{more}, far from every other value. '
            f"If it stands for no value, pass --missing={value:g}."
        )


def _leak(names: list[str], verb: str, target: Column) -> str:
    listed = " and ".join(f'"{name}"' for name in names)
    return (
        f'{listed} {verb} the target "{target.name}" away, {FLATTERS} '
        f'Unless that is meant, pass --drop "{",".join(names)}".'
    )


def _determines(column: Column, y: Floats) -> bool:
    """Whether the target rises or falls with a number, or is fixed by a level."""
    known = ~column.absent
    x, y = column.values[known], y[known]
    if len(x) < _FEWEST_ROWS or not np.ptp(y) or not np.ptp(x):
        return False
    if column.kind == "category":
        counts = np.bincount(x)
        means = np.bincount(x, y) / np.maximum(counts, 1)
        return bool(
            np.count_nonzero(counts) < len(x) / 3 and np.var(y - means[x]) < _EXACT * y.var()
        )
    # Importing SciPy takes half a second, so first see whether pairs of rows mostly agree.
    signs = np.sign(x - np.roll(x, len(x) // 2)) * np.sign(y - np.roll(y, len(y) // 2))
    if abs(signs.sum()) < 0.95 * np.abs(signs).sum():
        return False
    from scipy.stats import spearmanr

    return bool(1 - spearmanr(x, y).statistic ** 2 < _EXACT)


def _terms(columns: dict[str, Floats], y: Floats) -> list[str]:
    """The few columns of which the target is a linear function, if there are any."""
    complete = np.ones(len(y), dtype=bool)
    names = []
    for name in sorted(columns, key=lambda name: np.isnan(columns[name]).sum()):
        # Imputing would hide an exact relation, so rows with gaps go while enough remain.
        narrowed = complete & ~np.isnan(columns[name])
        if narrowed.sum() >= max(_FEWEST_ROWS, len(y) / 10):
            complete = narrowed
            names.append(name)
    if not names or not np.ptp(y[complete]):
        return []
    x, y = np.column_stack([columns[name][complete] for name in names]), y[complete]
    x, y = (x - x.mean(0)) / np.maximum(x.std(0), 1e-300), (y - y.mean()) / y.std()

    # Importing scikit-learn is slow, so first see whether all columns together fit some rows.
    if len(names) < len(y) / 2:
        step = max(1, len(y) // (200 + 4 * len(names)))
        a, b = x[::step], y[::step]
        weights = np.linalg.lstsq(a.T @ a, a.T @ b, rcond=None)[0]
        if np.sum((b - a @ weights) ** 2) >= _EXACT * len(y):
            return []
    from sklearn.linear_model import orthogonal_mp

    # The pursuit may pick columns that later ones make needless, so it gets spare steps.
    steps = min(4 * _MOST_TERMS, len(y) // 3, len(names))
    with warnings.catch_warnings(action="ignore"):  # that it ended early, on an exact fit
        path = orthogonal_mp(x, y, n_nonzero_coefs=steps, return_path=True)
    for weights in np.reshape(path, (len(names), -1)).T:
        if np.mean((y - x @ weights) ** 2) < _EXACT:
            needed = {name for name, w in zip(names, weights, strict=True) if w**2 > _EXACT}
            few = len(needed) <= min(_MOST_TERMS, len(y) // 5)
            return [name for name in columns if name in needed and few]
    return []


def _threshold(column: Column, y: Floats) -> float | None:
    """The value of the target at which a two-valued column switches."""
    known = ~column.absent
    x, y = column.values[known], y[known]
    if not len(x):
        return None
    low, high = y[x == x.min()], y[x == x.max()]
    if len(low) + len(high) != len(y) or min(len(low), len(high)) < _FEWEST_ROWS:
        return None
    low, high = sorted([low, high], key=np.mean)
    return float(low.max()) if low.max() < high.min() else None

"""Names the cell behind a wild value or a model's error. No sentence quotes a user's values."""

from collections.abc import Iterator

import numpy as np

from bench.preparing.outliers import spread_of
from bench.preparing.table import Table
from bench.reading.column import Column, Floats, Rows

_FEWEST_TEST_ROWS = 20  # among fewer, one row often makes most of the error by chance
_NAMED_COLUMNS = 3


def wild_row(table: Table, test_rows: Rows, residuals: Floats) -> str | None:
    """A sentence about the test row that makes most of the squared error, if one does."""
    sizes = np.abs(np.ravel(residuals), dtype=np.float64)
    if table.dataset.built_in or len(sizes) < _FEWEST_TEST_ROWS or not 0 < sizes.max() < np.inf:
        return None
    # An exact fit leaves only rounding errors, of which one may well be the largest by far.
    if np.sum((sizes / sizes.max()) ** 2) >= 2 or sizes.max() < 1e-6 * np.ptp(table.target.values):
        return None
    row = int(test_rows[sizes.argmax()])
    remoteness, name = max((_remoteness(values, row), c.name) for c, values in _measures(table))
    cause = f'its "{name}" is far from the other values'
    if remoteness < 2:
        cause = f'its "{table.target.name}" is far from what its other cells suggest'
    return f"One test row makes most of the error, {table.locate(row)}: {cause}. Check that row."


def wild_cells(table: Table) -> list[str]:
    """A warning for each of the first few columns that have wild values."""
    found = []
    for column, values in () if table.dataset.built_in else _measures(table):
        known = values[~np.isnan(values)]
        # What is tame beside a sample is tame beside all, and most columns stop here.
        some = spread_of(known[:: 1 + len(known) // 5000])
        if some.reach < np.inf and not some.wild(np.array([known.min(), known.max()])).any():
            continue
        if len(rows := np.flatnonzero(spread_of(known).wild(values))):
            cells = "a value" if len(rows) == 1 else f"{len(rows):,} values"
            found.append(
                f'"{column.name}" has {cells} far from all the others, '
                f"{'' if len(rows) == 1 else 'first '}in {table.locate(int(rows[0]))}. "
                "Correct a mistake, or read it as missing with --missing."
            )
    return found[:_NAMED_COLUMNS]


def _measures(table: Table) -> Iterator[tuple[Column, Floats]]:
    """The target and the numbers and dates, each on the scale that models see."""
    logs = [(table.target, table.dataset.log_target), *((f.column, f.log) for f in table.features)]
    for column, log in logs:
        if column.kind != "category" and not column.absent.all():
            yield column, column.values if log is None else np.log(log + column.values)


def _remoteness(values: Floats, row: int) -> float:
    """The row's distance from the median, over that of all but the farthest 5% of the rest."""
    distances = np.abs(values - np.nanmedian(values))
    others = np.delete(distances, row)
    usual = np.quantile(others[others > 0], 0.95) if (others > 0).any() else 1e-100
    return float(np.nan_to_num(distances[row] / usual))

"""A dataset's definition -> its usable rows, its target and its features."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bench.core.errors import BenchError
from bench.preparing import holdout
from bench.preparing.features import Feature
from bench.preparing.roles import Ignored, assign
from bench.reading.column import Column, Rows
from bench.reading.memory import check_fits
from bench.reading.sources import read_dataset
from bench.study.dataset import Dataset

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class Table:
    """The rows that have a target. Nothing here has been fitted."""

    name: str
    dataset: Dataset
    reading: str  # what the reader made of the file, in words
    target: Column
    columns: tuple[Feature | Ignored, ...]  # in the file's order, without the target
    time: Column | None
    test_rows: Rows | None  # None where each seed draws its own
    sizes: holdout.Sizes
    n_dropped: int
    warnings: tuple[str, ...]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(column for column in self.columns if isinstance(column, Feature))

    @property
    def n_rows(self) -> int:
        return len(self.target.values)

    @cached_property
    def n_features(self) -> int:
        return sum(feature.width for feature in self.features)

    @cached_property
    def checksum(self) -> str:
        """Equal for two tables only if every seed gives them the same arrays."""
        log = self.dataset.log_target
        recipe = [
            (self.sizes.train, self.sizes.validation, self.sizes.test),
            None if log is None else float(log),
            *(
                (
                    f.column.kind,
                    f.width,
                    f.levels,
                    f.calendar,
                    None if f.log is None else f.log + 0.0,
                )
                for f in self.features
            ),
        ]
        digest = hashlib.sha256(repr(recipe).encode())
        arrays = [self.target.values, *(feature.column.values for feature in self.features)]
        for array in arrays if self.test_rows is None else [*arrays, self.test_rows]:
            values = np.add(array, 0.0, dtype="<f8")  # adding 0 turns -0 into 0
            values[np.isnan(values)] = np.inf  # NaN has many bit patterns
            digest.update(values.data)
        return digest.hexdigest()[:16]


def load(name: str, dataset: Dataset, frame: "DataFrame | None" = None) -> Table:
    """Read a dataset, or `frame` in place of its file."""
    sheet, n_own_rows = read_dataset(name, dataset, frame)
    label = sheet.label
    roles = assign(sheet, dataset, n_own_rows)
    target, columns, time = roles.target, roles.columns, roles.time
    n_known = roles.n_known

    if dataset.rows is not None and dataset.rows != n_known:
        # Drawn after the columns are sized, so that a sweep over rows changes nothing else.
        drawn = _draw(label, dataset.rows, n_known)
        rows = np.concatenate([drawn, np.arange(n_known, len(target.values))])
        target, time, n_known = target.take(rows), time and time.take(rows), dataset.rows
        columns = tuple(column.take(rows) for column in columns)

    n_rows = len(target.values)
    test_rows = holdout.fixed_test_rows(label, dataset, n_rows, n_known, time)
    table = Table(
        name=name,
        dataset=dataset,
        reading=sheet.reading,
        target=target,
        columns=columns,
        time=time,
        test_rows=test_rows,
        sizes=holdout.sizes(label, dataset, n_rows, test_rows),
        n_dropped=roles.n_dropped,
        warnings=roles.warnings,
    )
    check_fits(label, n_rows, table.features, dataset.memory_limit_mb)
    return table


def _draw(label: str, wanted: int, available: int) -> Rows:
    if not holdout.FEWEST_ROWS <= wanted <= available:
        raise BenchError(
            f"Cannot draw {wanted:,} rows from {label}. "
            f"Ask for {holdout.FEWEST_ROWS} to {available:,}, which is all it has."
        )
    return np.sort(np.random.RandomState(0).permutation(available)[:wanted])

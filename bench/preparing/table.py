"""A dataset's definition -> its usable rows, its target and its features."""

import hashlib
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from pandas import DataFrame

from bench.core.errors import BenchError
from bench.preparing.holdout import Holdout, Sizes, holdout_of
from bench.preparing.roles import Roles, assign
from bench.preparing.target import FEWEST_ROWS
from bench.reading.column import Rows, canonical
from bench.reading.memory import check_fits, reporting_exhaustion
from bench.reading.names import printable
from bench.reading.sources import read_dataset
from bench.study.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Table(Roles):
    """A dataset's columns and how its rows are split. Nothing here has been fitted."""

    name: str
    dataset: Dataset
    reading: str  # what the reader made of the file, in words
    holdout: Holdout

    @cached_property
    def sizes(self) -> Sizes:
        """Those of seed 0. Where groups stay together, another seed's may differ."""
        return Sizes(*map(len, self.holdout.rows(0)))

    @cached_property
    def checksum(self) -> str:
        """Equal for two tables only if every seed gives them the same arrays."""
        log, holdout = self.dataset.log_target, self.holdout
        recipe = [astuple(holdout.sizes), None if log is None else float(log)]
        for f in self.features:
            offset = None if f.log is None else f.log + 0.0
            recipe.append((f.column.kind, f.width, f.levels, f.calendar, offset))
        digest = hashlib.sha256(repr(recipe).encode())
        arrays = [self.target.values, *(feature.column.values for feature in self.features)]
        orders = holdout.test_rows, holdout.groups, holdout.by_time
        for array in arrays + [order for order in orders if order is not None]:
            digest.update(canonical(array).data)
        return digest.hexdigest()[:16]


def load(
    name: str,
    dataset: Dataset,
    frame: DataFrame | None = None,
    test_frame: DataFrame | None = None,
    *,
    keep_columns: bool = False,
) -> Table:
    """Read a dataset, or frames in place of its files. `as_frames` needs `keep_columns`."""
    name = printable(name)
    with reporting_exhaustion(name):
        sheet = read_dataset(name, dataset, frame, test_frame)
        roles = assign(sheet, dataset, keep_columns=keep_columns)
        if dataset.rows is not None and dataset.rows != roles.n_known:
            # Drawn after the columns are sized, so that a sweep over rows changes nothing else.
            roles = roles.take(_draw(roles, dataset.rows, sheet.label))
        _check_encoded_size(roles, dataset, sheet.label)
        holdout = holdout_of(roles, dataset, sheet.label)
    return Table(**vars(roles), name=name, dataset=dataset, reading=sheet.reading, holdout=holdout)


def _draw(roles: Roles, wanted: int, label: str) -> Rows:
    if not FEWEST_ROWS <= wanted <= roles.n_known:
        raise BenchError(
            f"Cannot draw {wanted:,} rows from {label}. "
            f"Ask for {FEWEST_ROWS} to {roles.n_known:,}, which is all it has."
        )
    drawn = np.sort(np.random.RandomState(0).permutation(roles.n_known)[:wanted])
    return np.concatenate([drawn, np.arange(roles.n_known, roles.n_rows)])


def _check_encoded_size(roles: Roles, dataset: Dataset, label: str) -> None:
    widest = max(roles.features, key=lambda feature: feature.width)
    remedy = "Draw fewer with --rows, or --drop columns."
    if widest.column.kind == "category" and widest.width > 2:
        remedy = (
            f'The widest column is "{widest.column.name}", with {widest.width:,} inputs: '
            "--drop it, lower --max-levels, or draw fewer --rows."
        )
    what = f"{label}, encoded as {roles.n_rows:,} rows × {roles.n_features:,} inputs,"
    check_fits(what, 8 * roles.n_rows * roles.n_features, dataset.memory_limit_mb, remedy)

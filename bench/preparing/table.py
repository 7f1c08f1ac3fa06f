"""A dataset's definition -> its usable rows, its target and its features."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
from pandas import DataFrame

from bench.core.errors import BenchError
from bench.preparing.holdout import Holdout, Sizes, holdout_of
from bench.preparing.roles import Roles, assign
from bench.preparing.target import FEWEST_ROWS
from bench.reading.column import Rows, canonical
from bench.reading.memory import check_fits, reporting_exhaustion
from bench.reading.names import find_all, matches, printable
from bench.reading.sheet import Sheet, stack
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
        if holdout.folds:
            recipe.append((holdout.folds, *map(astuple, holdout.windows)))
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
    folds: int | None = None,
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
        holdout = holdout_of(roles, dataset, sheet.label, folds)
    return Table(**vars(roles), name=name, dataset=dataset, reading=sheet.reading, holdout=holdout)


def load_with_new_rows(
    known: Table, frames: Sequence[DataFrame | None], new: Sheet, *, validating: bool
) -> Table:
    """A table's rows to train on, and then `new` as its test rows, whose target is unknown."""
    dataset, name = known.dataset, known.name
    unused = tuple(f.column.name for f in known.columns if f.ignored and known.frame is None)
    grouping = (known.group.name,) if known.group else ()
    dataset = replace(
        dataset, drop=(*dataset.drop, *unused, *grouping), group=None, time_column=None
    )
    with reporting_exhaustion(name):
        sheet = read_dataset(name, dataset, *frames)
        target = matches(known.target.name, list(new.columns))
        given = replace(new, columns={k: v for k, v in new.columns.items() if k not in target})
        optional = [*find_all(dataset.drop, list(sheet.columns), sheet.label), known.target.name]
        sheet = stack(sheet, given, optional)
        roles = assign(sheet, dataset, keep_columns=known.frame is not None, n_new=new.n_rows)
    kinds = {each.column.name: each.column.kind for each in roles.features}
    for column in (each.column for each in known.features):
        if kinds.get(column.name) != column.kind:
            raise BenchError(
                f'Column "{column.name}" of {new.label} must hold a {column.kind}, '
                f"written as in {sheet.label}."
            )
    fitted = np.flatnonzero(np.isin(roles.sheet_rows, known.sheet_rows))
    roles = roles.take(np.concatenate([fitted, np.arange(roles.n_rows)[-new.n_rows :]]))
    order = known.holdout.by_time
    order = np.random.RandomState(0).permutation(len(fitted)) if order is None else order
    held = math.ceil(dataset.validation_size * len(fitted)) if validating else 0
    sizes = Sizes(len(fitted) - held, held, new.n_rows)
    holdout = Holdout(
        sizes, None, None, np.concatenate([order, np.arange(len(fitted), roles.n_rows)])
    )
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

"""The base's data: prepared by its own settings, with the test rows of the new side."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as with_fields

from bench.core.errors import BenchError
from bench.preparing.table import Table, load
from bench.running.plan import Plan
from bench.study.catalog import find_dataset, found_in
from bench.study.dataset import Dataset
from bench.study.study import Study

_TEST_ROWS = ("rows", "split", "split_seed", "test_size", "test_file", "group", "time_column")
_PREPARATION = ("missing", "drop", "categorical", "numeric", "max_levels", "validation_size")
_LOGARITHMS = ("log_features", "log_columns", "log_target")
_NO_DATA = ("own", "description", "credit", "caveat")


def _from(dataset: Dataset, *names: str) -> dict[str, Any]:
    return {name: getattr(dataset, name) for name in names}


def _on_same_rows(study: Study, name: str, dataset: Dataset, new: Table) -> Table:
    if replace(dataset, **_from(new.dataset, *_NO_DATA)) == new.dataset:
        return new
    frames = study.frames.get(name), study.test_frame
    table = load(
        name, dataset, *frames, keep_columns=new.frame is not None, folds=new.holdout.folds
    )
    if np.array_equal(table.target.values, new.target.values):
        # Which rows are copies of each other depends on the features.
        table = replace(table, holdout=replace(table.holdout, groups=new.holdout.groups))
        if np.array_equal(table.holdout.rows(0)[2], new.holdout.rows(0)[2]):
            return table
    raise BenchError("It has other rows.")


def _table(study: Study, name: str, rows: int | None, new: Table) -> tuple[Table, str | None]:
    """With what had to be taken from the new side, if anything."""
    own = found_in(study.tree, find_dataset(study, name))
    own = replace(own, rows=rows or own.rows)
    with suppress(BenchError, ValueError):
        split = replace(own, **_from(new.dataset, *_TEST_ROWS))
        return _on_same_rows(study, name, split, new), None if split == own else "split"
    with suppress(BenchError, ValueError):
        prepared = replace(new.dataset, **_from(own, *_PREPARATION, *_LOGARITHMS))
        return _on_same_rows(study, name, prepared, new), "rows"
    return new, "rows and preparation"


def on_rows_of(base: Plan, new: Plan, places: Mapping[int, int]) -> tuple[Plan, list[str]]:
    """The base's partner of each of the new cases, in their order, and notes for the reader."""
    tables: dict[tuple[object, ...], Table] = {}
    cases, notes = [], []
    for index, place in places.items():
        case, theirs = base.cases[place], new.tables[new.cases[index].checksum]
        if (key := (case.dataset, case.rows, theirs.checksum)) not in tables:
            tables[key], shared = _table(base.study, case.dataset, case.rows, theirs)
            if shared:
                notes.append(f"The base got the new side's {shared} for {theirs.name}.")
        cases.append(with_fields(case, checksum=tables[key].checksum))
    by_checksum = {table.checksum: table for table in tables.values()}
    return replace(base, cases=tuple(cases), tables=by_checksum), notes

"""Decides what each column of a sheet is for, and which rows can be used."""

from dataclasses import dataclass, replace

import numpy as np

from bench.data import unusable
from bench.data.column import Column, Mask, Rows
from bench.data.features import Feature, feature
from bench.data.holdout import FEWEST_ROWS
from bench.data.names import find, find_all
from bench.data.parsing import Parser, as_category
from bench.data.sheet import Sheet
from bench.errors import BenchError, suggest
from bench.study.dataset import Dataset

DROPPED = "dropped on request"


@dataclass(frozen=True)
class Ignored:
    name: str
    reason: str
    absent: Mask

    def take(self, rows: Rows | slice) -> "Ignored":
        return replace(self, absent=self.absent[rows])


@dataclass(frozen=True, kw_only=True)
class Roles:
    target: Column
    columns: tuple[Feature | Ignored, ...]
    time: Column | None
    n_known: int  # the rows that are not a test file's come first
    n_dropped: int
    warnings: tuple[str, ...]


def assign(sheet: Sheet, dataset: Dataset, n_own_rows: int) -> Roles:
    """Empties the sheet as it goes, so that a large table is not held twice."""
    label, names, n_rows = sheet.label, list(sheet.columns), sheet.n_rows
    target_name = _target_name(dataset, names, label)
    drop, categorical, numeric, logged = (
        find_all(listed, names, label)
        for listed in (dataset.drop, dataset.categorical, dataset.numeric, dataset.log_columns)
    )
    for other, flag in ((drop, "--drop"), (categorical, "--categorical")):
        if target_name in other:
            raise BenchError(f'"{target_name}" is the target, so take it out of {flag}.')
    if both := set(categorical) & set(numeric):
        raise BenchError(f'"{min(both)}" is in both --categorical and --numeric. Keep one.')

    parser = Parser(sheet, dataset)
    target = parser.target(target_name)
    usable = np.flatnonzero(~target.absent)
    rows = usable if len(usable) < n_rows else slice(None)
    target = target.take(rows)
    known = slice(int(np.searchsorted(usable, n_own_rows)))
    _check_target(target.take(known), label)
    _check_log(target, dataset.log_target, "log_target", label)
    time = None
    if dataset.time_column is not None:
        time = parser.time(find(dataset.time_column, names, label)).take(rows)

    columns: dict[str, Feature | Ignored] = {}
    read = [target]
    for name in (name for name in names if name != target_name):
        if name in drop:
            columns[name] = Ignored(name, DROPPED, parser.absent(name)[rows])
            continue
        declared = name in categorical or (name in sheet.categorical and name not in numeric)
        whole = parser.column(name, rows, numeric=name in numeric, category=declared)
        del sheet.columns[name]
        column = whole.take(rows)
        reason = unusable.why_uninformative(column.take(known))
        if reason is None and name not in (*categorical, *numeric):
            # Rows without a target count here: they fill the gaps in a row number.
            if len(names) - len(set(drop)) > 2 or column.kind == "category":
                reason = unusable.why_identifier(
                    whole.take(slice(n_own_rows)), first=name == names[0]
                )
            if reason is None and unusable.is_key(column):
                column = as_category(column)
        log = dataset.log_features if name in logged or not logged else None
        found = feature(column, known, max_levels=dataset.max_levels, log=log)
        if reason is None and column.kind == "category" and not found.levels:
            reason = "every level is rare"
        if reason is None and name in logged and column.kind != "number":
            raise BenchError(f'"{name}" of {label} is not a number: take it out of log_columns.')
        if reason is None:
            _check_log(column, found.log, "log_features", label)
            read.append(column)
        columns[name] = Ignored(name, reason, column.absent) if reason else found

    ignored = [c for c in columns.values() if isinstance(c, Ignored) and c.reason != DROPPED]
    left_out = _listed([f'"{column.name}" ({column.reason})' for column in ignored])
    if len(read) == 1:
        raise BenchError(
            f'{label} has no column to predict "{target_name}" from. '
            + (f"Left out: {left_out}; --numeric or --categorical keeps one." if ignored else "")
            + ("" if ignored else "It needs at least one more.")
        )
    dates = [column for column in read if column.kind == "date"]
    if time is None and dates and (len(dates) == 1 or dataset.split == "random"):
        time = dates[0]

    warnings = [*sheet.warnings, *(_strays(column) for column in read if column.n_strays)]
    if n_dropped := n_rows - len(usable):
        warnings.append(f'Left out {n_dropped:,} of {n_rows:,} rows for want of "{target_name}".')
    if ignored:
        warnings.append(f"Left out {left_out}.")
    return Roles(
        target=target,
        columns=tuple(columns.values()),
        time=time,
        n_known=known.stop,
        n_dropped=n_dropped,
        warnings=tuple(warnings),
    )


def _target_name(dataset: Dataset, names: list[str], label: str) -> str:
    if dataset.target is None:
        raise BenchError(
            f"Name the column of {label} to predict with --target. {suggest('', names)}"
        )
    name = find(dataset.target, names, label)
    if f"{name} (2)" in names:
        raise BenchError(f'{label} has two columns named "{name}". Rename one.')
    return name


def _check_target(target: Column, label: str) -> None:
    if (n_rows := len(target.values)) < FEWEST_ROWS:
        raise BenchError(
            f'{label} has too few rows: {n_rows} with a number in "{target.name}". '
            f"Training and testing need at least {FEWEST_ROWS}."
        )
    if unusable.why_uninformative(target):
        raise BenchError(
            f'The target "{target.name}" of {label} is constant: it is {target.values[0]:g} in '
            "every row, so there is nothing to predict. Choose another --target."
        )


def _check_log(column: Column, offset: float | None, key: str, label: str) -> None:
    if offset is not None and (least := np.nanmin(column.values)) + offset <= 0:
        raise BenchError(
            f'Cannot take log({offset:g} + x) of "{column.name}" in {label}: it goes down to '
            f"{least:g}. Set {key} above {0 - least:g}."
        )


def _strays(column: Column) -> str:
    words = ", ".join(f'"{word}"' for word in column.strays)
    cells = "1 cell that is" if column.n_strays == 1 else f"{column.n_strays:,} cells that are"
    return f'"{column.name}" has {cells} no {column.kind} ({words}), read as missing.'


def _listed(items: list[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")

"""Decides what each column of a sheet is for."""

from dataclasses import dataclass, replace

import numpy as np

from bench.core.errors import BenchError
from bench.preparing import unusable
from bench.preparing.features import Feature, feature
from bench.preparing.target import check_target, find_target, usable_rows
from bench.reading.column import Column, Mask, Rows
from bench.reading.names import find, find_all
from bench.reading.parsing import Parser
from bench.reading.sheet import Sheet
from bench.study.dataset import Dataset

_DROPPED = "dropped on request"
_NAMED = 8  # columns in one sentence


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
    target_name = find_target(dataset.target, names, label)
    dataset = _with_exact_names(dataset, target_name, names, label)
    parser = Parser(sheet, dataset)

    target = parser.number(target_name, remedy="Choose another --target")
    usable, notes = usable_rows(target)
    rows = usable if len(usable) < n_rows else slice(None)
    target = target.take(rows)
    known = slice(int(np.searchsorted(usable, n_own_rows)))
    check_target(target.take(known), label)
    _check_log(target, dataset.log_target, "log_target", label)
    time = None if dataset.time_column is None else parser.infer(dataset.time_column).take(rows)

    def role(name: str) -> Feature | Ignored:
        if name in dataset.drop:
            return Ignored(name, _DROPPED, parser.absent(name)[rows])
        if name in dataset.numeric or name in dataset.log_columns:
            whole = parser.number(name, rows, remedy="Take it out of --numeric and log_columns")
        elif name in dataset.categorical or name in sheet.categorical:
            whole = parser.category(name)
        else:
            whole = parser.infer(name, rows)
        column = whole.take(rows)
        reason = unusable.why_uninformative(column.take(known))
        # The only number of a table is its x, even if it counts 1, 2, 3.
        only = column.kind == "number" and len(names) - len(set(dataset.drop)) == 2
        if not (reason or only or name in (*dataset.categorical, *dataset.numeric)):
            # Rows without a target count here: they fill the gaps in a row number.
            reason = unusable.why_identifier(whole.take(slice(n_own_rows)), first=name == names[0])
            column = column.as_category() if not reason and unusable.is_key(column) else column
        if reason:
            return Ignored(name, reason, column.absent)
        log = dataset.log_features if name in (dataset.log_columns or [name]) else None
        found = feature(column, known, max_levels=dataset.max_levels, log=log)
        _check_log(column, found.log, "log_features", label)
        if column.kind == "category" and not found.levels:
            return Ignored(name, "every level is rare", column.absent)
        return found

    columns = []
    for name in names:
        if name != target_name:
            columns.append(role(name))
        sheet.release(name)

    used = [column.column for column in columns if isinstance(column, Feature)]
    left_out = _left_out([column for column in columns if isinstance(column, Ignored)])
    if not used:
        remedy = f"{left_out} --numeric or --categorical keeps one." if left_out else "Add one."
        raise BenchError(f'{label} has no column to predict "{target_name}" from. {remedy}')
    dates = [column for column in used if column.kind == "date"]
    if time is None and dates and (len(dates) == 1 or dataset.split == "random"):
        time = dates[0]
    strays = [_strays(column) for column in (target, *used) if column.n_strays]
    return Roles(
        target=target,
        columns=tuple(columns),
        time=time,
        n_known=known.stop,
        n_dropped=n_rows - len(usable),
        warnings=tuple(filter(None, (*sheet.warnings, *notes, *strays, left_out))),
    )


def _with_exact_names(dataset: Dataset, target: str, names: list[str], label: str) -> Dataset:
    drop, categorical, numeric, logged = (
        tuple(find_all(listed, names, label))
        for listed in (dataset.drop, dataset.categorical, dataset.numeric, dataset.log_columns)
    )
    for listed, flag in ((drop, "--drop"), (categorical, "--categorical"), (logged, "log_columns")):
        if target in listed:
            raise BenchError(f'"{target}" is the target, so take it out of {flag}.')
    if both := set(categorical) & {*numeric, *logged}:
        raise BenchError(f'"{min(both)}" cannot be a number as well: take it out of --categorical.')
    return replace(
        dataset,
        drop=drop,
        categorical=categorical,
        numeric=numeric,
        log_columns=logged,
        time_column=None
        if dataset.time_column is None
        else find(dataset.time_column, names, label),
    )


def _check_log(column: Column, offset: float | None, key: str, label: str) -> None:
    if offset is not None and (least := np.nanmin(column.values)) + offset <= 0:
        raise BenchError(
            f'Cannot take log({offset:g} + x) of "{column.name}" in {label}: it goes down to '
            f"{least:g}. Set {key} above {0 - least:g}."
        )


def _strays(column: Column) -> str:
    words = ", ".join(f'"{word}"' for word in column.strays)
    cells = "1 cell" if column.n_strays == 1 else f"{column.n_strays:,} cells"
    return f'"{column.name}" has other text in {cells} ({words}), read as missing.'


def _left_out(ignored: list[Ignored]) -> str:
    items = [f'"{c.name}" ({c.reason})' for c in ignored if c.reason != _DROPPED]
    more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    noun = "column" if len(items) == 1 else "columns"
    return f"Left out the {noun} {', '.join(items[:_NAMED])}{more}." if items else ""

"""Decides what each column of a sheet is for."""

from dataclasses import dataclass, replace

import numpy as np

from backends.frames import Frame
from bench.core.errors import BenchError
from bench.preparing import unusable
from bench.preparing.features import Feature, feature
from bench.preparing.frames import frame_column, frame_rows
from bench.preparing.target import check_target, find_target, usable_rows
from bench.reading.column import Column, Rows
from bench.reading.names import find, find_all
from bench.reading.parsing import Parser
from bench.reading.sheet import Origin, Sheet, locate
from bench.study.dataset import Dataset

_DROPPED = "dropped on request"
_GROUP = "groups the rows for the split"
_NAMED = 8  # columns in one sentence


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The rows that have a target, and what each column is for."""

    target: Column
    columns: tuple[Feature, ...]  # in the file's order, without the target
    time: Column | None
    group: Column | None
    frame: Frame | None  # the columns as read, if they were asked for
    origins: tuple[Origin, ...]
    sheet_rows: Rows  # each row's place among those of `origins`
    n_dropped: int
    warnings: tuple[str, ...]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(column for column in self.columns if not column.ignored)

    @property
    def n_features(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def n_rows(self) -> int:
        return len(self.sheet_rows)

    @property
    def n_known(self) -> int:
        """The number of rows before those of a test file."""
        return int(np.searchsorted(self.sheet_rows, len(self.origins[0].numbers)))

    def rows_as_read(self, rows: Rows) -> Rows:
        """Their places from 0 in their own file, which for test rows may be a test file."""
        places, n_own = self.sheet_rows[rows], len(self.origins[0].numbers)
        return np.where(places < n_own, places, places - n_own)

    def locate(self, row: int) -> str:
        return locate(self.origins, self.sheet_rows[row])

    def take(self, rows: Rows) -> Roles:
        return replace(
            self,
            target=self.target.take(rows),
            columns=tuple(column.take(rows) for column in self.columns),
            time=self.time and self.time.take(rows),
            group=self.group and self.group.take(rows),
            frame=self.frame and frame_rows(self.frame, rows),
            sheet_rows=self.sheet_rows[rows],
        )


def assign(sheet: Sheet, dataset: Dataset, *, keep_columns: bool, n_new: int = 0) -> Roles:
    """Empties the sheet as it goes, so that a large table is not held twice.

    The last `n_new` rows are to be predicted, and are kept though they have no target.
    """
    label, names, n_rows = sheet.label, list(sheet.columns), sheet.n_rows
    n_own_rows = len(sheet.origins[0].numbers)
    target_name = find_target(dataset.target, names, label)
    dataset = _with_exact_names(dataset, target_name, names, label)
    parser = Parser(sheet, dataset)

    target = parser.number(target_name, remedy="Choose another --target")
    usable, notes = usable_rows(target)
    usable = np.concatenate([usable, np.arange(n_rows - n_new, n_rows)])
    rows = usable if len(usable) < n_rows else slice(None)
    target = target.take(rows)
    known = slice(int(np.searchsorted(usable, n_own_rows)))
    check_target(target.take(known), label)
    _check_log(target, dataset.log_target, "log_target", label)
    time = None if dataset.time_column is None else parser.infer(dataset.time_column).take(rows)
    group = None if dataset.group is None else parser.groups(dataset.group).take(rows)
    as_read = []

    def role(name: str) -> Feature:
        if group and name == group.name:
            return Feature(group, ignored=_GROUP)
        if name in dataset.drop:
            return Feature(parser.unused(name).take(rows), ignored=_DROPPED)
        declared = False
        if name in dataset.numeric or name in dataset.log_columns:
            whole = parser.number(name, rows, remedy="Take it out of --numeric and log_columns")
        elif name in dataset.categorical or name in sheet.categorical:
            whole, declared = parser.category(name), True
        else:
            whole = parser.infer(name, rows)
        column = whole.take(rows)
        if keep_columns:
            cells = sheet.columns[name].take(usable)
            as_read.append(frame_column(column, cells, declared=declared))
        reason = unusable.why_uninformative(column.take(known))
        # A table's only feature is kept even if it counts 1, 2, 3 like a row number.
        only = column.kind == "number" and len({*names} - {*dataset.drop, dataset.group}) == 2
        if not (reason or only or name in (*dataset.categorical, *dataset.numeric)):
            # Rows without a target count here: they fill the gaps in a row number.
            reason = unusable.why_identifier(whole.take(slice(n_own_rows)), first=name == names[0])
            column = column.as_category() if not reason and unusable.is_key(column) else column
        if reason:
            return Feature(column, ignored=reason)
        log = dataset.log_features if name in (dataset.log_columns or [name]) else None
        found = feature(column, known, max_levels=dataset.max_levels, log=log)
        _check_log(column, found.log, "log_features", label)
        if column.kind == "category" and not found.levels:
            return Feature(column, ignored="every level is rare")
        return found

    columns = []
    for name in names:
        if name != target_name:
            columns.append(role(name))
        sheet.release(name)

    used = [column.column for column in columns if not column.ignored]
    left_out = _left_out([c for c in columns if c.ignored not in ("", _DROPPED, _GROUP)])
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
        group=group,
        frame=Frame(tuple(as_read)) if keep_columns else None,
        origins=sheet.origins,
        sheet_rows=usable,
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
    time, group = (
        None if name is None else find(name, names, label)
        for name in (dataset.time_column, dataset.group)
    )
    if group == target:
        raise BenchError(f'"{target}" is the target, so choose another column for --group.')
    if both := set(categorical) & {*numeric, *logged}:
        raise BenchError(f'"{min(both)}" cannot be a number as well: take it out of --categorical.')
    return replace(
        dataset,
        drop=drop,
        categorical=categorical,
        numeric=numeric,
        log_columns=logged,
        time_column=time,
        group=group,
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


def _left_out(columns: list[Feature]) -> str:
    items = [f'"{c.column.name}" ({c.ignored})' for c in columns]
    more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    noun = "column" if len(items) == 1 else "columns"
    return f"Left out the {noun} {', '.join(items[:_NAMED])}{more}." if items else ""

"""What a reader gives: named columns whose text has not been interpreted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.reading.column import Mask, Rows
from bench.reading.names import distinct, find, matches, printable

type Cells = Any  # a pyarrow array of numbers, timestamps or text; pyarrow ships no types


@dataclass(frozen=True)
class Origin:
    """Where rows stand in their file, counted from 1."""

    label: str  # for messages
    unit: Literal["line", "row"]
    numbers: Rows


@dataclass(frozen=True, kw_only=True)
class Sheet:
    origins: tuple[Origin, ...]  # a second one is the test file's
    columns: dict[str, Cells]
    reading: str = ""  # what the reader made of the file, in words
    separator: str | None = None  # of a text file
    decimal: str | None = None  # the mark in the columns that its reader made numbers
    categorical: frozenset[str] = frozenset()  # as the format itself declares
    warnings: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.origins[0].label

    @property
    def n_rows(self) -> int:
        return sum(len(origin.numbers) for origin in self.origins)

    def release(self, name: str) -> None:
        """Forget a column. Arrow would keep its memory from NumPy, which needs it next."""
        if self.columns.pop(name).nbytes > 1e6:
            pa.default_memory_pool().release_unused()


def locate(origins: Sequence[Origin], row: int) -> str:
    """A row of a sheet in words, as in "line 79 of sales.csv"."""
    origin, *later = origins
    if row >= len(origin.numbers):
        return locate(later, row - len(origin.numbers))
    return f"{origin.unit} {origin.numbers[row]:,} of {origin.label}"


def from_columns(label: str, named: Sequence[tuple[str, Cells]]) -> Sheet:
    """Arrow columns of any type. A dictionary declares a category."""
    columns = dict(zip(distinct(name for name, _ in named), (c for _, c in named), strict=True))
    return Sheet(
        origins=(Origin(label, "row", 1 + np.arange(len(named[0][1]) if named else 0)),),
        columns={name: _from_arrow(cells) for name, cells in columns.items()},
        categorical=frozenset(n for n, c in columns.items() if pa.types.is_dictionary(c.type)),
    )


def is_number(cells: Cells) -> bool:
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def matching(cells: Cells, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False), dtype=bool)


def _as_text(values: Sequence[object]) -> Cells:
    """Cells of mixed types, with numbers written so that no decimal mark can change them."""

    def written(value: object) -> str:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            return str(int(number)) if number.is_integer() else f"{number:.16e}"
        return printable(str(value))

    return pa.array([None if value is None else written(value) for value in values], pa.string())


def from_values(values: Sequence[object]) -> Cells:
    if all(value is None or type(value) in (int, float) for value in values):
        return pa.array([None if v is None else float(str(v)) for v in values], pa.float64())
    return _as_text(values)


def _from_arrow(cells: Cells) -> Cells:
    """Any Arrow type as one of the three that a sheet holds."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _from_arrow(cells.cast(kind.value_type))
    if is_number(cells):
        return cells
    if pa.types.is_timestamp(kind):
        return pc.local_timestamp(cells) if kind.tz else cells
    if pa.types.is_date(kind):
        return cells.cast(pa.timestamp("s"))
    if pa.types.is_duration(kind):
        return from_values([None if v is None else v.total_seconds() for v in cells.to_pylist()])
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # the direct cast can be a digit off
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # lists, structs, bytes
        return from_values(cells.to_pylist())


def stack(first: Sheet, second: Sheet, optional: Collection[str]) -> Sheet:
    """A test file's rows below the others, so that one reading of a column serves both."""
    names, columns = list(second.columns), {}
    for name, upper in first.columns.items():
        if name in optional and not matches(name, names):
            parts = [upper, pa.nulls(second.n_rows, upper.type)]
        else:
            parts = [upper, second.columns[find(name, names, second.label)]]
        if parts[0].type != parts[1].type and all(map(is_number, parts)):
            parts = [part.cast(pa.float64(), safe=False) for part in parts]
        elif parts[0].type != parts[1].type:
            parts = [p if is_text(p) else _as_text(p.to_pylist()) for p in parts]
        columns[name] = pa.chunked_array([c for p in parts for c in getattr(p, "chunks", [p])])
    return replace(
        first,
        origins=first.origins + second.origins,
        columns=columns,
        separator=";" if second.separator == ";" else first.separator,
        warnings=first.warnings + second.warnings,
    )

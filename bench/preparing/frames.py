"""Columns as they were read, for models that do their own preparation."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backends.frames import Frame, FrameColumn
from bench.reading.column import Column, Rows
from bench.reading.sheet import Cells, is_number, is_text, matching


def frame_column(column: Column, cells: Cells, *, declared: bool) -> FrameColumn:
    """`cells` are what `column` was parsed from, and `declared` says that it is a category."""
    name, values = column.name, column.values
    if column.kind == "date":
        return FrameColumn(name=name, values=(values * 1e6).round().astype("datetime64[us]"))
    if column.kind == "number":
        if np.array_equal(values, values.round()):
            if np.abs(values).max() < 2**53:
                values = values.astype(np.int64)
            else:  # a long identifier, which a float has rounded
                with suppress(pa.ArrowInvalid):
                    values = np.asarray(cells.cast(pa.int64()))
        return FrameColumn(name=name, values=values)

    labels = pc.if_else(column.absent, None, cells)
    labels = _as_numbers(labels) if declared else labels.cast(pa.string())
    levels = pc.unique(labels).drop_null().sort()
    places = np.asarray(pc.index_in(labels, levels).fill_null(-1))
    if not declared and len(levels) and matching(levels, r"(?i)^ *(true|false) *$").all():
        truth = matching(levels, "(?i)true")[places]
        if places.min() >= 0:
            return FrameColumn(name=name, values=truth)
        return FrameColumn(name=name, values=np.where(places < 0, -1, truth), levels=(False, True))
    levels = tuple(levels.to_pylist())
    return FrameColumn(name=name, values=places, levels=levels, categorical=declared)


def frame_rows(frame: Frame, rows: Rows) -> Frame:
    return Frame(tuple(replace(column, values=column.values[rows]) for column in frame.columns))


def _as_numbers(labels: Cells) -> Cells:
    """Labels as numbers where that loses nothing, as it would of 02134; otherwise as text."""
    if is_number(labels) or (is_text(labels) and not matching(labels, r"^0\d").any()):
        for kind in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return labels.cast(kind)
    return labels.cast(pa.string())

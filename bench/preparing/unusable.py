"""Columns that say nothing about new rows: empty, constant, identifiers and free text."""

import re

import numpy as np

from bench.reading.column import Column, Floats

_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row([\W_]?(id|no|num(ber)?))?)$)"
    r"|[a-z](Id|ID)$|^(Unnamed: 0|unnamed 1)$|^(#|[Nn][or]\.?)$"
)
_MOSTLY_DISTINCT = 0.5


def is_key(column: Column) -> bool:
    """Whether whole numbers are named as labels, such as `store_id`, and not as quantities."""
    return bool(column.kind == "number" and _KEY_NAME.search(column.name) and _whole(column.values))


def why_uninformative(column: Column) -> str | None:
    absent = column.absent
    if absent.all():
        return "empty"
    # For a category, missing is a level: a column of ticks and blanks varies.
    values = column.values if column.kind == "category" else column.values[~absent]
    return "constant" if values.min() == values.max() else None


def why_identifier(column: Column, *, first: bool) -> str | None:
    """No rule looks at the order of the rows, so a sorted file reads as a shuffled one does."""
    if column.kind == "category":
        counts = np.bincount(column.values)[1:]
        rows, levels = counts.sum(), np.count_nonzero(counts)
        unique = levels == rows >= 5 or (levels > 20 and levels > _MOSTLY_DISTINCT * rows)
        return "identifier or free text" if unique else None
    if column.kind != "number" or not _whole(column.values[:100]):
        return None
    values = column.values[~column.absent]
    if is_key(column):
        # An order's number recurs on each of its few lines; a store's, on many.
        share = (keys := len(np.unique(values))) / len(values)
        return "identifier" if share > (0.2 if keys > 20 else _MOSTLY_DISTINCT) else None
    n, low, span = len(values), values.min(), np.ptp(values) + 1
    counts_rows = low in (0, 1) and span == n >= 5
    # Measurements this close together would collide about n² / 2·span times; serial numbers never.
    years = low >= 1700 and low + span <= 2101
    serial = first and not years and span >= n and n * n > 40 * span
    if (counts_rows or serial) and _whole(values):
        steps = np.diff(np.sort(values))
        return "identifier" if steps.min() == 1 else None
    return None


def _whole(values: Floats) -> bool:
    return bool(np.array_equal(values, np.floor(values), equal_nan=True))

"""Clears a text file's or a workbook's grid of what is not data."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.reading.column import Mask
from bench.reading.names import distinct
from bench.reading.sheet import Cells, Sheet, is_text, matching

_SUMMARY = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|average|avg|mean|median|min|max):?\s*$"
_SUMMARY_ROWS = 6


def sheet_of(label: str, header: Sequence[str] | None, columns: list[Cells]) -> Sheet:
    """Without empty rows, nameless empty columns, repeated headers and totals at the foot."""
    given = header or [""] * len(columns)
    used = np.zeros(len(columns[0]), dtype=bool)
    kept = []
    for name, cells in zip(given, columns, strict=True):
        has_value = matching(cells, r"\S") if is_text(cells) else np.asarray(cells.is_valid())
        used |= has_value
        if name.strip() or has_value.any():
            kept.append((name, cells))
    if header is None:  # an empty column between others still has its number
        last = max(
            (i for i, cells in enumerate(columns) if kept and cells is kept[-1][1]), default=0
        )
        kept = [(str(i), cells) for i, cells in enumerate(columns[: last + 1], start=1)]
    elif all(is_text(cells) for _, cells in kept):
        used &= ~np.logical_and.reduce([_equal(cells, name) for name, cells in kept])

    totals = _summaries([cells for _, cells in kept if is_text(cells)], used)
    used[list(totals)] = False
    names = distinct(name for name, _ in kept)
    return Sheet(
        label=label,
        columns={
            name: cells if used.all() else cells.filter(pa.array(used))
            for name, (_, cells) in zip(names, kept, strict=True)
        },
        warnings=tuple(
            f'Left out the row "{word}" at the foot of {label}.' for word in totals.values()
        ),
    )


def _equal(cells: Cells, name: str) -> Mask:
    trimmed = pc.utf8_trim(cells.fill_null(""), " \ufeff")
    return np.asarray(pc.equal(trimmed, name.strip()))


def _summaries(texts: list[Cells], used: Mask) -> dict[int, str]:
    """Last rows labelled as totals. A label that also occurs further up is a level."""
    foot = np.flatnonzero(used)[-_SUMMARY_ROWS:]
    found = {}
    for cells in texts:
        for row in foot[matching(cells.take(foot), _SUMMARY)].tolist():
            word = cells[row].as_py()
            if pc.sum(pc.equal(cells, word)).as_py() == 1:
                found[row] = word.strip()
    # Alone, "Max" is more likely someone's name.
    alone = [word.lower() for word in found.values()] in (["max"], ["min"])
    return {} if alone else found

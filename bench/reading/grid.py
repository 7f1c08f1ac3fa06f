"""Clears a text file's or a workbook's grid of what is not data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from bench.reading.column import Mask, Rows
from bench.reading.names import distinct
from bench.reading.sheet import Cells, Origin, Sheet, is_text, matching

_SUMMARY = r"(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|average|avg|mean|median|min|max):?\s*$"
_SUMMARY_ROWS = 6


def sheet_of(origin: Origin, header: Sequence[str] | None, columns: list[Cells]) -> Sheet:
    """Without empty rows, nameless empty columns, repeated headers and totals at the foot."""
    given = header or [""] * len(columns)
    used = np.ones(len(origin.numbers), dtype=bool)
    for words in ([""] * len(columns), given):
        used[_rows_reading(words, columns)] = False
    totals = _summaries(list(filter(is_text, columns)), used)
    used[list(totals)] = False

    kept = [i for i, name in enumerate(given) if name.strip() or not _reads("", columns[i]).all()]
    names = distinct(given[i] for i in kept)
    if header is None:  # an empty column between others still has its number
        kept = list(range(max(kept, default=0) + 1))
        names = [str(i + 1) for i in kept]
    for i in [] if used.all() else kept:
        columns[i] = columns[i].filter(used)  # in place, so that the table is not held twice
    return Sheet(
        origins=(replace(origin, numbers=origin.numbers[used]),),
        columns={name: columns[i] for name, i in zip(names, kept, strict=True)},
        warnings=tuple(
            f'Left out the row "{word}" at the foot of {origin.label}.' for word in totals.values()
        ),
    )


def _reads(word: str, cells: Cells) -> Mask:
    if not is_text(cells):
        return np.asarray(cells.is_null())
    return np.asarray(pc.equal(pc.utf8_trim(cells, " \t\n\ufeff"), word.strip()).fill_null(True))


def _rows_reading(words: Sequence[str], columns: list[Cells]) -> Rows:
    """The rows in which each cell is its column's word, or empty."""
    rows = np.flatnonzero(_reads(words[0], columns[0]))
    for word, cells in zip(words, columns, strict=True):
        rows = rows[_reads(word, cells.take(rows))] if len(rows) else rows
    return rows


def _summaries(texts: list[Cells], used: Mask) -> dict[int, str]:
    """Last rows labelled as totals. A label that also occurs further up is a level."""
    foot = np.flatnonzero(used)[-_SUMMARY_ROWS:]
    found = {}
    for cells in texts if len(foot) else ():
        for row in foot[matching(cells[foot[0] :], _SUMMARY)[foot - foot[0]]].tolist():
            word = cells[row].as_py()
            if pc.sum(pc.equal(cells, word)).as_py() == 1:
                found[row] = word.strip()
    # Alone, "Max" is more likely someone's name.
    alone = [word.lower() for word in found.values()] in (["max"], ["min"])
    return {} if alone else found

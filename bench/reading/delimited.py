"""CSV, TSV and whitespace-separated text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import BenchError
from bench.reading.column import Rows
from bench.reading.grid import sheet_of
from bench.reading.layout import TextRow, filled, find_layout, is_value
from bench.reading.markers import MISSING
from bench.reading.memory import check_readable
from bench.reading.sheet import Cells, Origin, Sheet
from bench.reading.splitting import MOST_COLUMNS, WHITESPACE, blocks_of, split_block, split_rows
from bench.study.dataset import SEPARATORS, Dataset

_NULLS = sorted({*MISSING, *map(str.upper, MISSING), *map(str.title, MISSING), "NaN"})
_DELIMITERS = ("\t", ";", "|", ",")  # in a tie the first wins: a comma may be a decimal mark
_SEPARATOR_NAMES = {character: name for name, character in SEPARATORS.items() if name.isalpha()}


def read_text(head: list[str], rest: IO[str], size: int, dataset: Dataset, label: str) -> Sheet:
    """`head` is the first lines after the skipped ones, and `size` the whole file's bytes."""
    top = "".join(head)
    separator = dataset.delimiter or _find_separator(top)
    try:
        rows = split_rows(top, separator)
        layout = find_layout(rows, dataset, label)
        data = [row for row in rows[layout.start :] if filled(row)]
        if not data:
            raise BenchError(f"{label} is empty: it has a header but no rows of data.")
        n_cells = size * sum(map(len, rows)) / len(top)  # if it goes on as it starts
        check_readable(label, 8 * n_cells, dataset.memory_limit_mb)
        usual = Counter(map(len, data)).most_common(1)[0][0]
        names = layout.names and _fitted(layout.names, data, usual, separator)
        width = len(names) if names else usual if separator == WHITESPACE else max(map(len, data))
        above = sum(1 + "".join(row).count("\n") for row in rows[: layout.start])
        first_line = dataset.skip_rows + above + 1
        blocks = blocks_of("".join(head[above:]), rest, separator, first_line, label)
        columns, lines, warnings = _read_body(blocks, separator, width, label)
    except OverflowError:
        raise BenchError(
            f"{label} has too many columns: the limit is {MOST_COLUMNS:,}. Check its --separator."
        ) from None
    sheet = sheet_of(Origin(label, "line", lines), names, columns)
    return replace(
        sheet,
        reading=f"{_SEPARATOR_NAMES.get(separator, repr(separator))}-separated, "
        + layout.in_words(dataset.skip_rows),
        separator=separator,
        warnings=(*warnings, *sheet.warnings),
    )


def _find_separator(top: str) -> str:
    """The separator under which the most cells look like numbers, dates or times.

    `csv.Sniffer` goes by how regularly a character occurs, which decimal commas and titles defeat.
    """
    scores = {separator: _score(top, separator) for separator in _DELIMITERS}
    best = max(scores, key=lambda separator: scores[separator])
    values, regular = scores[best]
    spaced_values, spaced_regular = _score(top, WHITESPACE)
    # Spaces also stand inside cells, so they must do better on both counts.
    if spaced_values > values and (spaced_regular >= regular or not values):
        return WHITESPACE
    return best if regular else WHITESPACE if spaced_regular else ","


def _score(top: str, separator: str) -> tuple[int, int]:
    """How many cells are values, and how many rows have the usual length."""
    try:
        rows = [row for row in split_rows(top, separator) if row != [""]]
    except OverflowError:
        return 0, 0
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * lengths.total() < len(rows) or not lengths:
        return 0, 0
    values = sum(is_value(cell) for row in rows if len(row) > 1 for cell in row)
    return values, lengths.most_common(1)[0][1]


def _fitted(names: TextRow, data: Sequence[TextRow], width: int, separator: str) -> TextRow:
    """The header without a leading comment sign, and with a blank name for R's row names."""
    if separator == WHITESPACE and len(names) == width + 1 and names[0][-1:] in "#%:":
        return names[1:]
    if len(names) == width - 1 and separator != "," and all(row[-1].strip() for row in data):
        return ["", *names] if len({row[0] for row in data}) == len(data) else names
    return [re.sub(r"^# (?=\w+$)", "", names[0]), *names[1:]]


def _read_body(
    blocks: Iterable[tuple[int, str]], separator: str, width: int, label: str
) -> tuple[list[Cells], Rows, list[str]]:
    """The columns, the line on which each row starts, and a warning about short rows."""
    tables, all_lines, short = [], [], []
    for first_line, block in blocks:
        table, uneven = split_block(block, separator, width, _NULLS)
        heights = np.ones(len(table) + len(uneven), dtype=np.intp)
        even = np.delete(np.arange(len(heights)), list(uneven))
        if '"' in block and block.count("\n") > len(heights):  # some cells hold line ends
            heights[even] += sum(
                np.asarray(pc.count_substring(cells, "\n").fill_null(0)) for cells in table.columns
            )
            heights[list(uneven)] = [1 + "".join(row).count("\n") for row in uneven.values()]
        lines = first_line + np.cumsum(heights) - heights
        uneven = {place: row for place, row in uneven.items() if not _is_note(row, separator)}
        for place, row in uneven.items():
            if filled(row[width:]) or separator == WHITESPACE:
                raise BenchError(
                    f"Line {lines[place]:,} of {label} has {len(row)} cells where the table has "
                    f"{width}. Correct the line, put quotes around cells that hold the "
                    "separator, or say what the table is with --separator or --skip-rows."
                )
            short += [lines[place]] * (len(row) < width)
        places = np.array([*uneven], dtype=np.intp)
        if uneven:
            padded = zip(*((row + [""] * width)[:width] for row in uneven.values()), strict=True)
            mended = pa.table(
                [[cell or None for cell in cells] for cells in padded], schema=table.schema
            )
            table = pa.concat_tables([table, mended]).take(np.argsort(np.r_[even, places]))
        tables.append(table)
        all_lines.append(lines[np.sort(np.r_[even, places])])
    warnings = [
        f"{len(short):,} of the lines of {label} end early, first line {line:,}; "
        "their last cells are read as missing."
        for line in short[:1]
    ]
    return pa.concat_tables(tables).columns, np.concatenate(all_lines), warnings


def _is_note(row: TextRow, separator: str) -> bool:
    """A blank line, a comment or a footnote."""
    wordy = (len(row) == 1 or separator == WHITESPACE) and not any(map(is_value, row))
    return not filled(row) or wordy or row[0].startswith(("# ", "//")) or row[0] == "#"

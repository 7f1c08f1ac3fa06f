"""CSV, TSV and whitespace-separated text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import BenchError
from bench.reading.column import Rows
from bench.reading.grid import sheet_of
from bench.reading.layout import TextRow, filled, find_layout, is_value
from bench.reading.memory import check_readable
from bench.reading.sheet import Cells, Origin, Sheet, is_number, is_text
from bench.reading.splitting import WHITESPACE, blocks_of, split_block, split_rows
from bench.reading.words import MISSING
from bench.study.dataset import SEPARATORS, Dataset

_NULLS = sorted({*MISSING, *map(str.upper, MISSING), *map(str.title, MISSING), "NaN"})
_DELIMITERS = ("\t", ";", "|", ",")  # in a tie the first wins: a comma may be a decimal mark
_SEPARATOR_NAMES = {character: name for name, character in SEPARATORS.items() if name.isalpha()}
_DECIMAL = re.compile(r"-?\d*\.(\d\d?|\d{4,})([eE].*)?")  # not 1.234, which may be a thousand
_MOST_THREADS = 4


def read_text(head: list[str], rest: IO[str], size: int, dataset: Dataset, label: str) -> Sheet:
    """`head` is the first lines after the skipped ones, and `size` the whole file's bytes."""
    top = "".join(head)
    separator = dataset.delimiter or _find_separator(top)
    rows = split_rows(top, separator)
    layout = find_layout(rows, dataset, label)
    n_cells = size * sum(map(len, rows)) / len(top)  # if it goes on as it starts
    check_readable(label, 8 * n_cells, dataset.memory_limit_mb)
    data = [row for row in rows[layout.start :] if filled(row)]
    usual = Counter(map(len, data)).most_common(1)[0][0]
    names = layout.names and _fitted(layout.names, data, usual, separator)
    width = len(names) if names else usual if separator == WHITESPACE else max(map(len, data))
    above = sum(1 + "".join(row).count("\n") for row in rows[: layout.start])
    blocks = blocks_of("".join(head[above:]), rest, separator, dataset.skip_rows + above + 1, label)
    pointed = () if dataset.decimal == "," else zip_longest(*data, fillvalue="")
    decimals = {place for place, cells in enumerate(pointed) if _are_decimals(cells)}
    nulls = [""] if dataset.group else _NULLS  # a group's name may be one that stands for a gap
    columns, lines, short = _BodyReader(label, separator, width, decimals, nulls).read(blocks)
    warnings = [
        f"{len(short):,} of the lines of {label} end early, first line {line:,}; "
        "their last cells are read as missing."
        for line in short[:1]
    ]
    sheet = sheet_of(Origin(label, "line", lines), names, columns)
    return replace(
        sheet,
        reading=f"{_SEPARATOR_NAMES.get(separator, repr(separator))}-separated, {layout.in_words}",
        separator=separator,
        decimal="." if any(map(is_number, sheet.columns.values())) else None,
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
    except BenchError:  # too many columns, as when a long cell is split at its spaces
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


def _are_decimals(cells: TextRow) -> bool:
    written = [cell for cell in map(str.strip, cells) if cell not in _NULLS]
    return any(map(_DECIMAL.fullmatch, written)) and all(map(is_value, written))


@dataclass(frozen=True)
class _BodyReader:
    label: str
    separator: str
    width: int
    decimals: set[int]  # columns to hold as numbers, which as text would triple the memory
    nulls: list[str]

    def read(self, blocks: Iterator[tuple[int, str]]) -> tuple[list[Cells], Rows, list[int]]:
        """The columns, the line on which each row starts, and the lines that end early."""
        jobs, n_threads = [], min(_MOST_THREADS, pa.cpu_count())
        with ThreadPoolExecutor(n_threads) as pool:
            for block in blocks:
                jobs.append(pool.submit(self._read_block, *block))
                if len(jobs) > n_threads:  # wait, or the whole text would queue up in memory
                    jobs[-n_threads - 1].result()
        chunks, lines, short = zip(*(job.result() for job in jobs), strict=True)
        columns = [
            pa.chunked_array(c if all(map(is_number, c)) else [p.cast(pa.string()) for p in c])
            for c in zip(*chunks, strict=True)
        ]
        return columns, np.concatenate(lines), [line for some in short for line in some]

    def _read_block(self, first_line: int, block: str) -> tuple[list[Cells], Rows, list[int]]:
        width = self.width
        try:
            table, uneven = split_block(block, self.separator, width, self.nulls, self.decimals)
        except pa.ArrowInvalid:  # a word among the decimals
            table, uneven = split_block(block, self.separator, width, self.nulls)
        heights = np.ones(len(table) + len(uneven), dtype=np.intp)
        places = np.delete(np.arange(len(heights)), list(uneven))
        if '"' in block and block.count("\n") > len(heights):  # some cells hold line ends
            for cells in filter(is_text, table.columns):
                heights[places] += np.asarray(pc.count_substring(cells, "\n").fill_null(0))
            heights[list(uneven)] = [1 + "".join(row).count("\n") for row in uneven.values()]
        lines = first_line + np.cumsum(heights) - heights
        uneven = {i: row for i, row in uneven.items() if not _is_note(row, self.separator)}
        for place, row in uneven.items():
            if filled(row[width:]) or self.separator == WHITESPACE:
                raise BenchError(
                    f"Line {lines[place]:,} of {self.label} has {len(row)} cells where the table "
                    f"has {width}. Correct the line, put quotes around cells that hold the "
                    "separator, or say what the table is with --separator or --skip-rows."
                )
        if uneven:
            padded = zip(*((row + [""] * width)[:width] for row in uneven.values()), strict=True)
            text = pa.schema((name, pa.string()) for name in table.column_names)
            mended = pa.table([[c or None for c in cells] for cells in padded], schema=text)
            places = np.append(places, list(uneven))
            table = pa.concat_tables([table.cast(text), mended]).take(np.argsort(places))
        # Combining copies even a single chunk.
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        for place in self.decimals.intersection(range(width)):
            with suppress(pa.ArrowInvalid):
                columns[place] = columns[place].cast(pa.float64())
        short = [int(lines[place]) for place, row in uneven.items() if len(row) < width]
        return columns, lines[np.sort(places)], short


def _is_note(row: TextRow, separator: str) -> bool:
    """A blank line, a comment or a footnote."""
    wordy = (len(row) == 1 or separator == WHITESPACE) and not any(map(is_value, row))
    return not filled(row) or wordy or row[0].startswith(("# ", "//")) or row[0] == "#"

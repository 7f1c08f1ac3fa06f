"""CSV, TSV and whitespace-separated text."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.csv

from bench.core.errors import BenchError
from bench.reading.dialect import WHITESPACE, find_separator, lines, split_rows
from bench.reading.grid import sheet_of
from bench.reading.layout import HEAD_ROWS, Row, filled, find_layout, is_value
from bench.reading.markers import MISSING
from bench.reading.sheet import Cells, Sheet, is_text, matching
from bench.study.dataset import SEPARATORS, Dataset

_NULLS = sorted({*MISSING, *map(str.upper, MISSING), *map(str.title, MISSING), "NaN"})
_PLAIN = {mark: re.compile(rf" *-?\d*[{mark}]?\d*([eE][-+]?\d+)? *") for mark in ".,"}
_THOUSANDS = re.compile(r" *-?[1-9]\d{0,2}[.,]\d{3} *")
_SEPARATED = {character: name for name, character in SEPARATORS.items() if name.isalpha()}
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class _Text:
    label: str
    open: Callable[[], IO[bytes]]
    encoding: str
    separator: str
    skipped: int  # lines above the data
    width: int


def read_text(
    opener: Callable[[], IO[bytes]], encoding: str, dataset: Dataset, label: str
) -> Sheet:
    skip = dataset.skip_rows
    head = list(islice(lines(opener(), encoding), skip, skip + HEAD_ROWS))
    if any("\0" in line for line in head):
        raise BenchError(
            f"{label} holds NUL bytes, so it is no plain text. If it is UTF-16, pass --encoding "
            "utf-16-le; otherwise save the table as CSV, Excel, Parquet or ARFF."
        )
    separator = dataset.delimiter or find_separator(head)
    reader = split_rows(head, separator)
    rows, ends = [], [0]
    with suppress(csv.Error):  # reported below, with its line
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    layout = find_layout(rows, dataset, label)
    data = [row for row in rows[layout.start :] if filled(row)]
    if not data:
        raise BenchError(f"{label} is empty: it has a header but no rows of data.")
    usual = Counter(map(len, data)).most_common(1)[0][0]
    names = layout.names and _fitted(layout.names, data, usual, separator)
    width = len(names) if names else usual if separator == WHITESPACE else max(map(len, data))
    text = _Text(label, opener, encoding, separator, skip + ends[layout.start], width)

    mark = dataset.decimal or _usual_mark(data)
    # Arrow knows neither runs of spaces nor a quote that follows a space.
    plain = separator != WHITESPACE and not any(f'{separator} "' in line for line in head)
    columns = _read_regular(text, data, mark) if plain and usual == width else None
    warnings: list[str] = []
    sheet = sheet_of(label, names, columns or _read_irregular(text, warnings))
    fractions = any(
        pa.types.is_floating(c.type) and _proves(data, i, mark) for i, c in enumerate(columns or ())
    )
    return replace(
        sheet,
        reading=f"{encoding.replace('_', '-')} text, {_SEPARATED.get(separator, repr(separator))}"
        f"-separated, {layout.in_words(skip)}",
        separator=separator,
        decimal=mark if fractions else None,
        warnings=(*warnings, *sheet.warnings),
    )


def _fitted(names: Row, data: Sequence[Row], width: int, separator: str) -> Row:
    """A header less a comment sign before it, and with a name for R's row names."""
    if separator == WHITESPACE and len(names) == width + 1 and names[0][-1:] in "#%:":
        return names[1:]
    if len(names) == width - 1 and separator != "," and all(row[-1].strip() for row in data):
        return ["", *names] if len({row[0] for row in data}) == len(data) else names
    return [re.sub(r"^# (?=\w+$)", "", names[0]), *names[1:]]


def _proves(data: Sequence[Row], place: int, mark: str) -> bool:
    """Whether a column's first cells are plain numbers, and one has `mark` for certain."""
    cells = _first_cells(data, place)
    return all(map(_PLAIN[mark].fullmatch, cells)) and any(
        mark in cell and not _THOUSANDS.fullmatch(cell) for cell in cells
    )


def _first_cells(data: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in data if place < len(row) and row[place].lower() not in MISSING]


def _usual_mark(data: Sequence[Row]) -> str:
    return max(".,", key=lambda mark: sum(_proves(data, i, mark) for i in range(len(data[0]))))


def _read_regular(text: _Text, data: Sequence[Row], mark: str) -> list[Cells] | None:
    """The fast way, for rows of one length. Columns of plain numbers are never held as text."""
    types = []
    # Where commas only separate, even 1.234 is beyond doubt.
    pointed = (text.separator, mark) == (",", ".") and not any(
        re.search(r"\d,\d", cell) for row in data for cell in row if "," in cell
    )
    for place in range(text.width):
        cells = _first_cells(data, place)
        plain = bool(cells) and all(map(_PLAIN[mark].fullmatch, cells))
        if _proves(data, place, mark) or (plain and pointed):
            types.append(pa.float64())
        else:  # as an integer, a later 1.234 fails and is then judged as text
            types.append(pa.int64() if plain and mark not in "".join(cells) else pa.string())
    names = [str(place) for place in range(text.width)]
    for attempt in range(4):
        try:
            with text.open() as stream:
                table = pyarrow.csv.read_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        column_names=names,
                        skip_rows=text.skipped,
                        encoding=_arrow_name(text.encoding),
                    ),
                    pyarrow.csv.ParseOptions(delimiter=text.separator),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict(zip(names, types, strict=True)),
                        null_values=_NULLS,
                        decimal_point=mark,
                    ),
                )
        except pa.ArrowInvalid as error:
            if not (blamed := re.match(r"In CSV column #(\d+)", str(error))):
                return None
            for place in [int(blamed[1])] if attempt < 2 else range(text.width):
                types[place] = pa.string()
        else:
            # A line end within a cell may be a stray quote that has swallowed the rows below.
            broken = any(is_text(c) and matching(c, "[\r\n]").any() for c in table.columns)
            return None if broken else list(table.columns)
    return None


def _arrow_name(encoding: str) -> str:
    return "utf8" if encoding in ("utf_8", "ascii") else encoding


def _read_irregular(text: _Text, warnings: list[str]) -> list[Cells]:
    rows = _even_rows(text, warnings)
    chunks: list[list[Cells]] = [[] for _ in range(text.width)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _even_rows(text: _Text, warnings: list[str]) -> Iterator[Row]:
    source = islice(lines(text.open(), text.encoding), text.skipped, None)
    reader = split_rows(source, text.separator, strict=True)
    short, line = [], text.skipped + 1
    try:
        for row in reader:
            if len(row) == text.width:
                yield row
            elif not _is_note(row, text):
                if filled(row[text.width :]) or text.separator == WHITESPACE:
                    raise BenchError(
                        f"Line {line:,} of {text.label} has {len(row)} cells where the table has "
                        f"{text.width}. Correct the line, put quotes around cells that hold the "
                        "separator, or say what the table is with --separator or --skip-rows."
                    )
                if len(row) < text.width:
                    short.append(line)
                yield (row + [""] * text.width)[: text.width]
            line = text.skipped + reader.line_num + 1
    except csv.Error as error:
        raise BenchError(
            f"Line {line:,} of {text.label} has a quote that is not closed where its cell ends. "
            'Close it, and write a quote within a cell as "".'
        ) from error
    if short:
        warnings.append(
            f"{len(short):,} of the lines of {text.label} end early, first line {short[0]:,}; "
            "their last cells are read as missing."
        )


def _is_note(row: Row, text: _Text) -> bool:
    """A blank line, a comment or a footnote."""
    wordy = not any(map(is_value, row)) and (len(row) == 1 or text.separator == WHITESPACE)
    return not filled(row) or wordy or row[0].startswith(("# ", "//")) or row[0] == "#"

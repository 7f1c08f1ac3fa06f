"""Splits text into cells. Arrow's CSV parser does all of it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from bench.core.errors import BenchError

WHITESPACE = " "  # as a separator, any run of spaces and tabs
_MOST_COLUMNS = 100_000
_BLOCK_CHARACTERS = 1 << 21
_LONGEST_ROW = 32_000_000  # characters
_QUOTED = r'"(?:[^"]++|"")*+"'


def lines_of(text: IO[str], label: str) -> Iterator[str]:
    while line := text.readline(_LONGEST_ROW + 1):
        if len(line) > _LONGEST_ROW:
            raise BenchError(
                f"{label} has a line that is too long: the limit is {_LONGEST_ROW:,} characters. "
                "Save the table without its longest cells."
            )
        yield line.removeprefix("\ufeff")


def blocks_of(
    start: str, text: IO[str], separator: str, line: int, label: str
) -> Iterator[tuple[int, str]]:
    """`start` and then `text` in blocks of whole rows, each with the number of its first line."""
    # Arrow would let a stray quote swallow the rows below it. So a quote that opens a cell must
    # close on its line or else where a cell ends.
    edge = re.escape(separator) + r"\n" + r"\t" * (separator == WHITESPACE)
    closed = re.compile(
        rf'(?:[^"]++|(?<=[^{edge}])"|"(?:[^"\n]++|"")*+"|{_QUOTED}(?= *[{edge}]))*+'
    )
    block = start
    while True:
        more = text.read(_BLOCK_CHARACTERS) + next(lines_of(text, label), "")
        block += more
        if not block:
            return
        block += "" if block.endswith("\n") else "\n"
        plain = _unpadded(block, separator)
        end = match.end() if '"' in plain and (match := closed.match(plain)) else len(plain)
        if end == len(plain):
            yield line, plain
            line, block = line + block.count("\n"), ""
        elif not more or len(plain) - end > _LONGEST_ROW:
            line += plain.count("\n", 0, end)
            raise BenchError(
                f"Line {line:,} of {label} has a quote that is not closed where its cell ends, "
                f"or within {_LONGEST_ROW:,} characters. Close it, and write a quote within a "
                'cell as "".'
            )


def split_rows(text: str, separator: str) -> list[list[str]]:
    """Rows of any length."""
    singles, others = split_block(_unpadded(text, separator), separator, 1)
    cells = iter(singles.column(0).to_pylist())
    return [others.get(i) or [next(cells)] for i in range(len(singles) + len(others))]


def split_block(
    text: str,
    separator: str,
    width: int,
    nulls: Collection[str] = (),
    numbers: Collection[int] = (),
) -> tuple[Any, dict[int, list[str]]]:
    """An Arrow table of the rows that have `width` cells, and the other rows by their place.

    Cells stay text, except in the columns of `numbers`, where a word raises ArrowInvalid.
    """
    by_width: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        by_width[row.actual_columns][row.number - 1] = row.text
        return "skip"

    if width > _MOST_COLUMNS:
        raise BenchError(
            f"The file has too many columns: the limit is {_MOST_COLUMNS:,}. Check its --separator."
        )
    names, data = list(map(str, range(width))), text.encode() or b"\n"
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        # Arrow numbers the rows only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values='"' in text,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types={n: pa.float64() if int(n) in numbers else pa.string() for n in names},
            null_values=nulls,
            strings_can_be_null=True,
        ),
    )
    others: dict[int, list[str]] = {}
    for other_width, rows in by_width.items():
        alike, _ = split_block("\n".join(rows.values()), separator, other_width)
        cells = zip(*alike.to_pydict().values(), strict=True)
        others.update(zip(rows, map(list, cells), strict=True))
    return table, dict(sorted(others.items()))


def _unpadded(text: str, separator: str) -> str:
    """Arrow knows neither runs of spaces nor a quote that follows a space."""
    if separator == WHITESPACE:
        text = text.replace("\t", " ").lstrip(" ")
    elif '"' not in text or f'{separator} "' not in text:
        return text
    mark = re.escape(separator)
    parts = re.split(rf'("(?<![^{mark}\n ]")(?:[^"]++|"")*+")', text)  # the odd ones are quoted
    parts[::2] = [re.sub(f"{mark} +", separator.replace("\\", r"\\"), part) for part in parts[::2]]
    parts[::2] = [part.replace(" \n", "\n").replace("\n ", "\n") for part in parts[::2]]
    return "".join(parts)

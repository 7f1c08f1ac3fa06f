"""A text file's encoding and separator."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from bench.core.errors import BenchError
from bench.reading.layout import is_value

if TYPE_CHECKING:
    from _csv import Reader

WHITESPACE = " "
_DELIMITERS = ("\t", ";", "|", ",")  # in a tie the first wins: a comma may be a decimal mark
_BLOCK_BYTES = 1 << 20
# Among all code pages, a lone degree sign is as likely to be found Korean as Western.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def find_encoding(stream: IO[bytes], label: str) -> str:
    import charset_normalizer

    blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
    block = next((block for block in blocks if not block.isascii()), b"")
    if len(block) == _BLOCK_BYTES and b"\0" not in block:
        block += stream.readline()  # so as not to end within a character
    found = charset_normalizer.from_bytes(
        block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    # By order, not by the library's score: nearly all UTF-8 is also valid Windows-1252.
    possible = {name for match in found for name in match.could_be_from_charset}
    if not possible:
        raise undecodable(label)
    return min(possible, key=_ENCODINGS.index)


def undecodable(label: str) -> BenchError:
    return BenchError(
        f"{label} is not text in a known encoding. Name it with --encoding, such as "
        "--encoding shift_jis, or save the table as CSV, Excel, Parquet or ARFF."
    )


def lines(stream: IO[bytes], encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(stream, encoding, newline="") as text:
        if first := text.readline():
            yield first.removeprefix("\ufeff")
        yield from text


def split_rows(text: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    if separator == WHITESPACE:
        text = (line.replace("\t", " ").strip() for line in text)
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(head: Sequence[str]) -> str:
    """The one that sets the most values free.

    `csv.Sniffer` goes by how regularly a character occurs, which decimal commas and titles defeat.
    """
    scores = {separator: _score(head, separator) for separator in _DELIMITERS}
    best = max(scores, key=lambda separator: scores[separator])
    values, regular = scores[best]
    spaced_values, spaced_regular = _score(head, WHITESPACE)
    # Spaces also stand inside cells, so they must do better on both counts.
    if spaced_values > values and (spaced_regular >= regular or not values):
        return WHITESPACE
    return best if regular else WHITESPACE if spaced_regular else ","


def _score(head: Sequence[str], separator: str) -> tuple[int, int]:
    """The cells that are values, and the rows that have the usual length."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(filter(None, split_rows(head, separator)))
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * lengths.total() < len(rows) or not lengths:
        return 0, 0
    values = sum(is_value(cell) for row in rows if len(row) > 1 for cell in row)
    return values, lengths.most_common(1)[0][1]

"""Finds the header and the first row of data among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bench.core.errors import BenchError
from bench.reading.names import folded, tidy
from bench.reading.words import MISSING_NUMBER
from bench.study.dataset import Dataset

HEAD_ROWS = 200

type TextRow = Sequence[str]

# Roughly a number, a date or a time: typical of data, and rare in a header.
_VALUE = re.compile(
    r"[-+−(']?[$€£¥₹]? ?[-+−]?[.,]?\d[-\d.,:/' \xa0\u202fT]*([eE][-+]?\d+)? ?[$€£¥%Z)]?"
)


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...] | None  # None where there is no header
    start: int  # the first row of data
    in_words: str


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell.strip()) is not None


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_NUMBER and not is_value(cell)


def filled(row: TextRow) -> int:
    return sum(bool(cell.strip()) for cell in row)


class _Body:
    """What the rows of data look like, judged by the later half, which holds no titles."""

    def __init__(self, rows: Sequence[TextRow]) -> None:
        rows = [row for row in rows if filled(row)]
        rows = rows[len(rows) // 2 :]
        self.width = Counter(map(filled, rows)).most_common(1)[0][0]
        self.length = Counter(map(len, rows)).most_common(1)[0][0]
        balance: Counter[int] = Counter()
        for row in rows:
            for place, cell in enumerate(row):
                balance[place] += is_value(cell) - _is_word(cell)
        self.valued = sorted(place for place, lead in balance.items() if lead > 0)

    def cells(self, row: TextRow) -> list[str]:
        """The row's cells in the columns that mostly hold values."""
        return [row[place] for place in self.valued if place < len(row)]

    def words(self, row: TextRow) -> int:
        return sum(map(_is_word, self.cells(row)))

    def values(self, row: TextRow) -> int:
        return sum(map(is_value, self.cells(row)))

    def is_wide(self, row: TextRow) -> bool:
        return 2 * filled(row) > self.width

    def fit_as_header(self, row: TextRow) -> tuple[bool, int, int]:
        """A header is as long as the data, and has words where values belong."""
        return abs(len(row) - self.length) <= 1, self.words(row), len(set(row))

    def is_data(self, row: TextRow) -> bool:
        return self.is_wide(row) and self.values(row) > self.words(row)


def find_layout(rows: Sequence[TextRow], dataset: Dataset, label: str) -> Layout:
    if not any(map(filled, rows)):
        raise BenchError(f"{label} is empty: it has no rows of data.")
    body = _Body(rows)
    first = next((i for i, row in enumerate(rows) if body.is_data(row)), len(rows))
    header = None if dataset.header is False else _header(rows, body, first, dataset, label)
    if header is None:
        names, start = None, first if first < len(rows) else 0
        while start and body.values(rows[start - 1]) and not _is_word(rows[start - 1][0]):
            start -= 1  # a row of data that is mostly gaps
    else:
        # Data above the header is an error. In two columns, a few notes such as "Rows, 731" pass.
        above = sum(body.is_data(row) and filled(row) == body.width for row in rows[:header])
        if above > (0 if body.width > 2 else 8):
            raise BenchError(
                f"{label} seems to have data above its header, which is in row "
                f"{dataset.skip_rows + header + 1}. Move the header to the top, or leave those "
                f"rows out with --skip-rows {dataset.skip_rows + header}."
            )
        below = rows[header + 1] if header + 1 < len(rows) else ()
        has_units = body.words(below) and not any(map(is_value, below))
        names, start = tuple(rows[header]), header + 1 + bool(has_units)
    if not any(map(filled, rows[start:])):
        raise BenchError(f"{label} is empty: it has a header but no rows of data.")
    in_words = f"{'a' if names else 'no'} header, data from row {dataset.skip_rows + start + 1}"
    return Layout(names, start, in_words)


def names_target(row: TextRow, target: str | None) -> bool:
    key = folded(target or "")
    return bool(key) and any(folded(cell.removeprefix("#")) == key for cell in row)


def _header(
    rows: Sequence[TextRow], body: _Body, first: int, dataset: Dataset, label: str
) -> int | None:
    wide = [i for i, row in enumerate(rows) if body.is_wide(row)]
    target = dataset.target
    naming = [
        i
        for i, row in enumerate(rows)
        if target and not is_value(target) and names_target(row, target)
        if body.is_wide(row) or len(row) == body.length
    ]
    if naming:
        return max(naming, key=lambda i: body.fit_as_header(rows[i]))
    if above := [i for i in wide if i < first and (body.words(rows[i]) or not body.valued)]:
        return max(above, key=lambda i: body.fit_as_header(rows[i]))
    if first == len(rows):
        return None
    row = rows[first]
    by_place = bool(target and target.isdecimal() and 1 <= int(target) <= len(row))
    if dataset.header or (names_target(row, target) and not by_place):
        return first
    counting = [_counts_up(body.cells(other)) for other in rows[first:]]
    if counting[0] and not any(counting[1:]):
        raise BenchError(
            f"The first row of {label} ({', '.join(map(tidy, row[:4]))}…) may be names or data. "
            "Pass --header or --no-header."
        )
    return None


def _counts_up(cells: TextRow) -> bool:
    """Whether the cells are consecutive, like years or pandas's default names 0, 1, 2."""
    if len(cells) < 3 or not all(cell.strip().isdecimal() for cell in cells):
        return False
    return all(int(cell) == int(cells[0]) + step for step, cell in enumerate(cells))

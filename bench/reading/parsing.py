"""A sheet's cells -> numbers, dates or categories."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import BenchError
from bench.reading import dates
from bench.reading.column import Column, Floats, Kind, Mask, Rows, sample
from bench.reading.names import spaced
from bench.reading.numbers import Readings, read_numbers, read_plain
from bench.reading.sheet import Cells, Sheet, is_number, is_text, locate, matching
from bench.reading.times import read_times
from bench.reading.words import MISSING, MISSING_NUMBER, Words, plain, words_of
from bench.study.dataset import Dataset

_MOSTLY = 0.8  # of a column's filled cells; the rest are stray words
_PROBED_WORDS = 2000
_LARGEST = 1e150  # its square is still finite
_POSTCODE_NAME = re.compile(
    r"(?<!\bby )(?<!\bper )(?<!\bin )(?<!\bof )\b(zip ?(code|5)?|post(al)? ?code|plz|postleitzahl)$"
)


class Parser:
    """Interprets whole columns, but judges them by the `rows` in use."""

    def __init__(self, sheet: Sheet, dataset: Dataset) -> None:
        self._sheet, self._dataset = sheet, dataset
        self._heads = [c[:_PROBED_WORDS] for c in sheet.columns.values() if is_text(c)]
        listed = [marker for text in dataset.missing for marker in self._split(text)]
        markers = plain(pa.array(listed, pa.string()))
        self._markers = frozenset(markers.to_pylist())
        self._marked_numbers = read_numbers(markers).values(dataset.decimal or ".")

    def infer(self, name: str, rows: Rows | slice = slice(None)) -> Column:
        cells = self._sheet.columns[name]
        if _are_postcodes(name, cells):
            return self.category(name)
        if not (column := self._plain(name)):
            words = words_of(cells, rows)
            column = (
                self._numbers(name, words)
                or self._dates(name, words)
                or words.levels(name, words.among(MISSING | self._markers))
            )
        # No date is written with a currency, a unit or a thousands mark.
        dressed = is_text(cells) and matching(cells[:200], r"\p{Sc}|\d ?[\pL%]|\d,\d{3}\b")
        if column.kind == "number" and 2 * np.mean(dressed) < 1:
            days = dates.from_numbers(name, column.values)
            column = column if days is None else replace(column, kind="date", values=days)
        return self._finite(column, rows)

    def number(self, name: str, rows: Rows | slice = slice(None), *, remedy: str) -> Column:
        column = self._plain(name)
        if column and column.kind == "date":
            raise BenchError(f"{self._place(name)} holds dates, not numbers. {remedy}.")
        if column:
            return self._finite(column, rows)
        words = words_of(self._sheet.columns[name], rows)
        if column := self._numbers(name, words, forced=True):
            return self._finite(column, rows)
        if column := self._dates(name, words, durations_only=True):
            return column
        text = ~read_numbers(words.plain).valid & ~words.among(MISSING_NUMBER | self._markers)
        examples = ", ".join(f'"{word}"' for word in words.examples(text))
        raise BenchError(
            f"{self._place(name)} holds text, such as {examples}, not numbers. "
            f"{remedy}, or list the words that stand for no value in --missing."
        )

    def category(self, name: str) -> Column:
        """Never fails, whatever the cells hold."""
        if column := self._plain(name):
            return column.as_category()
        words = words_of(self._sheet.columns[name])
        marked = words.among(MISSING | self._markers)
        if (read_numbers(words.plain[:_PROBED_WORDS]).valid | marked[:_PROBED_WORDS]).all():
            readings = read_numbers(words.plain)
            if (readings.valid | marked).all():  # so that 1.0 is 1, and 10 comes after 9
                values = self._unmarked(np.where(marked, np.nan, readings.values(".")))
                return Column(name, "number", values[words.of_row]).as_category()
        return words.levels(name, marked)

    def groups(self, name: str) -> Column:
        """As a category, but only a blank is missing: NA may be North America."""
        column, cells = self.category(name), self._sheet.columns[name]
        words = words_of(cells.cast(pa.string()))
        written = words.levels(name, words.among(frozenset({""})))
        named = column.absent & ~written.absent
        codes = np.where(named, column.values.max() + written.values, column.values)
        return replace(column, values=codes)

    def unused(self, name: str) -> Column:
        """Just enough to count its gaps. Never fails, whatever the cells hold."""
        return self._plain(name) or self.category(name)

    def _plain(self, name: str) -> Column | None:
        """The column, if its cells are typed or are plain numbers."""
        cells = self._sheet.columns[name]
        if is_text(cells):
            values = read_plain(cells, self._dataset.decimal or self._comma_separated_mark)
        elif is_number(cells):
            values = np.asarray(cells, dtype=np.float64)
        else:
            return Column(name, "date", dates.seconds(cells))
        return None if values is None else Column(name, "number", self._unmarked(values))

    @cached_property
    def _comma_separated_mark(self) -> str | None:
        """Where commas only ever separate cells, even 1.234 is beyond doubt."""
        commas = any(matching(head, r"\d,\d").any() for head in self._heads)
        return "." if self._sheet.separator == "," and not commas else None

    def _numbers(self, name: str, words: Words, *, forced: bool = False) -> Column | None:
        marked = words.among(MISSING_NUMBER | self._markers)
        probed = sample(len(marked), _PROBED_WORDS)
        if len(marked) > _PROBED_WORDS and not read_numbers(words.plain.take(probed)).valid.any():
            return None
        readings = read_numbers(words.plain)
        valid, stray = readings.valid & ~marked, ~readings.valid & ~marked
        if not _are_numbers(words.counts[valid], words.counts[stray], forced=forced):
            return None
        if len(readings.currencies) > 1:
            raise BenchError(
                f"{self._place(name)} mixes currencies: {' and '.join(readings.currencies)}. "
                "Convert them to one."
            )
        values = np.where(valid, readings.values(self._mark(name, words, readings, valid)), np.nan)
        return words.measures(name, "number", self._unmarked(values), stray)

    def _mark(self, name: str, words: Words, readings: Readings, valid: Mask) -> str:
        doubtful = readings.ambiguous & valid
        if not doubtful.any():
            return "."
        if mark := self._dataset.decimal or readings.mark or self._sheet_mark:
            return mark
        # 1.234 is a decimal except where semicolons hint otherwise, and $1,234 is not one.
        commas = matching(readings.digits, ",")
        pointed = not commas.any() and self._sheet.separator != ";"
        if pointed or (readings.currencies in (("$",), ("£",)) and commas[doubtful].all()):
            return "."
        first = int(doubtful.argmax())
        raise BenchError(
            f'{self._place(name)} has numbers such as "{words.written[first]}", which may be '
            f"{readings.point[first]:g} or {readings.comma[first]:g}. "
            "Pass --decimal . for the first or --decimal , for the second."
        )

    @cached_property
    def _sheet_mark(self) -> str | None:
        """The decimal mark that the other columns agree on."""
        columns = (read_numbers(words_of(head).plain) for head in self._heads)
        marks = {readings.mark for readings in columns if readings.valid.mean() > 0.5}
        marks = (marks | {self._sheet.decimal}) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _dates(self, name: str, words: Words, *, durations_only: bool = False) -> Column | None:
        marked = words.among(MISSING_NUMBER | self._markers)
        filled = np.where(marked, 0, words.counts)
        enough = max(1, _MOSTLY * filled.sum())
        kind: Kind = "date"
        values = np.full(len(filled), np.nan)
        if not durations_only and filled[matching(words.plain, dates.DATE)].sum() >= enough:
            values = dates.read_dates(words.plain, self._dataset.day_first, self._place(name))
            # A spreadsheet writes a date as a number where its cell has lost its format.
            if len(unread := np.flatnonzero(np.isnan(values) & ~marked)):
                numbers = read_numbers(words.plain.take(unread)).values(".")
                if (days := dates.from_numbers("date", numbers)) is not None:
                    values[unread] = days
        if filled[~np.isnan(values)].sum() < enough:
            kind, values = read_times("duration" if durations_only else name, words.plain)
        if filled[~np.isnan(values)].sum() < enough:
            return None
        values[marked] = np.nan
        return words.measures(name, kind, values, np.isnan(values) & ~marked)

    def _unmarked(self, values: Floats) -> Floats:
        if len(self._marked_numbers):
            return np.where(np.isin(values, self._marked_numbers), np.nan, values)
        return values

    def _split(self, markers: str) -> list[str]:
        """-200,0 is one marker in a file that writes it so, and two otherwise."""
        whole = "," in markers and any(pc.any(pc.equal(h, markers)).as_py() for h in self._heads)
        whole |= markers.count(",") == 1 and markers.endswith(",0") and self._sheet_mark == ","
        return [markers] if whole else markers.split(",")

    def _finite(self, column: Column, rows: Rows | slice) -> Column:
        if column.kind == "number" and (huge := np.abs(column.values[rows]) > _LARGEST).any():
            row = np.arange(len(column.values))[rows][huge.argmax()]
            value = column.values[row]
            what = "an infinite value" if np.isinf(value) else f"the impossibly large {value:g}"
            marker = "inf,-inf" if np.isinf(value) else value
            raise BenchError(
                f'Column "{column.name}" has {what} in {locate(self._sheet.origins, row)}. '
                f"Correct it, or read it as missing with --missing={marker}."
            )
        return column

    def _place(self, name: str) -> str:
        labels = dict.fromkeys(origin.label for origin in self._sheet.origins)
        return f'Column "{name}" of {" and ".join(labels)}'


def _are_postcodes(name: str, cells: Cells) -> bool:
    """Named so, or recurring five-digit codes of which some start with a zero."""
    if _POSTCODE_NAME.search(spaced(name)):
        return True
    if not is_text(cells) or not matching(cells[:200].drop_null(), r"^ *\d{5}(-\d{4})? *$").all():
        return False
    codes = pc.unique(cells).drop_null()
    padded = matching(codes, "^ *000").any()  # as small amounts are in a field of fixed width
    return bool(2 * len(codes) <= len(cells) and matching(codes, "^ *0").any() and not padded)


def _are_numbers(numbers: Rows, strays: Rows, *, forced: bool) -> bool:
    """`numbers` and `strays` count the rows of each distinct number and of each other word."""
    n_numbers, n_strays = numbers.sum(), strays.sum()
    if not n_strays:
        return forced or bool(n_numbers)
    share = n_numbers / (n_numbers + n_strays)
    distinct = np.count_nonzero(numbers)
    if distinct > 20 and np.count_nonzero(strays) <= 2:  # measurements, and "below limit"
        return True
    if forced:
        return bool(share >= 0.5)
    # In 1, 2, 3, "4+" and in 0, "yes" the word is one more level.
    is_level = distinct < 2 or (distinct <= 10 and strays.max() >= max(5, 0.05 * n_numbers))
    return bool(share >= _MOSTLY) and not is_level

"""A sheet's cells -> numbers, dates or categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.data import dates
from bench.data.column import Column, Floats, Mask, Rows, sample
from bench.data.markers import MISSING, MISSING_NUMBER
from bench.data.numbers import Readings, read_numbers
from bench.data.sheet import Cells, Sheet, is_number, is_text, matching
from bench.errors import BenchError
from bench.study.dataset import Dataset

_MOSTLY = 0.8  # of a column's filled cells; the rest are stray words
_PROBED_WORDS = 2000


@dataclass(frozen=True)
class _Words:
    """A text column as its distinct words, so that each is interpreted once."""

    written: Cells
    plain: Cells  # trimmed and in lower case
    of_row: Rows
    counts: Rows  # among the rows in use


class Parser:
    """Interprets whole columns, but judges them by the `rows` in use."""

    def __init__(self, sheet: Sheet, dataset: Dataset) -> None:
        self._sheet, self._dataset = sheet, dataset
        self._heads = [c[:_PROBED_WORDS] for c in sheet.columns.values() if is_text(c)]
        markers = _plain(
            pa.array([m for text in dataset.missing for m in self._split(text)], "str")
        )
        self._markers = frozenset(markers.to_pylist())
        numbers = read_numbers(markers).values(dataset.decimal or ".")
        self._marked_numbers = numbers[~np.isnan(numbers)]

    def target(self, name: str) -> Column:
        column = self.column(name, slice(None), numeric=True, role="The target")
        self._check_finite(column, slice(None))
        return column

    def time(self, name: str) -> Column:
        column = self.column(name, slice(None))
        if column.kind not in ("date", "number"):
            raise BenchError(
                f"{self._place(name)} holds neither dates nor numbers. Choose another --time-column."
            )
        return column

    def absent(self, name: str) -> Mask:
        """For a column that is not to be interpreted, since that could fail."""
        cells = self._sheet.columns[name]
        if not is_text(cells):
            return self._typed(name, cells).absent
        words = _words(cells, slice(None))
        marked = (
            np.isin(read_numbers(words.plain).point, self._marked_numbers)
            if self._markers
            else False
        )
        absent: Mask = (self._marked(words, MISSING) | marked)[words.of_row]
        return absent

    def column(
        self,
        name: str,
        rows: Rows | slice,
        *,
        numeric: bool = False,
        category: bool = False,
        role: str = "Column",
    ) -> Column:
        cells = self._sheet.columns[name]
        if is_text(cells):
            words = _words(cells, rows)
            column = self._numbers(name, words, forced=numeric, strict=category)
            if column is None and numeric:
                raise BenchError(self._not_numbers(name, words, role))
            if column is None and not category:
                column = self._dates(name, words)
            column = column or self._levels(name, words)
        else:
            column = self._typed(name, cells)
            if numeric and column.kind != "number":
                raise BenchError(
                    f"{self._place(name, role)} holds dates, not numbers. Choose another."
                )
        if category:
            return as_category(column)
        if column.kind == "number" and not numeric:
            if (days := dates.from_compact(column.values)) is not None:
                return Column(name, "date", days, column.strays, column.n_strays)
        self._check_finite(column, rows)
        return column

    def _typed(self, name: str, cells: Cells) -> Column:
        if is_number(cells):
            return Column(name, "number", self._unmarked(np.asarray(cells, dtype=np.float64)))
        return Column(name, "date", dates.seconds(cells))

    def _numbers(self, name: str, words: _Words, *, forced: bool, strict: bool) -> Column | None:
        marked = self._marked(words, MISSING_NUMBER)
        filled = np.where(marked, 0, words.counts)
        probed = sample(len(filled), _PROBED_WORDS)
        if len(filled) > _PROBED_WORDS and not read_numbers(words.plain.take(probed)).valid.any():
            return None
        readings = read_numbers(words.plain)
        valid = readings.valid & ~marked
        share = filled[valid].sum() / filled.sum() if filled.any() else float(forced)
        # Many measurements beside a word or two, such as "below limit", are still measurements.
        measured = valid.sum() > 20 and np.count_nonzero(filled[~valid]) <= 2
        if share < (1 if strict else 0.5 if forced else _MOSTLY) and (strict or not measured):
            return None
        if len(readings.currencies) > 1 and not strict:
            raise BenchError(
                f"{self._place(name)} mixes currencies: {' and '.join(readings.currencies)}. "
                "Convert them to one."
            )
        mark = "." if strict else self._mark(name, words, readings, valid)
        values = np.where(valid, readings.values(mark), np.nan)
        return _column(name, "number", self._unmarked(values), words, ~valid & ~marked)

    def _mark(self, name: str, words: _Words, readings: Readings, valid: Mask) -> str:
        doubtful = readings.ambiguous & valid
        if not doubtful.any():
            return "."
        if mark := self._dataset.decimal or readings.mark or self._sheet_mark:
            return mark
        # 1.234 is a decimal except where semicolons hint otherwise, and $1,234 is not one.
        commas = np.asarray(pc.match_substring(readings.digits, ","))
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
        columns = (read_numbers(_plain(pc.unique(head.drop_null()))) for head in self._heads)
        marks = {c.mark for c in columns if c.valid.size and c.valid.mean() > 0.5}
        marks = (marks | {self._sheet.decimal}) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _dates(self, name: str, words: _Words) -> Column | None:
        marked = self._marked(words, MISSING_NUMBER)
        filled = np.where(marked, 0, words.counts)
        enough = max(1, _MOSTLY * filled.sum())
        kind: Literal["date", "clock"] = "date"
        values = np.full(len(filled), np.nan)
        if filled[matching(words.plain, dates.DATE)].sum() >= enough:
            values = dates.read_dates(words.plain, self._dataset.day_first, self._place(name))
        if filled[~np.isnan(values)].sum() < enough:
            kind, values = "clock", dates.read_clocks(words.plain)
        if filled[~np.isnan(values)].sum() < enough:
            return None
        values[marked] = np.nan
        return _column(name, kind, values, words, np.isnan(values) & ~marked)

    def _levels(self, name: str, words: _Words) -> Column:
        # "Yes" is "yes", but in one-letter codes the case is part of the code.
        letter = pc.equal(pc.utf8_length(words.plain), 1)
        labels = pc.if_else(letter, pc.utf8_trim_whitespace(words.written), words.plain)
        codes = np.asarray(pc.rank(labels, tiebreaker="dense")).astype(np.int32)
        codes[self._marked(words, MISSING)] = 0
        # Renumbered without the markers, so that their spelling does not change the checksum.
        codes = np.searchsorted(np.union1d([0], codes), codes).astype(np.int32)
        return Column(name, "category", codes[words.of_row])

    def _marked(self, words: _Words, usual: frozenset[str]) -> Mask:
        return np.asarray(pc.is_in(words.plain, pa.array(usual | self._markers)))

    def _unmarked(self, values: Floats) -> Floats:
        if len(self._marked_numbers):
            return np.where(np.isin(values, self._marked_numbers), np.nan, values)
        return values

    def _split(self, markers: str) -> list[str]:
        """-200,0 is one marker in a file that writes it so, and two otherwise."""
        whole = "," in markers and any(pc.any(pc.equal(h, markers)).as_py() for h in self._heads)
        return [markers] if whole else markers.split(",")

    def _check_finite(self, column: Column, rows: Rows | slice) -> None:
        if column.kind == "number" and (huge := np.abs(column.values[rows]) > 1e150).any():
            row = np.arange(len(column.values))[rows][huge.argmax()]
            value = column.values[row]
            what = "an infinite value" if np.isinf(value) else f"the impossibly large {value:g}"
            marker = "inf,-inf" if np.isinf(value) else value
            raise BenchError(
                f"{self._place(column.name)} has {what} in data row {row + 1:,}. "
                f"Correct it, or read it as missing with --missing={marker}."
            )

    def _not_numbers(self, name: str, words: _Words, role: str) -> str:
        text = ~read_numbers(words.plain).valid & ~self._marked(words, MISSING_NUMBER)
        remedy = "Take it out of --numeric" if role == "Column" else "Choose a --target of numbers"
        return (
            f"{self._place(name, role)} holds text, such as "
            + ", ".join(f'"{word}"' for word in _examples(words, text))
            + f". {remedy}, or list words that stand for no value in --missing."
        )

    def _place(self, name: str, role: str = "Column") -> str:
        return f'{role} "{name}" of {self._sheet.label}'


def as_category(column: Column) -> Column:
    if column.kind == "category":
        return column
    absent = column.absent
    codes = np.zeros(len(absent), dtype=np.int32)
    codes[~absent] = np.unique(column.values[~absent], return_inverse=True)[1] + 1
    return Column(column.name, "category", codes)


def _plain(words: Cells) -> Cells:
    if not pc.all(pc.string_is_ascii(words)).as_py():
        words = pc.utf8_normalize(words, "NFKC")
        words = pc.replace_substring_regex(words, r"\p{Cf}", "")  # zero-width marks
    return pc.utf8_lower(pc.utf8_trim_whitespace(words))


def _words(cells: Cells, rows: Rows | slice) -> _Words:
    encoded = pc.dictionary_encode(cells.fill_null(""))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    of_row = np.asarray(encoded.indices)
    counts = np.bincount(of_row[rows], minlength=len(encoded.dictionary))
    return _Words(encoded.dictionary, _plain(encoded.dictionary), of_row, counts)


def _examples(words: _Words, chosen: Mask) -> tuple[str, ...]:
    return tuple(word[:30] for word in words.written.filter(chosen)[:3].to_pylist())


def _column(
    name: str, kind: Literal["number", "date", "clock"], values: Floats, words: _Words, stray: Mask
) -> Column:
    examples = _examples(words, stray & (words.counts > 0))
    return Column(name, kind, values[words.of_row], examples, int(words.counts[stray].sum()))

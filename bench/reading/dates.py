"""Dates as people write them. Each is read as its own wall clock shows it."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import BenchError
from bench.reading.column import DAY_S, Floats
from bench.reading.names import spaced
from bench.reading.sheet import Cells, matching

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_FIRST = r"^(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)"
_YEAR_LAST = r"^(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<rest>$|[ ,t].*)"
_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"
DATE = (
    rf"{_YEAR_FIRST}|{_YEAR_LAST}|^\d{{4}}[-/]\d\d$|^\d\d?/\d{{4}}$|^\d{{4}}[- ]?q[1-4]$"
    rf"|^([a-z]+,? )?(\d\d?(st|nd|rd|th|\.)?[- /]?)?{_MONTH}\.?[- /,]*(\d\d?[a-z]*,? )?\d{{4}}\b"
    rf"|^\d\d?[- /]{_MONTH}[- /]\d\d\b"
)
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|time stamp|datum|fecha)\b")
# In "sales to date" and "due date balance" the date only says when an amount was counted.
_AMOUNT_NAME = re.compile(
    r"(?<!valid)(?<!effective)(?<!from) (to|by|per|at|on|since|until|as of) (\w+ )?date\b"
    r"|\b(date|timestamp) (\w+ )*(amount|amt|balance|cost|count|income|price|profit"
    r"|revenue|salary|sales|spend|sum|total|usd|eur|gbp)$"
)
_ZONE = r"(:\d\d(\.\d+)?( ?[ap]m)?) ?(z|utc|gmt|[a-z]{1,2}[sde]t)? ?([-+]\d\d(:?\d\d)?)?$"


def seconds(timestamps: Cells) -> Floats:
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[timestamps.type.unit]
    ticks = timestamps.cast(pa.int64())
    whole, part = np.divmod(np.asarray(ticks.fill_null(0)), per_second)
    found: Floats = np.where(np.asarray(ticks.is_null()), np.nan, whole + part / per_second)
    return found


def read_dates(words: Cells, day_first: bool | None, place: str) -> Floats:
    """Seconds since 1970, or NaN. `place` names the column in messages."""
    dated = matching(words, DATE) & ~matching(words, _VERSION)
    values = np.full(len(words), np.nan)
    if dated.any():
        text = _year_first(words.filter(pa.array(dated)), day_first, place)
        try:  # pandas 2 knows only the years 1677 to 2262
            values[dated] = seconds(pc.utf8_upper(text).cast(pa.timestamp("us")))
        except pa.ArrowInvalid:
            values[dated] = _read_loosely(text)
    return values


def from_numbers(name: str, numbers: Floats) -> Floats | None:
    """Dates written as 20240131 or, in a column named as one, as a count of days or seconds."""
    known = ~np.isnan(numbers)
    if known.any() and _DATE_NAME.search(spaced(name)) and not _AMOUNT_NAME.search(spaced(name)):
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        if 18_264 <= low <= high <= 73_050:  # a spreadsheet's 1950 to 2099
            return ((numbers - 25_569) * DAY_S).round()
        for per_second in (1, 1000):  # Unix time from 1990 to 2099
            if 6.3e8 <= low / per_second <= high / per_second <= 4.1e9:
                return numbers / per_second
    if not known.any() or not 19000101 <= numbers[known.argmax()] <= 21001231:
        return None
    digits = pa.array(numbers).cast(pa.string()).to_pandas()
    days = seconds(pa.array(pd.to_datetime(digits, format="%Y%m%d", errors="coerce")))
    fits = (numbers >= 19000101) & (numbers < 21000000) & ~np.isnan(days)
    return days if fits[known].all() else None


def _year_first(words: Cells, day_first: bool | None, place: str) -> Cells:
    year_last = matching(words, _YEAR_LAST)
    if year_last.any():
        if day_first is None:
            day_first = _is_day_first(words.filter(pa.array(year_last)), place)
        order = r"\3-\2-\1\4" if day_first else r"\3-\1-\2\4"
        words = pc.replace_substring_regex(words, _YEAR_LAST, order)
    for pattern, replacement in (
        (r"^((?:69|[7-9]\d)-\d)", r"19\1"),  # two-digit years, as POSIX reads them
        (r"^(\d\d-\d)", r"20\1"),
        (r"^(\d\d?)/(\d{4})$", r"\2-\1"),
        (_YEAR_FIRST, r"\1-\2-\3"),
        (_ZONE, r"\1"),
    ):
        words = pc.replace_substring_regex(words, pattern, replacement)
    return words


def _is_day_first(words: Cells, place: str) -> bool:
    parts = pc.extract_regex(words, _YEAR_LAST)
    a, b = (np.asarray(parts.field(name).cast(pa.int32())) for name in "ab")
    by_day, by_month = (a > 12) & (b <= 12), (b > 12) & (a <= 12)
    if by_day.any() and by_month.any():
        one, other = (words[int(proof.argmax())] for proof in (by_day, by_month))
        raise BenchError(
            f'{place} has both "{one}" and "{other}". Write its dates one way, or --drop it.'
        )
    if by_day.any() or by_month.any():
        return bool(by_day.any())
    if (a == b).all() or matching(words, r"^\d+\.").all():  # nobody writes month.day.year
        return True
    raise BenchError(
        f'{place} has dates such as "{words[int((a != b).argmax())]}", which may have the day or '
        "the month first. Pass --day-first or --month-first."
    )


def _read_loosely(words: Cells) -> Floats:
    text = pc.utf8_upper(words).to_pandas()
    values = np.full(len(text), np.nan)
    for style in ("ISO8601", "mixed"):
        # The lenient parser would read the impossible 2024-13-01 as the 13th of January.
        todo = np.isnan(values) & ~matching(words, r"^\d{4}-(1[3-9]|[2-9]\d)")
        with warnings.catch_warnings(action="ignore"):
            found = pd.to_datetime(text[todo], format=style, errors="coerce", utc=True)
        values[todo] = seconds(pa.array(found))
    return values

"""Numbers as people write them: 1,234.50 and 1.234,50, $12, (12), 12 kg and 12%."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.reading.column import Floats, Mask
from bench.reading.sheet import Cells, matching

# Thousands marks, the Indian way included, or an exponent; never both.
_POINT = (
    r"^-?(([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)$"
)
_COMMA = r"^-?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|(\d+,?\d*|,\d+)(e[-+]?\d+)?)$"
_EITHER_MARK = r"^ *-?[1-9]\d{0,2}[.,]\d{3} *$"
_BARE = r"^-?[\d.,]+(e[-+]?\d+)?$"
_CODES = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "inr": "₹", "rs": "₹"}
_CURRENCY = rf"[a-z]{{0,2}}\p{{Sc}}|{'|'.join(filter(str.isalpha, _CODES))}|chf|cad|aud|cny|kr|zł"
_DRESSED = (
    r"""^(?:'|="?)?(?P<before>[-+(]?) ?"""
    rf"(?:(?P<prefix>{_CURRENCY})\.? ?)??(?P<sign>[-+(]?)"
    r"(?P<digits>(?:\d{1,3}(?:[ '\x{2019}]\d{3})+(?:[.,]\d*)?|[.,]?\d[\d.,]*)(?:e[-+]?\d+)?)"
    rf" ?(?:(?P<suffix>{_CURRENCY})|(?P<unit>%|[\pL°][\pL°/]{{0,7}}[23]?))?(?P<after>[-)]?)\"?$"
)


@dataclass(frozen=True)
class Readings:
    """Each word under either decimal mark; NaN where it is no number that way."""

    point: Floats
    comma: Floats
    digits: Cells
    currencies: tuple[str, ...]

    @property
    def valid(self) -> Mask:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> Mask:
        mask: Mask = ~np.isnan(self.point + self.comma) & (self.point != self.comma)
        return mask

    @property
    def mark(self) -> str | None:
        """The decimal mark, if these words prove it."""
        # A workbook's true numbers arrive with an exponent, and say nothing of its typed ones.
        typed = ~matching(self.digits, "e")
        points = np.count_nonzero(typed & np.isnan(self.comma) & ~np.isnan(self.point))
        commas = np.count_nonzero(typed & np.isnan(self.point) & ~np.isnan(self.comma))
        if points or commas:
            return "." if points >= 10 * commas else "," if commas >= 10 * points else None
        # Beside 985, 1,230 has a thousands mark: with three fixed decimals, 985 would be 985,000.
        padded = self.ambiguous & matching(self.digits, "0$")
        if padded.any() and matching(self.digits, r"^-?[1-9]\d\d$").any():
            return "." if matching(self.digits, ",")[padded].all() else ","
        return None

    def values(self, mark: str) -> Floats:
        """`mark` settles the words that both marks can read."""
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def read_plain(cells: Cells, mark: str | None) -> Floats | None:
    """The fast way, for text that is all plain numbers. With no `mark`, the first cells tell."""
    head = cells[:200]
    if mark is None:
        certain = ~matching(head, _EITHER_MARK)
        mark = next((m for m in ".," if (certain & matching(head, f"[{m}]")).any()), None)
    if not matching(head.drop_null(), r"^ *[-+]?[\d.,]+([eE][-+]?\d+)? *$").all():
        return None
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    cells = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    cells = pc.ascii_trim_whitespace(cells) if matching(head, " ").any() else cells
    try:
        return np.asarray(cells.cast(pa.float64()), dtype=np.float64)
    except pa.ArrowInvalid:
        return None


def read_numbers(words: Cells) -> Readings:
    """`words` are trimmed, in lower case and in Unicode's compatibility form."""
    digits, factor, currencies = words, np.ones(len(words)), tuple[str, ...]()
    dressed = ~matching(words, _BARE)
    if dressed.any():
        plain = pc.replace_substring_regex(words.filter(pa.array(dressed)), "[−–]", "-")
        plain = pc.replace_substring_regex(plain, r"(\d)[.,]-", r"\1")  # a price of 12,-
        parts = pc.extract_regex(plain, _DRESSED)
        before, prefix, sign, found, suffix, unit, after = (
            part.fill_null("") for part in parts.flatten()
        )
        digits = pc.replace_with_mask(
            words, dressed, pc.replace_substring_regex(found, r"[ '\x{2019}]", "")
        )
        signs = pc.binary_join_element_wise(before, sign, after, "")
        factor[dressed] = np.select(
            [matching(signs, r"^\+?$"), matching(signs, r"^(-|\(\))$")], [1.0, -1.0], np.nan
        )
        factor /= _unit_divisors(
            pc.replace_with_mask(pa.repeat("", len(words)), dressed, unit), digits
        )
        symbols = {*prefix.unique().to_pylist(), *suffix.unique().to_pylist()} - {""}
        currencies = tuple(sorted({_CODES.get(symbol, symbol) for symbol in symbols}))

    point = factor * _cast(digits, _POINT, ",")
    infinite = matching(words, r"^[-+−]?(inf(inity)?|∞)$")
    point[infinite] = np.where(matching(words, "^[-−]")[infinite], -np.inf, np.inf)
    comma = factor * _cast(digits, _COMMA, ".")
    comma[infinite] = point[infinite]
    return Readings(point, comma, digits, currencies)


def _unit_divisors(units: Cells, digits: Cells) -> Floats:
    """Only the column's commonest unit counts: 3 kg among grams is not 3."""
    counted = pc.value_counts(units.filter(pc.match_substring_regex(digits, "[1-9]"))).to_pylist()
    usual = max(counted, key=lambda entry: entry["counts"])["values"] if counted else ""
    agrees = np.asarray(pc.equal(units, usual)) | matching(digits, "^[0.,]+$")
    divisors: Floats = np.where(agrees, 100.0 if usual == "%" else 1.0, np.nan)
    return divisors


def _cast(digits: Cells, pattern: str, thousands: str) -> Floats:
    valid = matching(digits, pattern)
    plain = pc.replace_substring(
        pc.replace_substring(digits.filter(pa.array(valid)), thousands, ""), ",", "."
    )
    values = np.full(len(digits), np.nan)
    values[valid] = np.asarray(plain.cast(pa.float64()))
    return values

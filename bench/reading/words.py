"""A text column as its distinct words, so that each is interpreted once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.reading.column import Column, Floats, Kind, Mask, Rows
from bench.reading.sheet import Cells

# The usual ways of writing that a value is missing, in lower case.
MISSING = frozenset(
    {"", "?", "-", "--", "---", "–", "—", ".", "..", "...", "\\n", "(blank)", "(null)", "<na>"}
    | {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "missing"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Among numbers these are gaps too, but among words they are levels like any other.
MISSING_NUMBER = MISSING | {"none", "nil", "unknown", "undefined", "n.d.", "nd"}


@dataclass(frozen=True)
class Words:
    written: Cells
    plain: Cells
    of_row: Rows
    counts: Rows  # among the rows in use

    def among(self, markers: frozenset[str]) -> Mask:
        return np.asarray(pc.is_in(self.plain, pa.array(markers)))

    def examples(self, chosen: Mask) -> tuple[str, ...]:
        return tuple(word[:30] for word in self.written.filter(pa.array(chosen))[:3].to_pylist())

    def measures(self, name: str, kind: Kind, values: Floats, stray: Mask) -> Column:
        """The column of numbers or dates, given one of `values` for each distinct word."""
        examples = self.examples(stray & (self.counts > 0))
        return Column(name, kind, values[self.of_row], examples, int(self.counts[stray].sum()))

    def levels(self, name: str, missing: Mask) -> Column:
        # "Yes" is "yes", but in one-letter codes the case is part of the code.
        letter = pc.equal(pc.utf8_length(self.plain), 1)
        labels = pc.if_else(letter, pc.utf8_trim_whitespace(self.written), self.plain)
        ranks = np.asarray(pc.rank(labels, tiebreaker="dense"))
        codes = Column(name, "number", np.where(missing, np.nan, ranks)).as_category()
        return codes.take(self.of_row)


def words_of(cells: Cells, rows: Rows | slice = slice(None)) -> Words:
    encoded = pc.dictionary_encode(cells.fill_null(""))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    of_row = np.asarray(encoded.indices)
    counts = np.bincount(of_row[rows], minlength=len(encoded.dictionary))
    return Words(encoded.dictionary, plain(encoded.dictionary), of_row, counts)


def plain(words: Cells) -> Cells:
    """Trimmed, in lower case and in Unicode's compatibility form."""
    if not pc.all(pc.string_is_ascii(words)).as_py():
        words = pc.utf8_normalize(words, "NFKC")
        words = pc.replace_substring_regex(words, r"\p{Cf}", "")  # zero-width marks
    return pc.utf8_lower(pc.utf8_trim_whitespace(words))

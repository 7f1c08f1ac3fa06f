"""What a command has to say, apart from the format it is printed in."""

from dataclasses import dataclass
from typing import Any

import msgspec

from bench.core.privacy import scrubbed, without_secrets


@dataclass(frozen=True, kw_only=True)
class Section:
    """A table of plain text with a title above and sentences below. Any part may be empty."""

    title: str = ""
    headers: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    numeric: frozenset[str] = frozenset()  # headers of the columns to align right
    notes: tuple[str, ...] = ()
    values: tuple[tuple[float | None, ...], ...] = ()  # the numbers behind `rows`, for sorting


@dataclass(frozen=True, kw_only=True)
class Document:
    """`sections` are for people; `json` prints `data`, and `csv` prints `data[records]`."""

    sections: tuple[Section, ...]
    data: dict[str, Any]  # whatever msgspec can encode, dataclasses included
    records: str = "rows"

    def plain_data(self) -> Any:
        """With no password in it, and null for what is not finite."""
        cleaned = scrubbed(msgspec.to_builtins(self.data), without_secrets)
        return msgspec.json.decode(msgspec.json.encode(cleaned))

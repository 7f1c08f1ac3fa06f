"""The records of the JSON, one to a line."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any

from bench.output.document import Document
from bench.output.text import printable

FORMULA = ("=", "+", "-", "@")


def render(document: Document) -> str:
    records = [dict(_cells(record)) for record in document.plain_data()[document.records]]
    names = list(dict.fromkeys(name for record in records for name in record))
    text = io.StringIO()
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().removesuffix("\n")


def _cells(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, str):
            # A spreadsheet runs such a cell as a formula, unless an apostrophe comes first.
            yield name, "'" * value.lstrip().startswith(FORMULA) + printable(value)
        else:
            yield name, json.dumps(value) if isinstance(value, list | dict | bool) else value

"""Weka's ARFF files."""

import re
from collections.abc import Iterable

import arff

from bench.core.errors import BenchError
from bench.reading.names import distinct
from bench.reading.sheet import Sheet, from_values

# liac-arff knows no dates and no ranges, and cuts the decimals off an "integer".
_RETYPED = re.compile(
    r"""(?i)^\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+(date|integer|real|numeric)\b.*"""
)


def read_arff(lines: Iterable[str], label: str) -> Sheet:
    try:
        found = arff.load(map(_readable, lines))
    except arff.ArffException as error:
        raise BenchError(f"{label} is not valid ARFF: {error} Correct that line.") from error
    names = distinct(name for name, _ in found["attributes"])
    columns = map(from_values, zip(*found["data"], strict=True))
    declared = zip(names, found["attributes"], strict=True)
    return Sheet(
        label=label,
        columns=dict(zip(names, columns, strict=False)),  # no columns where there are no rows
        categorical=frozenset(name for name, (_, kind) in declared if isinstance(kind, list)),
    )


def _readable(line: str) -> str:
    if match := _RETYPED.match(line):
        return f"@attribute {match[1]} {'string' if match[2].lower() == 'date' else 'real'}"
    return line.strip().replace("\t", " ") if line.lstrip().startswith("@") else line.strip()

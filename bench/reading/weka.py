"""Weka's ARFF files."""

import re
from collections.abc import Sequence
from dataclasses import replace

import arff
import numpy as np

from bench.core.errors import BenchError
from bench.reading.sheet import Origin, Sheet, from_columns, from_values

# liac-arff knows no dates and no ranges, and cuts the decimals off an "integer".
_RETYPED = re.compile(
    r"""(?i)^\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+(date|integer|real|numeric)\b.*"""
)


def read_arff(lines: Sequence[str], label: str) -> Sheet:
    try:
        found = arff.load(map(_readable, lines))
    except arff.ArffException as error:
        raise BenchError(f"{label} is not valid ARFF: {error} Correct that line.") from error
    written = [n for n, line in enumerate(lines, start=1) if line.strip()[:1] not in "%"]
    data_lines = np.array(written[len(written) - len(found["data"]) :], dtype=np.intp)
    columns = map(from_values, zip(*found["data"], strict=True))  # none where there are no rows
    named = [
        (name, cells.dictionary_encode() if isinstance(kind, list) else cells)
        for (name, kind), cells in zip(found["attributes"], columns, strict=False)
    ]
    return replace(from_columns(label, named), origins=(Origin(label, "line", data_lines),))


def _readable(line: str) -> str:
    if match := _RETYPED.match(line):
        return f"@attribute {match[1]} {'string' if match[2].lower() == 'date' else 'real'}"
    return line.strip().replace("\t", " ") if line.lstrip().startswith("@") else line.strip()

"""The column to predict, and the rows that have it."""

import numpy as np

from bench.core.errors import BenchError, suggest
from bench.reading.column import Column, Rows
from bench.reading.names import find

FEWEST_ROWS = 10


def find_target(wanted: str | None, names: list[str], label: str) -> str:
    if wanted is None:
        raise BenchError(
            f"Name the column of {label} to predict with --target. {suggest('', names)}"
        )
    name = find(wanted, names, label)
    if f"{name} (2)" in names:
        raise BenchError(f'{label} has two columns named "{name}". Rename one.')
    return name


def usable_rows(target: Column) -> tuple[Rows, list[str]]:
    """The rows with a target, and a sentence about any others."""
    rows, notes = np.flatnonzero(~target.absent), []
    if lacking := len(target.values) - len(rows):
        notes.append(
            f'Left out {lacking:,} of {len(target.values):,} rows: no number in "{target.name}".'
        )
    if len(rows) <= FEWEST_ROWS:
        return rows, notes
    y = target.values[rows]
    for end, others, where in ((y[-1], slice(-1), "last"), (y[0], slice(1, None), "first")):
        # A total, labelled or not. In 1, 2, 4, 8, … the last is nearly the sum too, hence 0.45.
        rest = y[others]
        if rest.min() >= 0 and rest.max() < 0.45 * end and abs(rest.sum() - end) <= 1e-6 * end:
            note = f'Left out the {where} row: its "{target.name}" is the total of the others.'
            return rows[others], [*notes, note]
    return rows, notes


def check_target(target: Column, label: str) -> None:
    if (n_rows := len(target.values)) < FEWEST_ROWS:
        raise BenchError(
            f'{label} has too few rows: {n_rows} with a number in "{target.name}". '
            f"Training and testing need at least {FEWEST_ROWS}."
        )
    if not np.ptp(target.values):
        raise BenchError(
            f'The target "{target.name}" of {label} is constant: it is {target.values[0]:g} in '
            "every row, so there is nothing to predict. Choose another --target."
        )

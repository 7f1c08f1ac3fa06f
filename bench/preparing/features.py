"""How a column becomes a fixed number of inputs, with all else learnt from training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bench.reading.column import DAY_S, Column, Floats, Rows

_RARE = 5  # a level with fewer rows has no input of its own
_YEAR_S = 365.2425 * DAY_S
_CYCLES = {"season": _YEAR_S, "weekday": 7 * DAY_S, "time of day": DAY_S}


@dataclass(frozen=True)
class Feature:
    """A column and the inputs that it becomes. Their number is the same for every split."""

    column: Column
    log: float | None = None  # c in log(c + x)
    levels: int = 0  # that get an input each
    grouped: int = 0  # levels that share one more input
    calendar: tuple[str, ...] = ()
    ignored: str = ""  # why it becomes no input, if it does not

    @property
    def width(self) -> int:
        if self.column.kind == "category":
            return self.levels + bool(self.grouped)
        return sum(2 if part in _CYCLES else 1 for part in self.calendar) or 1

    @property
    def treatment(self) -> str:
        if self.column.kind == "category":
            rare = f", {self.grouped:,} rare ones grouped" if self.grouped else ""
            return f"one-hot, {self.levels:,} levels{rare}"
        steps = [", ".join(self.calendar)] if self.calendar else []
        if self.log is not None:
            steps.append(f"log({self.log:g} + x)")
        if self.column.absent.any():
            steps.append("median where missing")
        return ", ".join([*steps, "standardised"])

    def take(self, rows: Rows) -> Feature:
        return replace(self, column=self.column.take(rows))

    def inputs(self, order: Rows, n_train: int) -> Iterator[Floats]:
        """Each input for the rows in `order`, of which the first `n_train` are for training."""
        values = self.column.values[order]
        if self.column.kind == "category":
            yield from self._one_hot(values, n_train)
        elif self.calendar:
            for part in _calendar(values, self.calendar):
                yield _imputed(part, n_train)
        else:
            yield _imputed(values if self.log is None else np.log(self.log + values), n_train)

    @property
    def names(self) -> list[str]:
        """Of each input, unless the column is a category."""
        waves = {part: (f"{part}_sin", f"{part}_cos") for part in _CYCLES}
        parts = [each for part in self.calendar for each in waves.get(part, (part,))]
        name = self.column.name
        return [f"{name}_{part.replace(' ', '_')}" for part in parts] or [name]

    @property
    def cardinality(self) -> int:
        return self.levels + self.grouped + 1

    def indices(self, order: Rows, n_train: int) -> Rows:
        """A category's, below its cardinality. 0 stands for every level that training lacks."""
        codes = self.column.values[order]
        seen = np.bincount(codes[:n_train], minlength=codes.max() + 1) > 0
        indices: Rows = (seen.cumsum() * seen)[codes]
        return indices

    def _one_hot(self, codes: Rows, n_train: int) -> Iterator[Floats]:
        counts = np.bincount(codes[:n_train])
        commonest = np.argsort(-counts, kind="stable")[: self.levels]
        chosen = np.sort(commonest[counts[commonest] > 0])
        for level in np.pad(chosen, (0, self.levels - len(chosen)), constant_values=-1):
            yield (codes == level).astype(np.float64)
        if self.grouped:
            yield np.isin(codes, chosen, invert=True).astype(np.float64)


def feature(column: Column, known: slice, *, max_levels: int, log: float | None) -> Feature:
    """Size a column's inputs on the `known` rows: all but those of a test file."""
    values = column.values[known]
    if column.kind == "number":
        return Feature(column, log=log)
    if column.kind == "clock":
        return Feature(column, calendar=("time of day",))
    if column.kind == "clock or duration":
        return Feature(column, calendar=("length", "time of day"))
    if column.kind == "date":
        return Feature(column, calendar=_calendar_parts(values[~np.isnan(values)]))
    counts = np.bincount(values)
    present = int(np.count_nonzero(counts))
    common = int(np.count_nonzero(counts >= max(1, min(_RARE, len(values) // 20))))
    levels = present if present <= min(common + 1, max_levels) else min(common, max_levels - 1)
    return Feature(column, levels=levels, grouped=present - levels)


def _calendar_parts(seconds: Floats) -> tuple[str, ...]:
    """Only cycles that the dates go round: part of a cycle is a trend, and extrapolates wildly."""
    days = np.unique(seconds // DAY_S)
    if len(days) < 2:
        return ("trend", "time of day")[: 1 + bool(np.ptp(seconds % DAY_S))] if len(days) else ()
    step = np.diff(days).min()  # in weekly or monthly data the weekday says nothing
    parts = {
        "trend": True,
        "season": np.ptp(days) >= 300 and step < 300,
        "weekday": np.ptp(days) >= 6 and step < 7,
        "weekend": np.ptp(days) >= 6 and step < 7,
        "time of day": np.ptp(seconds % DAY_S) > 0,
    }
    return tuple(part for part, varies in parts.items() if varies)


def _weekday(seconds: Floats) -> Floats:
    """Monday is 0."""
    return (seconds // DAY_S + 3) % 7


def _calendar(seconds: Floats, parts: tuple[str, ...]) -> Iterator[Floats]:
    for part in parts:
        if part == "trend":
            yield (seconds - 946_684_800) / _YEAR_S  # years since 2000
        elif part == "length":
            yield seconds / 3600
        elif part == "weekend":
            yield _weekday(seconds) // 5
        else:
            elapsed = _weekday(seconds) * DAY_S if part == "weekday" else seconds % _CYCLES[part]
            angle = 2 * np.pi * elapsed / _CYCLES[part]
            # Rounded, or standardising would magnify sin(pi) = 1e-16 into a signal.
            yield np.sin(angle).round(12)
            yield np.cos(angle).round(12)


def _imputed(values: Floats, n_train: int) -> Floats:
    absent = np.isnan(values)
    if absent.any():
        seen = values[:n_train][~absent[:n_train]]
        values[absent] = np.median(seen) if len(seen) else 0.0
    return values

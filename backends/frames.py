"""A DataFrame as plain arrays, which cross to a worker whatever its version of pandas."""

from dataclasses import dataclass

from backends.protocol import Array


@dataclass(frozen=True, kw_only=True)
class FrameColumn:
    name: str
    values: Array  # numbers, booleans or datetime64; with `levels`, places in it, -1 for missing
    levels: tuple[str | int | float, ...] | None = None
    categorical: bool = False  # whether levels become pandas's `category`, or else plain text


@dataclass(frozen=True)
class Frame:
    columns: tuple[FrameColumn, ...]

"""What one pair of processes gives, for either kind of work."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

_BOTH_BUSY = 10  # times the patience: where neither side is done, neither is hung by comparison


@dataclass(frozen=True)
class Outcome:
    """Of one benchmark or command, on one side."""

    status: Literal["ok", "failed", "timeout", "skipped"]
    reason: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    profile: Mapping[str, float] = field(default_factory=dict)


type Pair = tuple[Outcome, Outcome]  # the base's, then the new side's


class Runner(Protocol):
    """Runs a kind of work on two sides."""

    names: list[str]  # of all that it can measure
    settled: dict[str, Pair]  # those that need no measuring, such as a file that fails to load

    def measure(
        self, names: Sequence[str], lane: int, core: int | None, *, turn: int, profile: bool
    ) -> dict[str, Pair]:
        """In fresh processes, both on `core`, or else one after the other."""

    def kill(self) -> None: ...


class Patience:
    """How long to wait for the sides to reach the same point."""

    def __init__(self, seconds: float, n_sides: int) -> None:
        self._began, self._seconds = time.monotonic(), seconds
        self._limit_s = seconds * (_BOTH_BUSY if n_sides > 1 else 1)

    def one_has_arrived(self) -> None:
        self._limit_s = min(self._limit_s, self._seconds + 3 * (time.monotonic() - self._began))

    @property
    def left_s(self) -> float:
        return self._began + self._limit_s - time.monotonic()

    @property
    def expired(self) -> Outcome:
        reason = f"not done after {self._limit_s:.0f} s. If it takes that long, raise --max-seconds"
        return Outcome("timeout", reason)

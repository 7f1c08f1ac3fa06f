"""What `check` made of a run. It decides which runs later checks measure against."""

from typing import Literal

from msgspec import Struct


class Outcome(Struct, frozen=True, kw_only=True, tag="outcome"):
    """A run's last outcome is the one that holds. It stays "pending" if `check` was stopped."""

    result: Literal["pending", "passed", "failed", "accepted"]
    barred: tuple[int, ...] = ()  # cases, by place in the header, that may not join a baseline

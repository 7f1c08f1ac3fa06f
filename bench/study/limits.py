"""What counts as a regression: the `[[limits]]` tables of a study file."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Limit:
    """Thresholds and budgets, by metric, for the cases that match every selector given."""

    dataset: str | None = None
    model: str | None = None
    backend: str | None = None
    loop: str | None = None
    device: str | None = None
    threshold: dict[str, float] = field(default_factory=dict)
    max: dict[str, float] = field(default_factory=dict)
    min: dict[str, float] = field(default_factory=dict)

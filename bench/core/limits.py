"""What counts as a regression: the `[[limits]]` tables of a study file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.core.case import SELECTORS, Case
from bench.core.errors import BenchError, suggest
from bench.core.metrics import JUDGED, METRICS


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

    def __post_init__(self) -> None:
        if not (self.threshold or self.max or self.min):
            raise ValueError("It limits nothing. Give it a `threshold`, a `max` or a `min`")
        tables = (("threshold", JUDGED), ("max", METRICS), ("min", METRICS))
        for table, metrics in tables:
            for metric, value in getattr(self, table).items():
                if metric not in metrics:
                    raise ValueError(
                        f'`{table}` has no metric "{metric}". {suggest(metric, metrics)}'
                    )
                if not math.isfinite(value):
                    raise ValueError(f"{table}.{metric} is {value}. Give a finite number")
        for metric, value in self.threshold.items():
            # 5 or 10 is far more often a percentage than a wish to allow six times the time.
            if not 0 < value < 2:
                raise ValueError(
                    f"threshold.{metric} is {value:g}. Give a fraction above 0 and below 2, "
                    "such as 0.1 for 10%"
                )
        for metric in self.max.keys() & self.min.keys():
            if self.min[metric] > self.max[metric]:
                raise ValueError(f"min.{metric} is above max.{metric}, so no case can meet both")

    def picks(self, case: Case) -> bool:
        return all(getattr(self, name, None) in (None, *case.picked_by(name)) for name in SELECTORS)


def with_threshold(limits: Sequence[Limit], threshold: float | None) -> tuple[Limit, ...]:
    """`--threshold` comes last, and so holds."""
    try:
        return *limits, *([] if threshold is None else [Limit(threshold={"train_s": threshold})])
    except ValueError as error:
        raise BenchError(f"{str(error).replace('threshold.train_s', '--threshold')}.") from error

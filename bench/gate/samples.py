"""What was measured of one case on both sides. The measure makes it, and the judge reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.core.case import Case
from bench.core.trial import Trial


@dataclass(frozen=True, kw_only=True)
class Samples:
    label: str
    case: Case  # as the new side has it
    seeds: Sequence[int]  # the study's own, which budgets are for
    new: Sequence[Trial]
    base: Sequence[Trial] | None = None  # None for a case that only the new side has
    # Where the two were measured in pairs, the number of the processes that made each pair.
    processes: Sequence[int] | None = None
    shared_core: bool = False  # then a training's time is its CPU time plus its blocked time
    obstacles: Mapping[str, str] = field(default_factory=dict)  # why a metric is not comparable
    profiles: Sequence[Mapping[str, float]] = ()  # each side's seconds, by function


def problem_of(trials: Sequence[Trial] | None) -> Trial | None:
    return next((trial for trial in trials or () if trial.status != "ok"), None)

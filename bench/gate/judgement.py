"""What `ab`, `compare` and `check` conclude."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from bench.core.case import Coordinates
from bench.core.errors import BenchError
from bench.core.metrics import METRICS
from bench.stats.intervals import Interval
from bench.stats.verdict import Verdict

type Outcome = Verdict | Literal["broken"]  # a case that fails on both sides

GRAVEST_FIRST: tuple[Outcome, ...] = ("worse", "broken", "inconclusive", "better", "same")
STATUS = "status"  # the metric of a verdict on a case that failed, recovered or vanished


class Untestable(BenchError):
    """The side to be judged cannot be read, installed or started."""


@dataclass(frozen=True, kw_only=True)
class MetricVerdict(Coordinates):
    """One metric of one case. `ratio` is new ÷ base, so for a throughput under 1 is a loss."""

    metric: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Outcome
    reason: str | None = None
    base: float | None = None
    new: float | None = None  # `base` times `ratio`
    threshold: float | None = None  # None where the two sides were not judged against each other
    over_budget: bool = False
    samples: int = 0  # trials of the new side
    case: str  # in words, with whatever tells it from the others

    @property
    def cost(self) -> Interval:
        """The ratio, turned so that above 1 is bad."""
        shown = Interval(self.ratio or 1.0, self.low or 0.0, self.high or float("inf"))
        return shown.inverse() if self.ratio and METRICS[self.metric].higher_is_better else shown


@dataclass(frozen=True, kw_only=True)
class Hotspot:
    """A function that takes longer. Both shares are of the base's time."""

    case: str
    function: str
    base_share: float
    new_share: float


@dataclass(frozen=True)
class Loosening:
    metric: str
    limit: str  # "threshold", "maximum" or "minimum"
    base: float
    new: float | None  # None where a budget was removed


@dataclass(frozen=True, kw_only=True)
class Judgement:
    base: str  # the two sides, in words; empty where there is no baseline yet
    new: str
    rows: tuple[MetricVerdict, ...]
    changed: tuple[str, ...] = ()  # such as "jax 0.4.31 → 0.5.0"
    added: tuple[str, ...] = ()  # cases with nothing to be judged against
    hotspots: tuple[Hotspot, ...] = ()
    loosened: tuple[Loosening, ...] = ()
    partners: Mapping[str, int] = field(default_factory=dict)  # each case's place in the base
    notes: tuple[str, ...] = ()
    strict: bool = False  # what was not decided is a finding too
    unproven: bool = False  # a baseline is lost, and its stored times cannot stand in for it
    accepted: bool = False  # differences from the base were declared deliberate
    of_work: bool = False  # of a team's benchmarks or command, and not of a study's cases

    def noting(self, *notes: str) -> Judgement:
        return replace(self, notes=(*self.notes, *notes))

    def counts_against(self, row: MetricVerdict) -> bool:
        bad = row.verdict in ("worse", "broken")
        if self.accepted:  # which neither mends a failed case nor lifts a budget
            return bad and (row.over_budget or row.metric == STATUS)
        return bad or (self.strict and row.verdict == "inconclusive")

    @property
    def judged_nothing(self) -> bool:
        return all(row.threshold is None for row in self.rows)

    @property
    def finding(self) -> bool:
        """Whether the command exits with 1."""
        unearned = self.strict and self.judged_nothing and not self.accepted
        return unearned or self.unproven or any(map(self.counts_against, self.rows))

    @property
    def verdict(self) -> Outcome:
        """The gravest of the rows'."""
        found = {row.verdict for row in self.rows} | (
            {"inconclusive"} if self.judged_nothing else set()
        )
        return next(verdict for verdict in GRAVEST_FIRST if verdict in found)

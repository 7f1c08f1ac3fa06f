"""What `ab`, `compare` and `check` conclude."""

from dataclasses import dataclass

from bench.core.errors import BenchError
from bench.gate.rules import Verdict

CaseKey = tuple[str | int | None, ...]

STATUS = "status"  # the metric of a row about a case that failed, recovered or vanished


class Untestable(BenchError):
    """The side to be judged cannot be read, installed or started."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One metric of one case. `ratio` is new ÷ base, so for a throughput under 1 is a loss."""

    dataset: str
    model: str
    backend: str
    loop: str
    device: str
    metric: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict
    reason: str | None = None
    base: float | None = None  # as `show` prints them
    new: float | None = None
    threshold: float | None = None  # None where the two sides were not judged against each other
    over_budget: bool = False
    samples: int = 0  # trials of the new side
    case: str  # in words, with whatever tells it from the others
    threads: int
    batch_size: int | None
    width: int | None
    rows: int | None

    @property
    def key(self) -> CaseKey:
        """The case, whichever backend trained it."""
        swept = self.threads, self.batch_size, self.width, self.rows
        return self.dataset, self.model, self.loop, self.device, *swept

    @property
    def loss(self) -> float:
        """The ratio, turned so that above 1 is bad."""
        ratio = self.ratio or 1.0
        return 1 / ratio if self.metric.endswith("_per_s") else ratio


@dataclass(frozen=True, kw_only=True)
class Judgement:
    base: str  # the two sides, in words; empty where there is no history yet
    new: str
    rows: tuple[Row, ...]
    changed: tuple[str, ...] = ()  # such as "jax 0.4.31 → 0.5.0"
    added: tuple[str, ...] = ()  # cases with nothing to be judged against
    notes: tuple[str, ...] = ()
    strict: bool = False  # an inconclusive verdict is a finding too
    accepted: bool = False  # differences from the base were declared deliberate

    def counts_against(self, row: Row) -> bool:
        if self.accepted:  # which neither mends a failed case nor lifts a budget
            return row.verdict == "worse" and (row.over_budget or row.metric == STATUS)
        return row.verdict == "worse" or (self.strict and row.verdict == "inconclusive")

    @property
    def finding(self) -> bool:
        """Whether the command exits with 1."""
        return any(map(self.counts_against, self.rows))

    @property
    def verdict(self) -> Verdict:
        """The gravest of the rows'."""
        found = {row.verdict for row in self.rows}
        order: tuple[Verdict, ...] = ("worse", "inconclusive", "better", "same")
        return next((verdict for verdict in order if verdict in found), "inconclusive")

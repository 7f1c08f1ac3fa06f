"""From two sides to verdicts, alike for every gate: status, each metric, and budgets."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from bench.core.case import SELECTORS, Case
from bench.core.labels import labels
from bench.core.limits import Limit
from bench.core.metrics import JUDGED, METRICS, Metric
from bench.gate.judgement import STATUS, MetricVerdict
from bench.gate.sides import Side
from bench.stats.intervals import Interval, paired_by_seed
from bench.stats.verdict import Verdict, verdict
from bench.store.pytest_benchmark import FOREIGN

_EXACT_FIT = 1 - 1e-12  # an R² that leaves only rounding, whose ratios mean nothing


@dataclass(frozen=True, kw_only=True)
class Standard:
    """What a gate holds its cases to."""

    limits: Sequence[Limit]
    fine: bool  # which of a metric's margins
    cases: int  # that share the risk of a false alarm
    error_risk: float = 0.005
    cost_risk: float = 0.01

    def confidence(self, metric: Metric) -> float:
        risk = self.cost_risk if metric.depends_on_machine else self.error_risk
        return 1 - 2 * risk / max(self.cases, 1)

    def margin(self, base: Side, case: Case, metric: Metric) -> float:
        """The last threshold that picks the case, or the least amount where that is more."""
        usual = metric.fine if self.fine else metric.coarse
        assert usual
        given = [limit.threshold.get(metric.name) for limit in self.limits if limit.picks(case)]
        fraction = next(filter(None, reversed(given)), usual.fraction)
        if case.backend == FOREIGN or not usual.amount:  # that tool repeats a call until it shows
            return fraction
        return max(fraction, usual.amount / median(base.costs(metric).values()))


# The interval on a cost that depends on the machine, and why it may not be judged, if so.
type CostEstimator = Callable[[Metric, float], tuple[Interval, str | None]]


def _row(side: Side, metric: str, found: Verdict, reason: str | None = None) -> MetricVerdict:
    return MetricVerdict(
        **side.case.coordinates,
        case=side.label,
        metric=metric,
        verdict=found,
        reason=reason,
        new=None if metric == STATUS else side.figure(metric),
        samples=len(side.result.timed),
    )


def vanished(cases: Sequence[Case], matched: Iterable[int]) -> tuple[MetricVerdict, ...]:
    """A row for each of the base's cases that has no partner."""
    left = set(range(len(cases))).difference(matched)
    told: dict[str, Any] = {"verdict": "inconclusive", "reason": "vanished: not in the new run"}
    return tuple(
        MetricVerdict(**case.coordinates, case=label, metric=STATUS, **told)
        for place, (case, label) in enumerate(zip(cases, labels(cases), strict=True))
        if place in left
    )


def is_excused(base: Side | None, new: Side) -> bool:
    """A default backend that cannot exist here, and did not before."""
    optional = not (new.run.names_backends or new.run.trained_nothing or (base and base.result.ok))
    return optional and new.result.row.status == "unavailable"


def _status(base: Side | None, new: Side, live: bool) -> MetricVerdict | None:
    """None where the new side has figures, and so has the base if there is one."""
    if new.problem:
        problem = f"{new.problem.status}: {new.problem.reason}"
        past = "used to pass, now " if base and base.result.ok else ""
        return _row(new, STATUS, "worse", past + problem)
    if not new.trials or (base and not base.trials):
        return _row(new, STATUS, "inconclusive", "a run has not reached this case")
    if base and base.problem and live:
        return _row(new, STATUS, "inconclusive", f"the base does not run: {base.problem.reason}")
    if base and base.problem:
        return _row(new, STATUS, "better", f"passes now, was {base.problem.status}")
    return None


def _errors(
    base: Side, new: Side, metric: Metric, confidence: float
) -> tuple[Interval, str | None]:
    """Judged on any machine and under any settings, as long as the test rows are the same."""
    then, now = base.costs(metric), new.costs(metric)
    exact = all((side.figure("r2") or 0) > _EXACT_FIT for side in (base, new))
    interval = paired_by_seed(then if exact else now, then, confidence)
    if interval and base.case.checksum == new.case.checksum:
        return Interval(1, 1, 1) if then == now else interval, None
    ratio = median(now.values()) / (median(then.values()) or math.inf)
    return Interval(ratio), "the data differ" if interval else "no seed in common"


def _metric(
    base: Side, new: Side, metric: Metric, standard: Standard, estimate: CostEstimator
) -> MetricVerdict:
    confidence = standard.confidence(metric)
    if metric.depends_on_machine:
        cost, obstacle = estimate(metric, confidence)
    else:
        cost, obstacle = _errors(base, new, metric, confidence)
    margin = standard.margin(base, new.case, metric)
    row = _row(new, metric.name, "inconclusive", obstacle and f"not judged: {obstacle}")
    if not obstacle:
        found = verdict(cost, margin)
        reason = "its interval is too wide to tell" if found == "inconclusive" else None
        row = replace(row, verdict=found, reason=reason, threshold=margin)
    shown = cost.inverse() if metric.higher_is_better else cost
    low, high = (shown.low, shown.high) if cost.bounded else (None, None)
    return replace(row, ratio=shown.ratio, low=low, high=high, base=base.figure(metric.name))


def judge_case(
    base: Side | None,
    new: Side,
    standard: Standard,
    estimate: CostEstimator | None = None,
    *,
    live: bool = False,
) -> list[MetricVerdict]:
    """Without a base, only the case's status and budgets are judged."""
    if is_excused(base, new):
        return []
    rows = [status] if (status := _status(base, new, live)) else []
    if base and estimate and not status:
        shared = (METRICS[n] for n in JUDGED if base.costs(METRICS[n]) and new.costs(METRICS[n]))
        rows = [_metric(base, new, metric, standard, estimate) for metric in shared]
    return _with_budgets(rows, new, standard.limits) if new.result.ok else rows


def _with_budgets(
    rows: Sequence[MetricVerdict], side: Side, limits: Sequence[Limit]
) -> list[MetricVerdict]:
    by_metric = {row.metric: row for row in rows}
    budgets = [
        (metric, bound, word)
        for limit in limits
        if limit.picks(side.case)
        for word, table in (("maximum", limit.max), ("minimum", limit.min))
        for metric, bound in table.items()
    ]
    for metric, bound, word in budgets:
        if (value := side.figure(metric)) is None:
            by_metric[metric] = _row(side, metric, "inconclusive", f"no figure to hold to a {word}")
            continue
        row = by_metric.setdefault(metric, _row(side, metric, "same", "within its budget"))
        if value > bound if word == "maximum" else value < bound:
            reason = f"{value:,.6g} breaks the {word} of {bound:,g}"
            by_metric[metric] = replace(row, verdict="worse", reason=reason, over_budget=True)
    return list(by_metric.values())


def remarks(pairs: Sequence[tuple[Side | None, Side]], limits: Sequence[Limit]) -> Iterator[str]:
    """On backends that were excused, and limits that pick no case."""
    excused = (new for base, new in pairs if is_excused(base, new))
    yield from {f"{s.case.backend} is unavailable here: {s.result.row.reason}": 0 for s in excused}
    for limit in limits:
        if not any(limit.picks(new.case) for _, new in pairs):
            chosen = (f'{n} = "{value}"' for n in SELECTORS if (value := getattr(limit, n, None)))
            yield f"The limit for {', '.join(chosen)} matches no case."

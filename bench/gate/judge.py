"""Samples and limits -> verdicts, alike for every gate. Nothing here measures or reads a file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.core.case import SELECTORS, Case
from bench.core.labels import labels
from bench.core.limits import Limit
from bench.core.metrics import JUDGED, METRICS, Margin, Metric
from bench.gate.judgement import STATUS, Hotspot, Judgement, Loosening, MetricVerdict, Outcome
from bench.gate.ratios import blocking, estimate, measured
from bench.gate.samples import Samples, problem_of
from bench.stats.verdict import verdict
from bench.store.pytest_benchmark import FOREIGN

# Of a false alarm. Each further round is a further chance, and errors alone call for many.
_RISK, _RISK_OF_ERRORS, _RISK_OF_LIVE_ERRORS = 0.01, 0.005, 0.002
_SECOND_LOOK = 8  # pairs of processes, where blocked time seems to have grown by three margins
_HOTSPOTS, _LEAST_SHARE = 3, 0.25  # of the slowdown


@dataclass(frozen=True)
class Limits:
    """What a gate holds its cases to."""

    given: Sequence[Limit]
    fine: bool = False  # which of a metric's margins
    cases: int = 1  # that share the risk of a false alarm

    def confidence(self, samples: Samples, metric: Metric) -> float:
        of_errors = _RISK_OF_ERRORS if samples.processes is None else _RISK_OF_LIVE_ERRORS
        return 1 - 2 * (_RISK if metric.depends_on_machine else of_errors) / max(self.cases, 1)

    def margin(self, case: Case, metric: Metric) -> Margin:
        """With the last threshold that picks the case."""
        usual = metric.fine if self.fine else metric.coarse
        assert usual
        given = [limit.threshold.get(metric.name) for limit in self.given if limit.picks(case)]
        amount = (
            0.0 if case.backend == FOREIGN else usual.amount
        )  # it repeats a call until it shows
        return Margin(next(filter(None, reversed(given)), usual.fraction), amount)

    def budgets(self, case: Case) -> dict[tuple[str, str], float]:
        """The tightest, by metric and "maximum" or "minimum"."""
        found: dict[tuple[str, str], float] = {}
        for limit in (limit for limit in self.given if limit.picks(case)):
            for word, table, tighter in (("maximum", limit.max, min), ("minimum", limit.min, max)):
                for metric, bound in table.items():
                    found[metric, word] = tighter(bound, found.get((metric, word), bound))
        return found


def _row(samples: Samples, metric: str, found: Outcome, reason: str | None) -> MetricVerdict:
    told: dict[str, Any] = {"metric": metric, "verdict": found, "reason": reason}
    n_samples = sum(trial.status == "ok" for trial in samples.new)
    return MetricVerdict(**samples.case.coordinates, case=samples.label, samples=n_samples, **told)


def _status(samples: Samples) -> MetricVerdict | None:
    """None where the new side has figures, and so has the base if there is one."""
    before, now = problem_of(samples.base), problem_of(samples.new)
    if now and before:
        return _row(samples, STATUS, "broken", f"on both sides {now.status}: {now.reason}")
    if now:
        past = "used to pass, now " if samples.base else ""
        return _row(samples, STATUS, "worse", f"{past}{now.status}: {now.reason}")
    if not samples.new or (samples.base is not None and not samples.base):
        return _row(samples, STATUS, "inconclusive", "a run has not reached this case")
    if before and samples.processes is not None:
        return _row(samples, STATUS, "inconclusive", f"the base does not run: {before.reason}")
    return _row(samples, STATUS, "better", f"passes now, was {before.status}") if before else None


def _metric(samples: Samples, metric: Metric, limits: Limits) -> MetricVerdict:
    cost, base = estimate(samples, metric, limits.confidence(samples, metric))
    least = limits.margin(samples.case, metric)
    margin = max(least.fraction, least.amount / base) if base else least.fraction
    if obstacle := samples.obstacles.get(metric.name):
        row = _row(samples, metric.name, "inconclusive", f"not judged: {obstacle}")
    else:
        found = verdict(cost, margin)
        reason = "its interval is too wide to tell" if found == "inconclusive" else None
        row = replace(_row(samples, metric.name, found, reason), threshold=margin)
    if metric.rate_of:
        first = measured(samples.base or (), metric)[0]
        cost, base = cost.inverse(), (metric.read(first) or 0) * (metric.cost(first) or 0) / base
    low, high = (cost.low, cost.high) if cost.bounded else (None, None)
    return replace(row, ratio=cost.ratio, low=low, high=high, base=base, new=base * cost.ratio)


def _with_budgets(
    rows: Sequence[MetricVerdict], samples: Samples, limits: Limits
) -> list[MetricVerdict]:
    by_metric = {row.metric: row for row in rows}
    own = [trial for trial in samples.new if trial.seed in samples.seeds]
    for (name, word), bound in limits.budgets(samples.case).items():
        if (value := METRICS[name].average(measured(own, METRICS[name]))) is None:
            by_metric[name] = _row(samples, name, "inconclusive", f"no figure to hold to a {word}")
            continue
        alone = replace(_row(samples, name, "same", "within its budget"), new=value)
        row = by_metric.setdefault(name, alone)
        if value > bound if word == "maximum" else value < bound:
            reason = f"the study's seeds give {value:,.6g}, which breaks the {word} of {bound:,g}"
            by_metric[name] = replace(row, verdict="worse", reason=reason, over_budget=True)
    return list(by_metric.values())


def judge_case(samples: Samples, limits: Limits) -> list[MetricVerdict]:
    """Without a base, only the case's status and budgets are judged."""
    rows = [status] if (status := _status(samples)) else []
    if samples.base and not status:
        metrics, sides = (METRICS[name] for name in JUDGED), (samples.base, samples.new)
        rows = [_metric(samples, m, limits) for m in metrics if all(measured(s, m) for s in sides)]
    has_figures = samples.new and not problem_of(samples.new)
    return _with_budgets(rows, samples, limits) if has_figures else rows


def open_metrics(samples: Samples, limits: Limits, *, mid_round: bool) -> set[str]:
    """Those that are worth more samples.

    Within a round only `same` is final, so that looking more often raises no more false alarms.
    """
    rows = [row for row in judge_case(samples, limits) if row.threshold]
    final = ("same",) if mid_round else ("same", "better", "worse")
    left = [row for row in rows if row.verdict not in final]
    if not mid_round and any(row.verdict == "worse" for row in rows):
        suspect = (row for row in left if row.cost.ratio > 1 + (row.threshold or 0))
        return {row.metric for row in suspect} & {"train_s"}
    early = len(set(samples.processes or ())) < _SECOND_LOOK
    for row in rows:
        if samples.shared_core and row.metric == "train_s" and row.verdict == "same":
            shift = blocking(samples, limits.confidence(samples, METRICS["train_s"]))
            margins = (shift.ratio * row.cost.ratio - 1) / (row.threshold or 1)
            if (early and margins > 3) or (shift.low > 1 and margins > 1):
                left.append(row)
    return {row.metric for row in left}


def slowdown(samples: Samples, limits: Limits) -> float:
    """By what share training is shown to take longer, or 0."""
    rows = (r for r in judge_case(samples, limits) if r.metric == "train_s" and r.cost.low > 1)
    return next((row.cost.ratio - 1 for row in rows if row.verdict == "worse"), 0.0)


def _hotspots(samples: Samples, limits: Limits) -> list[Hotspot]:
    """One profile tells the shares, and the verdict tells the whole."""
    if not (samples.profiles and all(samples.profiles) and (growth := slowdown(samples, limits))):
        return []
    before, after = (
        {name: whole * seconds / (sum(profile.values()) or 1) for name, seconds in profile.items()}
        for profile, whole in zip(samples.profiles, (1, 1 + growth), strict=True)
    )
    grown = [
        Hotspot(case=samples.label, function=name, base_share=before.get(name, 0), new_share=share)
        for name, share in after.items()
        if share - before.get(name, 0) > _LEAST_SHARE * growth
    ]
    return sorted(grown, key=lambda spot: spot.base_share - spot.new_share)[:_HOTSPOTS]


def vanished(cases: Sequence[Case], matched: Iterable[int]) -> tuple[MetricVerdict, ...]:
    """A row for each of the base's cases that has no partner."""
    left = set(range(len(cases))).difference(matched)
    told: dict[str, Any] = {"verdict": "inconclusive", "reason": "vanished: not in the new run"}
    return tuple(
        MetricVerdict(**case.coordinates, case=label, metric=STATUS, **told)
        for place, (case, label) in enumerate(zip(cases, labels(cases), strict=True))
        if place in left
    )


def loosenings(
    pairs: Iterable[tuple[Case, Case]], before: Limits, now: Limits
) -> Iterator[Loosening]:
    """Where the limits allow a case more than they allowed its partner in the base."""
    for old, new in pairs:
        for name in JUDGED:
            was, is_now = before.margin(old, METRICS[name]), now.margin(new, METRICS[name])
            if is_now.fraction > was.fraction:
                yield Loosening(name, "threshold", was.fraction, is_now.fraction)
        budgets = now.budgets(new)
        for (name, word), bound in before.budgets(old).items():
            kept = budgets.get((name, word))
            if kept is None or (kept > bound if word == "maximum" else kept < bound):
                yield Loosening(name, word, bound, kept)


def _excused(every: Sequence[Samples], named_backends: bool) -> list[Samples]:
    """What cannot exist here and did not before, unless that leaves nothing trained."""

    def is_unavailable(trials: Any) -> bool:
        return bool((problem := problem_of(trials)) and problem.status == "unavailable")

    wanted = [s for s in every if s.case.definition.has_loops] or every
    working = {s.case.backend for s in wanted if s.new and not problem_of(s.new)}
    return [
        s
        for s in every
        if working and is_unavailable(s.new)
        if is_unavailable(s.base)
        or (not s.base and (s.case.backend in working or not named_backends))
    ]


def judge(
    every: Sequence[Samples], limits: Limits, names: tuple[str, str], *, named_backends: bool
) -> Judgement:
    """`names` are the base's and the new side's."""
    excused = _excused(every, named_backends)
    judged = [samples for samples in every if not any(samples is other for other in excused)]
    problems = ((s.case.backend, problem_of(s.new)) for s in excused)
    notes = [f"{backend} is unavailable here: {p.reason}" for backend, p in problems if p]
    for limit in limits.given:
        chosen = [f'{n} = "{value}"' for n in SELECTORS if (value := getattr(limit, n, None))]
        if chosen and not any(limit.picks(samples.case) for samples in every):
            notes.append(f"The limit for {', '.join(chosen)} matches no case.")
    return Judgement(
        base=names[0],
        new=names[1],
        rows=tuple(row for samples in judged for row in judge_case(samples, limits)),
        added=tuple(s.label for s in judged if s.base is None and s.new and not problem_of(s.new)),
        hotspots=tuple(spot for samples in judged for spot in _hotspots(samples, limits)),
        notes=tuple(dict.fromkeys(notes)),
    )

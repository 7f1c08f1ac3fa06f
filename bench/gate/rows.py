"""The rows that every gate makes alike: status, accuracy and budgets, under a study's limits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bench.analysis.changes import names_of
from bench.analysis.numbers import figure
from bench.gate import rules
from bench.gate.estimates import Estimate, Values
from bench.gate.judgement import STATUS, Row
from bench.gate.sides import Side
from bench.store.records import Case
from bench.study.limits import SELECTORS, Limit

WAITS = "it waits longer: a sleep, input or output, or fewer threads at work"

_EXACT_FIT = 1 - 1e-12  # an R² that leaves only rounding, whose ratios mean nothing


def applies(limit: Limit, case: Case) -> bool:
    names = names_of(case)
    return all(getattr(limit, name) in (None, *names[name]) for name in SELECTORS)


def idle_limits(limits: Sequence[Limit], cases: Sequence[Case]) -> Iterator[str]:
    for limit in limits:
        if not any(applies(limit, case) for case in cases):
            chosen = (f'{n} = "{getattr(limit, n)}"' for n in SELECTORS if getattr(limit, n))
            yield f"The limit for {', '.join(chosen)} matches no case."


def _threshold(limits: Sequence[Limit], case: Case, metric: str) -> float | None:
    """The last one that applies."""
    given = (limit.threshold.get(metric) for limit in reversed(limits) if applies(limit, case))
    return next(filter(None, given), None)


def threshold(
    limits: Sequence[Limit], case: Case, metric: str, rule: rules.Rule, base: Values
) -> float:
    """The study's or the rule's, raised where it would come to less than the rule's floor."""
    return max(_threshold(limits, case, metric) or rule.threshold, rule.floor / float(median(base)))


def row(side: Side, metric: str, verdict: rules.Verdict, reason: str | None = None) -> Row:
    case = side.case
    return Row(
        **{name: getattr(case, name) for name in (*SELECTORS, "threads", "width", "rows")},
        batch_size=case.network.batch_size if case.network else None,
        case=side.label,
        metric=metric,
        verdict=verdict,
        reason=reason,
        new=None if metric == STATUS else side.figure(metric),
        samples=len(side.result.timed),
    )


def measured(
    bases: Sequence[Side],
    new: Side,
    metric: str,
    cost: Estimate,
    verdict: rules.Verdict,
    threshold: float | None,
    reason: str | None = None,
) -> Row:
    shown = cost.inverse() if metric.endswith("_per_s") else cost
    bounded = math.isfinite(shown.high)
    return replace(
        row(new, metric, verdict, reason),
        ratio=shown.ratio,
        low=shown.low if bounded else None,
        high=shown.high if bounded else None,
        base=median(base.figure(metric) or 0.0 for base in bases),
        threshold=threshold,
    )


def status(base: Side | None, new: Side) -> Row | None:
    """None when both sides have figures to compare, or a new case ended well."""
    before, after = base.result.row if base else None, new.result.row
    if after.status == "ok" and (before is None or before.status == "ok"):
        return None
    problem = f"{after.status}: {after.reason}"
    if before is None or "pending" in (before.status, after.status):
        late = "the base run has not reached this case" if after.status == "ok" else problem
        return row(new, STATUS, "inconclusive", late)
    if before.status == "ok":
        return row(new, STATUS, "worse", f"used to pass, now {problem}")
    if after.status == "ok":
        return row(new, STATUS, "better", f"passes now, was {before.status}")
    return row(new, STATUS, "same", f"did not pass before either; {problem}")


def vanished(base: Side) -> Row:
    return replace(row(base, STATUS, "inconclusive", "vanished: not in the new run"), samples=0)


def accuracy(
    bases: Sequence[Side], new: Side, limits: Sequence[Limit], alpha: float
) -> Iterator[Row]:
    """Judged on any machine and under any settings, as long as the test rows are the same."""
    for metric in rules.ERRORS:
        now, earlier = new.result.errors(metric), [base.result.errors(metric) for base in bases]
        then = {
            seed: median(errors[seed] for errors in earlier if seed in errors)
            for seed in set().union(*earlier)
        }
        if not (now and then):
            continue
        seeds = sorted(now.keys() & then.keys())
        if not seeds or bases[0].case.checksum != new.case.checksum:
            ratio = median(now.values()) / (median(then.values()) or math.inf)
            why = "not judged: the data differ" if seeds else "not judged: no seed in common"
            yield measured(
                bases, new, metric, Estimate(ratio, 0, math.inf), "inconclusive", None, why
            )
            continue
        exact = all((side.figure("r2") or 0) > _EXACT_FIT for side in (*bases, new))
        limit = _threshold(limits, new.case, metric) or rules.ACCURACY_THRESHOLD
        before, after = [then[s] for s in seeds], [(then if exact else now)[s] for s in seeds]
        estimate, verdict = rules.accuracy(before, after, limit, alpha)
        reason = "too few seeds to tell" if verdict == "inconclusive" else None
        yield measured(bases, new, metric, estimate, verdict, limit, reason)


def with_budgets(rows: Sequence[Row], side: Side, limits: Sequence[Limit]) -> list[Row]:
    """A case's rows, made worse where a figure is out of bounds. Budgets need no base."""
    by_metric = {found.metric: found for found in rows}
    budgets = [
        (metric, bound, word)
        for limit in limits
        if side.result.ok and applies(limit, side.case)
        for word, table in (("maximum", limit.max), ("minimum", limit.min))
        for metric, bound in table.items()
    ]
    for metric, bound, word in budgets:
        if (value := side.figure(metric)) is None:
            by_metric[metric] = row(side, metric, "inconclusive", f"no figure to hold to a {word}")
            continue
        found = by_metric.setdefault(metric, row(side, metric, "same", "within its budget"))
        if value > bound if word == "maximum" else value < bound:
            reason = f"{figure(value, 4)} breaks the {word} of {bound:,g}"
            by_metric[metric] = replace(found, verdict="worse", reason=reason, over_budget=True)
    return list(by_metric.values())

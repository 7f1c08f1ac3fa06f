"""Judging two sides that take turns, and deciding when they have been measured enough."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.gate import rows, rules
from bench.gate.estimates import PROCESSES, Values, interleaved, work_and_waiting
from bench.gate.judgement import STATUS, Row
from bench.gate.sides import Side
from bench.study.limits import Limit


def _kernel_ratios(base: Side, new: Side) -> Values | None:
    before, after = (side.values("calibration_cpu_s") for side in (base, new))
    return None if before is None or after is None or base.kernel != new.kernel else after / before


def _judge_cost(base: Side, new: Side, metric: str, limits: Sequence[Limit], alpha: float) -> Row:
    rule = rules.LIVE[metric]
    before, after = base.values(metric), new.values(metric)
    assert before is not None and after is not None
    limit = rows.threshold(limits, new.case, metric, rule, before)
    old_cpu, new_cpu = base.values("train_cpu_s"), new.values("train_cpu_s")
    # With a GPU or several threads, CPU time says little about when the work is done.
    serial = metric == "train_s" and new.case.device == "cpu" and new.case.threads == 1
    if serial and old_cpu is not None and new_cpu is not None:
        work, waited = work_and_waiting(
            (before, old_cpu), (after, new_cpu), _kernel_ratios(base, new), alpha, rule.noise
        )
        estimate = rules.training(work, waited, limit)
    else:
        estimate = work = interleaved(before, after, alpha, rule.noise)
    verdict = rules.live(estimate, limit)
    reason = rows.WAITS if verdict == "worse" and work.ratio**2 < estimate.ratio else None
    return rows.measured([base], new, metric, estimate, verdict, limit, reason)


def judge(base: Side, new: Side, limits: Sequence[Limit], cases: int) -> list[Row]:
    """A case's rows, from the pairs so far."""
    if problem := rows.status(base, new):
        return [problem if new.result.ok else replace(problem, verdict="worse")]
    found = [
        _judge_cost(base, new, metric, limits, rules.LIVE_ALPHA / cases)
        for metric in rules.LIVE
        if base.values(metric) is not None and new.values(metric) is not None
    ]
    return [*found, *rows.accuracy([base], new, limits, rules.LIVE_ACCURACY_ALPHA / cases)]


def _settled(row: Row) -> bool:
    """Same means no worse, so what looks like a gain gets the chance to prove itself."""
    promising = row.verdict == "same" and row.loss < 1 / (1 + (row.threshold or 0))
    return row.verdict != "inconclusive" and not promising


def until_decided(
    measure_pair: Callable[[int], bool],
    look: Callable[[], list[Row]],
    *,
    least: int = 0,
    out_of_time: Callable[[], bool] = lambda: False,
) -> list[Row]:
    """Measure pairs, which say whether both trials ended well, until each metric has a verdict.

    A verdict stands once reached: every further look would be a further chance of a false alarm.
    """
    looks = [n for n in rules.LOOKS if n >= least] or [least]
    found: dict[str, Row] = {}
    for pairs in range(1, looks[-1] + 1):
        if not measure_pair(pairs - 1):
            return [row for row in look() if row.metric == STATUS]
        late = pairs >= looks[0] and pairs % PROCESSES == 0 and out_of_time()
        if pairs in looks or late:
            for row in look():
                earlier = found.get(row.metric)
                if earlier is None or not _settled(earlier) or earlier.verdict == row.verdict:
                    found[row.metric] = row
            if late or all(map(_settled, found.values())):
                break
    return list(found.values())

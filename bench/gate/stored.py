"""Judging a case against the same case in runs measured at other times."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from bench.analysis.changes import changed_settings
from bench.gate import rows, rules
from bench.gate.estimates import Level, Values, disturbed, separate
from bench.gate.judgement import Row
from bench.gate.sides import Side, worker
from bench.study.limits import Limit

_BUSY_SHARE = 0.15  # of a run's calibrations being pre-empted


def unlike(base: Side, new: Side) -> list[str]:
    """What keeps two sides' times and memory from being judged against each other."""
    old, now = base.result.row, new.result.row
    return [
        *changed_settings(base.case, new.case),
        *([f"machine {old.machine} → {now.machine}"] if old.machine != now.machine else []),
        *([f"jobs {old.jobs} → {now.jobs}"] if old.jobs != now.jobs else []),
    ]


def _ratio(side: Side, top: str, bottom: str) -> Values:
    above, below = side.values(top), side.values(bottom)
    return np.ones(len(side.result.timed)) if above is None or below is None else above / below


def _stretch(side: Side) -> Values:
    return _ratio(side, "train_s", "train_cpu_s")


def _busy(side: Side) -> bool:
    held_up = [
        trial.calibration_s > 1.15 * trial.calibration_cpu_s
        for trial in side.run.trials
        if trial.calibration_s and trial.calibration_cpu_s
    ]
    often = sum(held_up) > max(2, _BUSY_SHARE * len(held_up))
    return often or disturbed(_stretch(side), _ratio(side, "calibration_s", "calibration_cpu_s"))


def _costs(side: Side, metric: str, on_cpu: bool) -> Values:
    """For training on a CPU, what each trial would have taken with the machine to itself."""
    values = side.values("train_cpu_s" if on_cpu else metric)
    assert values is not None
    return values * _stretch(side).min() if on_cpu else values


def _companions(side: Side) -> set[object]:
    """The work that shared a case's process, and may have left memory behind in it."""
    return {
        (case.dataset, case.model, case.rows, case.width, case.network)
        for case in side.run.header.cases
        if worker(case) == worker(side.case)
    }


def _judge_cost(
    bases: Sequence[Side], new: Side, metric: str, limits: Sequence[Limit], alpha: float
) -> Row:
    rule, differences = rules.STORED[metric], unlike(bases[0], new)
    timed = not metric.endswith("_mb")
    # Times from another tool come without these.
    clocked = all(
        side.values(name) is not None
        for side in (*bases, new)
        for name in ("train_cpu_s", "calibration_cpu_s")
    )
    steady = timed and clocked and new.case.device == "cpu" and not differences
    on_cpu = steady and metric == "train_s"
    # A new Python or NumPy moves the kernel too, and dividing by it would hide their slowdown.
    peers = [base for base in bases if base.kernel == new.kernel] if steady else []
    # Later runs alone would not do: they may hold the very creep that the first ones expose.
    calibrated = bool(peers) and peers[0] is bases[0]
    if timed and not calibrated:
        rule = replace(rule, noise=max(rule.noise, rules.UNCALIBRATED_NOISE))
    if not clocked:  # such a tool repeats a short call until the clock can see it
        rule = replace(rule, floor=0.0)

    def level(side: Side, calibrate: bool = False) -> Level:
        kernel = side.values("calibration_cpu_s") if calibrate else None
        return Level.of(_costs(side, metric, on_cpu), kernel)

    estimate = raw = separate([level(base) for base in bases], level(new), alpha, rule.noise)
    if differences:
        reason = f"not judged: {', '.join(differences)}"
        return rows.measured(bases, new, metric, raw, "inconclusive", None, reason)
    if calibrated:
        estimate = separate([level(b, True) for b in peers], level(new, True), alpha, rule.noise)
    limit = rows.threshold(limits, new.case, metric, rule, _costs(bases[0], metric, on_cpu))
    verdict = rules.stored(estimate, limit, raw.ratio)
    waited = _stretch(new).min() / median(_stretch(base).min() for base in bases) if on_cpu else 1
    why = None
    if verdict == "worse" and estimate.ratio / waited <= 1 + limit:
        verdict, why = (
            ("inconclusive", "it waited longer, but other programs were running")
            if _busy(new)
            else ("worse", rows.WAITS)
        )
    elif verdict == "better" and estimate.ratio / waited >= 1 / (1 + limit):
        verdict = "same" if any(map(_busy, bases)) else verdict
    elif verdict == "worse" and not timed and _companions(new) - _companions(bases[0]):
        verdict, why = "inconclusive", "further cases now share its process"
    return rows.measured(bases, new, metric, estimate, verdict, limit, why)


def judge(
    bases: Sequence[Side], new: Side, limits: Sequence[Limit], alpha: float, cases: int
) -> list[Row]:
    """A case's rows. `bases` are alike among themselves, oldest first, and may be none."""
    if problem := rows.status(bases[0] if bases else None, new):
        found = [problem]
    elif bases:
        found = [
            _judge_cost(bases, new, metric, limits, alpha)
            for metric in rules.STORED
            if all(side.values(metric) is not None for side in (*bases, new))
        ]
        found += rows.accuracy(bases, new, limits, rules.STORED_ALPHA / cases)
    else:
        found = []
    return rows.with_budgets(found, new, limits)

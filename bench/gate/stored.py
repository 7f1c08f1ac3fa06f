"""Judging a case against the same case in runs measured at other times."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from bench.analysis.changes import changed_settings
from bench.gate import rows, rules
from bench.gate.estimates import Estimate, Stretch, Values, cache_cost, calibrated, separate
from bench.gate.judgement import Row
from bench.gate.sides import Side, worker
from bench.store.records import Trial
from bench.study.limits import Limit

_BUSY_SHARE = 0.15  # of a run's calibrations being pre-empted
_OWN_WAITING = 1.1  # wall over CPU time, in the trials that waited least


def unlike(base: Side, new: Side) -> list[str]:
    """What keeps two sides' times and memory from being judged against each other."""
    old, now = base.result.row, new.result.row
    return [
        *changed_settings(base.case, new.case),
        *([f"machine {old.machine} → {now.machine}"] if old.machine != now.machine else []),
        *([f"jobs {old.jobs} → {now.jobs}"] if old.jobs != now.jobs else []),
    ]


def _held_up(trial: Trial) -> bool:
    return (trial.calibration_s or 0) > 1.15 * (trial.calibration_cpu_s or math.inf)


def _busy(side: Side) -> bool:
    trials = side.run.trials
    return sum(map(_held_up, trials)) > max(2, _BUSY_SHARE * len(trials))


def _stretch(side: Side) -> Stretch:
    wall, cpu = side.values("train_s"), side.values("train_cpu_s")
    assert wall is not None and cpu is not None
    stretch = Stretch.of(wall, cpu, np.array([_held_up(trial) for trial in side.result.timed]))
    return replace(stretch, disturbed=stretch.disturbed or _busy(side))


def _waits_by_itself(bases: Sequence[Side]) -> bool:
    """As Keras's `fit` does, for a third of its time and by amounts that vary widely."""
    return all(_stretch(base).value > _OWN_WAITING and not _busy(base) for base in bases)


def _most_load(side: Side) -> float:
    # The kernel is short enough to slip between another program's turns, so it sees less of them.
    kernels = [(t.calibration_s or 1, t.calibration_cpu_s or 1) for t in side.result.timed]
    return 3 * sum(wall for wall, _ in kernels) / sum(cpu for _, cpu in kernels)


def _waiting(bases: Sequence[Side], new: Side) -> Estimate:
    """The factor for waiting. What other programs may have caused proves nothing either way."""
    before, now = [_stretch(base) for base in bases], _stretch(new)
    if quiet := [stretch.value for stretch in before if not stretch.disturbed]:
        waited = now.value / median(quiet)
    elif (waited := now.value / min(stretch.value for stretch in before)) < 1:
        return Estimate(1, waited, cache_cost(1 / waited))
    load = min(max(waited, 1), _most_load(new)) if now.disturbed else 1
    return Estimate(waited, waited / load / cache_cost(load), waited)


def _companions(side: Side) -> set[object]:
    """The work that shared a case's process, and may have left memory behind in it."""
    return {
        (case.dataset, case.model, case.rows, case.width, case.network)
        for case in side.run.header.cases
        if worker(case) == worker(side.case)
    }


def _judge_cost(
    bases: Sequence[Side], news: Sequence[Side], metric: str, limits: Sequence[Limit], alpha: float
) -> Row:
    new = news[-1]
    rule, differences = rules.STORED[metric], unlike(bases[0], new)
    timed = not metric.endswith("_mb")
    # Times from another tool come without these.
    clocked = all(
        side.values(name) is not None
        for side in (*bases, new)
        for name in ("train_cpu_s", "calibration_cpu_s")
    )
    steady = timed and clocked and new.case.device == "cpu" and not differences
    training = steady and metric == "train_s"
    on_cpu = training and not _waits_by_itself(bases)
    # A new Python or NumPy moves the kernel too, and dividing by it would hide their slowdown.
    peers = [base for base in bases if base.kernel == new.kernel] if steady else []
    # Later runs alone would not do: they may hold the very creep that the first ones expose.
    same_kernel = bool(peers) and peers[0] is bases[0]
    if timed and not same_kernel:
        rule = replace(rule, noise=max(rule.noise, rules.UNCALIBRATED_NOISE))
    if not clocked:  # such a tool repeats a short call until the clock can see it
        rule = replace(rule, floor=0.0)

    def costs(side: Side, name: str = "train_cpu_s" if on_cpu else metric) -> Values:
        values = side.values(name)
        assert values is not None
        return values

    waited = Estimate(1, 1, 1)
    if on_cpu:  # a sleep is in every measurement, so the one that leaves least doubt tells it
        waits = [_waiting(bases, side) for side in news]
        waited = min(waits, key=lambda estimate: (estimate.high / estimate.low, estimate.ratio))
    elif training and any(map(_busy, news)):
        waited = Estimate(1, 1 / max(map(_most_load, news)), 1)
    before, after = ([costs(side) for side in sides] for sides in (bases, news))
    estimate = raw = separate(before, after, alpha, rule.noise).times(waited)
    if differences:
        reason = f"not judged: {', '.join(differences)}"
        return rows.measured(bases, new, metric, raw, "inconclusive", None, reason)
    if same_kernel:
        old, now = (
            [(costs(side), costs(side, "calibration_cpu_s")) for side in sides]
            for sides in (peers, news)
        )
        estimate = calibrated(old, now, alpha, rule.noise).times(waited)
    limit = rows.threshold(limits, new.case, metric, rule, costs(bases[0]))
    verdict, why = rules.stored(estimate, limit, raw.ratio), None
    if verdict != "same" and waited.ratio > max(1.05, math.sqrt(estimate.ratio)):
        why = rows.WAITS if verdict == "worse" else "it waited, perhaps for other programs"
    elif verdict == "worse" and not timed and _companions(new) - _companions(bases[0]):
        verdict, why = "inconclusive", "further cases now share its process"
    return rows.measured(bases, new, metric, estimate, verdict, limit, why)


def judge(
    bases: Sequence[Side], news: Sequence[Side], limits: Sequence[Limit], cases: int
) -> list[Row]:
    """A case's rows. `bases` are alike among themselves, oldest first, and may be none.

    Times and memory are pooled over `news`. All else is judged on the last of them.
    """
    new, alpha = news[-1], rules.STORED_ALPHA / cases
    if problem := rows.status(bases[0] if bases else None, new):
        found = [problem]
    elif bases:
        found = [
            _judge_cost(bases, measured, metric, limits, alpha)
            for metric in rules.STORED
            if all(side.values(metric) is not None for side in (*bases, new))
            and (measured := [side for side in news if side.values(metric) is not None])
        ]
        found += rows.accuracy(bases, new, limits, alpha)
    else:
        found = []
    return rows.with_budgets(found, new, limits)

"""What one dataset's results show, in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from bench.analysis import accuracy, sweeps
from bench.analysis.speed import (
    SPEED_MARGIN,
    leader,
    pace,
    payback,
    ranked,
    sampled_stock,
    speed_up,
    times_as_long,
)
from bench.analysis.summary import ERROR_MARGIN, Result, alike, contests_of, varying
from bench.analysis.sweeps import Sweep
from bench.core.labels import counted, grouped, listing, phrase
from bench.output import numbers
from bench.output.findings import Conclusion, subject_of
from bench.output.rivalry import against_baselines, leaders


def conclusions(results: Sequence[Result]) -> tuple[Conclusion, ...]:
    from bench.output.precision import precision_conclusions  # which imports this module

    differing = varying(results)
    swept = sweeps.sweeps(results)
    found = [
        Conclusion(dataset=s.dataset, subject=s.subject, topic="sweep", text=sweep_sentences(s))
        for s in swept
    ]
    on_a_curve = {id(r) for s in swept for curve in s.curves for r in curve.points.values()}
    names = tuple(dict.fromkeys(("model", "loop", *differing)))
    for model in grouped((r for r in results if r.ok), lambda r: r.row.model).values():
        contests = contests_of(model)
        found += (
            replace(_speed(same, names), topic="stock")
            for same in contests_of(sampled_stock(r for r in model if id(r) not in on_a_curve))
        )
        if model[0].case.definition.takes_weights or len({r.row.loop for r in model}) == 1:
            found += [_speed(same, names) for same in contests if id(same[0]) not in on_a_curve]
        found += _accuracy(contests, names)
        if model[0].is_network and not model[0].case.definition.takes_weights:
            found += (
                _advice(ways, differing)
                for ways in alike(model, "backend", "loop")
                if len(ways) > 1
            )
        if not model[0].is_baseline:
            found += against_baselines(model, results, differing)
    return *found, *precision_conclusions(results), *leaders(results)


def per_epoch(result: Result) -> str:
    return "" if result.pace_metric == "train_s" else " (per epoch)"


def _speed(rivals: Sequence[Result], names: Sequence[str]) -> Conclusion:
    best, *others = ranked(rivals)
    name = best.row.backend
    equal: list[str] = []
    unsure: list[str] = []
    slower: list[str] = []
    for other in others:
        rival, found = other.row.backend, pace(other, best)
        if found == "worse":
            ratio = times_as_long(other, best)
            slower.append(f"{rival} {'' if slower else 'takes '}{numbers.roughly(ratio)}")
        else:
            (equal if found == "same" else unsure).append(rival)
    clauses = []
    if unsure:
        why = " on one seed" * (len(best.timed) == 1)
        clauses.append(f"Cannot tell{why} whether {name} is faster than {listing(unsure, 'or')}")
    if equal:
        clauses.append(f"{listing([name, *equal])} are equally fast to within {SPEED_MARGIN:.0%}")
    if slower and clauses:
        clauses.append(f"{listing(slower)} as long as {name}")
    elif slower:
        clauses.append(f"{name} is fastest; {listing(slower)} as long")
    return Conclusion(
        dataset=best.row.dataset,
        subject=best.name(names),
        topic="speed",
        text=f"{'; '.join(clauses)}{per_epoch(best)}.",
        winner=name if leader(rivals) else None,
    )


def _fastest_way(best: Result, runner_up: Result, usual: Result | None) -> str:
    row = best.row
    text = f"The fastest way to train it is {row.backend} with the {row.loop} loop"
    if usual and (gain := speed_up(best, usual)):
        text += f", {numbers.roughly(gain.ratio)} sooner than {usual.row.backend}'s stock loop"
    text += f"{per_epoch(best)}."
    if pace(best, runner_up) != "better":
        rival = f"{runner_up.row.backend} with the {runner_up.row.loop} loop"
        text += f" These seeds cannot tell it from {rival}."
    if usual and (trainings := payback(best, usual)) is not None and trainings < math.inf:
        epochs = math.ceil(trainings * (row.epochs_trained or 1))
        paid = (
            f"has paid after {counted(epochs, 'epoch')}" if epochs else "is no longer than stock's"
        )
        text += f" Its set-up of {numbers.duration(row.setup_s)} {paid}."
    if row.loop != "stock" and ":" not in row.backend:
        backend = row.backend.partition("==")[0].partition("@")[0]
        text += f" To use it: python -m bench recipe --backend {backend} --loop {row.loop}"
        text += f" --precision {row.precision}" * (row.precision != "float32")
    return text


def _advice(ways: Sequence[Result], differing: Sequence[str]) -> Conclusion:
    """The fastest way to train the user's own network, against the way that they write it."""
    best, runner_up, *_ = ranked(ways)
    usual = next((way for way in ways if way.row.loop == "stock"), None)  # of the first backend
    row = best.row
    if usual and pace(best, usual) != "better":
        text = f"No way to train it is clearly faster than {usual.row.backend}'s stock loop"
        text += " on one seed." if len(best.timed) == 1 else "."
    else:
        text = _fastest_way(best, runner_up, usual)
    held = (name for name in differing if name not in ("backend", "loop"))
    return Conclusion(
        dataset=row.dataset,
        subject=best.name(("model", *held)),
        topic="advice",
        text=text,
        winner=row.backend if leader(ways) else None,
    )


def _accuracy(contests: Sequence[Sequence[Result]], names: Sequence[str]) -> Iterator[Conclusion]:
    """Each contest that shows a gap, or else one sentence for them all."""
    # Errors are pooled over machines, so each machine would repeat the same contest.
    distinct = {tuple(result.index for result in rivals): rivals for rivals in contests}.values()
    measured = [(rivals, list(accuracy.gaps(rivals))) for rivals in distinct]
    showing = [(rivals, gaps) for rivals, gaps in measured if any(gap.clear for gap in gaps)]
    for rivals, gaps in showing:
        clauses = []
        for metric, same in grouped(gaps, lambda gap: gap.metric.upper()).items():
            clear = sorted((gap for gap in same if gap.clear), key=lambda gap: -gap.interval.low)
            clauses += [
                f"{backend}'s {metric} is {numbers.gap_to(widest.interval.ratio)} "
                f"{widest.other.row.backend}'s"
                for backend, (widest, *_) in grouped(clear, lambda g: g.one.row.backend).items()
            ] or [f"{metric} shows no clear gap"]
        yield Conclusion(
            dataset=rivals[0].row.dataset,
            subject=rivals[0].name(name for name in names if name != "machine"),
            topic="accuracy",
            text=f"{'; '.join(clauses)}.",
            winner=next(gap.other.row.backend for gap in gaps if gap.clear),
        )
    bounds = [gap.interval.high - 1 for _, gaps in measured for gap in gaps]
    if showing or not bounds:
        return
    text = "The backends' errors show no clear gap"
    if max(bounds) <= ERROR_MARGIN:
        text = f"The backends' errors agree within {ERROR_MARGIN:.0%}"
    results = [result for rivals in contests for result in rivals]
    yield Conclusion(
        dataset=results[0].row.dataset,
        subject=subject_of(results),
        topic="accuracy",
        text=f"{text}.",
    )


def sweep_sentences(sweep: Sweep) -> str:
    """Who beats whom along the axis, the crossovers, and where each curve is at its best."""
    peaks = grouped(sweep.curves, lambda curve: curve.peak)
    best = listing(
        f"at {phrase(sweep.axis, value)} for {listing(curve.name for curve in curves)}"
        for value, curves in peaks.items()
    )
    at_best = f"Median throughput is highest {best}."
    if len(sweep.curves) == 1:
        return at_best
    stretches: list[str] = []
    for standing, stretch in groupby(sweep.values, sweep.standing_at):
        low, *rest = stretch
        where = phrase(sweep.axis, f"{low:,} to {rest[-1]:,}" if rest else low)
        wins = [
            f"{listing(winners)} beat{'s' * (len(winners) == 1)} {listing(beaten)}"
            for winners, beaten in standing
        ]
        stretches.append(f"At {where}, {', and '.join(wins) or 'none clearly beats another'}.")
    crossings = [
        f"{c.after} overtakes {c.before} between {phrase(c.axis, f'{c.low:,} and {c.high:,}')}"
        for c in sweep.crossovers
    ]
    named = [f"Crossover: {listing(crossings)}."] if crossings else []
    return " ".join([*stretches, *named, at_best])

"""What one dataset's results show, in plain words."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.analysis import accuracy, numbers, sweeps
from bench.analysis.intervals import Interval
from bench.analysis.labels import listing
from bench.analysis.speed import SPEED_MARGIN, leader, ranked, speed_up
from bench.analysis.summary import ERROR_MARGIN, MEAN, Result, alike, grouped, varying

_SAME_TRAINING = ("backend", "loop", "device", "threads", "machine")  # these leave errors alone


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    dataset: str
    subject: str  # the model, its loop and whatever else was held
    topic: Literal["speed", "sweep", "accuracy", "baselines"]
    text: str
    # None where the seeds show none. For `speed` and `accuracy` a backend, else a model.
    winner: str | None = None


def conclusions(results: Sequence[Result]) -> tuple[Conclusion, ...]:
    differing = varying(results)
    swept = sweeps.sweeps(results)
    found = [
        Conclusion(dataset=s.dataset, subject=s.subject, topic="sweep", text=sweeps.sentences(s))
        for s in swept
    ]
    on_a_curve = {id(r) for s in swept for curve in s.curves for r in curve.points.values()}
    names = tuple(dict.fromkeys(("model", "loop", *differing)))
    for model in grouped((r for r in results if r.ok), lambda r: r.row.model).values():
        contests = [rivals for rivals in alike(model, "backend") if len(rivals) > 1]
        found += [_speed(rivals, names) for rivals in contests if id(rivals[0]) not in on_a_curve]
        found += _accuracy(contests, names)
        if model[0].case.network:
            found += _baselines(model, results, differing)
    return tuple(found)


def loops_of(results: Sequence[Result]) -> str:
    loops = dict.fromkeys(
        result.row.loop for result in results if result.ok and result.case.network
    )
    return f"{listing(loops)} loop{'s' * (len(loops) > 1)}" if loops else "baselines"


def _subject(results: Sequence[Result]) -> str:
    """A model with all its loops: "wide, stock and tuned loops"."""
    first = results[0]
    return f"{first.row.model}, {loops_of(results)}" if first.case.network else first.row.model


def _speed(rivals: Sequence[Result], names: Sequence[str]) -> Conclusion:
    best, *others = ranked(rivals)
    name = best.row.backend
    equal, unsure = [], []
    slower: list[str] = []
    for other in others:
        rival, interval = other.row.backend, speed_up(best, other)
        if interval is None:
            unsure.append(f"{rival} (no seed in common)")
        elif not interval.bounded:
            unsure.append(f"{rival} ({numbers.times(interval.ratio)} the time, on one seed)")
        elif interval.above(SPEED_MARGIN):
            slower.append(f"{rival} {'' if slower else 'takes '}{numbers.between(interval)}")
        elif interval.within(SPEED_MARGIN):
            equal.append(rival)
        else:
            unsure.append(f"{rival} ({numbers.between(interval)} the time)")
    clauses = []
    if unsure:
        clauses.append(f"Cannot tell whether {name} is faster than {listing(unsure, 'or')}")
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
        text=f"{'; '.join(clauses)}.",
        winner=name if leader(rivals) else None,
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
                f"{metric} is higher in {backend} than in {widest.other.row.backend} "
                f"({numbers.change(widest.interval)})"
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
    text = "Cannot tell the backends apart in RMSE or MAE"
    if max(bounds) <= ERROR_MARGIN:
        text = f"The backends' RMSE and MAE agree within {ERROR_MARGIN:.0%}"
    elif max(bounds) < 1:
        text += f" (any gap is under {math.ceil(100 * max(bounds))}%)"
    results = [result for rivals in contests for result in rivals]
    yield Conclusion(
        dataset=results[0].row.dataset, subject=_subject(results), topic="accuracy", text=f"{text}."
    )


def _baselines(
    model: Sequence[Result], results: Sequence[Result], differing: Sequence[str]
) -> Iterator[Conclusion]:
    """For each number of rows, the model's best variant against every baseline."""
    for rows, sized in grouped(model, lambda result: result.row.rows).items():
        fitted = (r for r in results if r.ok and r.case.baseline and r.row.rows == rows)
        baselines = grouped(fitted, lambda result: result.row.model)
        if not baselines:
            continue
        variants = [accuracy.sound(same) for same in alike(sized, *_SAME_TRAINING)]
        best = min(variants, key=lambda v: statistics.fmean(accuracy.pooled(v, "rmse").values()))
        ratios = {name: accuracy.against(best, baseline) for name, baseline in baselines.items()}
        clauses = [_verdict(name, ratio) for name, ratio in ratios.items() if ratio]
        text = "; it ".join(clauses) or "cannot be told from the baselines on one seed"
        held = best[0].name(name for name in differing if name not in _SAME_TRAINING)
        subject = _subject(sized) + f", {held}" * bool(held)
        rmse = {name: ratio["rmse"] for name, ratio in ratios.items() if ratio}
        winners = [name for name, ratio in rmse.items() if ratio.above(ERROR_MARGIN)]
        if rmse and all(ratio.below(ERROR_MARGIN) for ratio in rmse.values()):
            winners = [best[0].row.model]
        yield Conclusion(
            dataset=best[0].row.dataset,
            subject=subject + " (its lowest RMSE)" * (len(variants) > 1),
            topic="baselines",
            text=f"The network {text}.",
            winner=max(winners, key=lambda n: rmse[n].ratio if n in rmse else 0, default=None),
        )


def _verdict(baseline: str, ratios: dict[str, Interval]) -> str:
    by_verb = grouped(ratios, lambda metric: _verb(ratios[metric]))
    if baseline == MEAN and list(by_verb) == ["beats"]:
        return f"beats {MEAN}"
    return ", but ".join(
        f"{verb} {baseline} in "
        + listing(f"{metric.upper()} ({numbers.change(ratios[metric])})" for metric in metrics)
        for verb, metrics in by_verb.items()
    )


def _verb(ratio: Interval) -> str:
    if ratio.below(ERROR_MARGIN):
        return "beats"
    if ratio.above(ERROR_MARGIN):
        return "loses to"
    return "equals" if ratio.within(ERROR_MARGIN) else "cannot be told from"

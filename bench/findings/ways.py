"""Which way to train a network gives its user the shortest wait."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.analysis.accuracy import compare_errors
from bench.analysis.speed import SPEED_MARGIN, compare_times
from bench.analysis.summary import Result, alike

type Objection = Literal["differs", "unchecked", "less accurate"]

_WORTH_COMPILING_S = 60.0  # compiling has taken from 2 to 45 s


@dataclass(frozen=True)
class Overtaking:
    way: Result
    count: int  # of trainings or epochs, from which it is the sooner


@dataclass(frozen=True, kw_only=True)
class Soonest:
    """Of the backends and loops that trained one network, with all else held."""

    first: Result  # which names the network
    trainings: int
    way: Result | None  # None if none can be advised
    usual: Result | None  # the first backend's stock loop
    close: Result | None = None  # the runner-up, if the seeds cannot tell them apart
    with_more_trainings: Overtaking | None = None
    with_more_epochs: Overtaking | None = None
    passed_over: tuple[tuple[Result, Objection], ...] = ()  # though they are sooner
    may_pay_to_compile: bool = False


def _objection(way: Result, usual: Result | None) -> Objection | None:
    if way.case.is_own_network and way.row.loop != "stock":
        if not way.check or way.check.result == "unknown":
            return "unchecked"
        if way.check.result == "differs":
            return "differs"
    return "less accurate" if usual and compare_errors(way, usual) == "worse" else None


def _total_s(way: Result) -> float:
    return math.inf if way.row.total_s is None else way.row.total_s


def _overtaking(
    best: Result,
    others: Sequence[Result],
    now: float,
    wait: Callable[[Result, float], float | None],
) -> Overtaking | None:
    """Each `wait` is a straight line in a count, which is `now` at present."""
    found = []
    for other in others:
        ours, ours_next, theirs, theirs_next = (
            wait(way, count) for way in (best, other) for count in (now, now + 1)
        )
        if ours is None or ours_next is None or theirs is None or theirs_next is None:
            continue
        our_slope, their_slope = ours_next - ours, theirs_next - theirs
        if their_slope * (1 + SPEED_MARGIN) < our_slope:
            meeting = now + (theirs - ours) / (our_slope - their_slope)
            found.append(Overtaking(other, math.floor(meeting) + 1))
    return min(found, key=lambda overtaking: overtaking.count, default=None)


def _soonest(ways: Sequence[Result], trainings: int) -> Soonest:
    usual = next((way for way in ways if way.row.loop == "stock"), None)
    judged = [(way, _objection(way, usual)) for way in sorted(ways, key=_total_s)]
    fit = [way for way, objection in judged if not objection and way.row.total_s is not None]
    limit_s = _total_s(fit[0]) if fit else math.inf
    passed_over = tuple((way, why) for way, why in judged if why and _total_s(way) < limit_s)
    if not fit:
        return Soonest(
            first=ways[0], trainings=trainings, way=None, usual=usual, passed_over=passed_over
        )
    best, *others = fit
    epochs = best.row.epochs_trained or 1

    def waits(way: Result) -> dict[int, float]:
        return {seed: way.wait_s(trainings, s) or 0 for seed, s in way.times.items()}

    def after_epochs(way: Result, count: float) -> float | None:
        return way.wait_s(trainings, (way.row.train_s or 0) * count / epochs)

    is_close = bool(others) and compare_times(waits(best), waits(others[0])) != "better"
    is_long = trainings * (best.row.train_s or 0) > _WORTH_COMPILING_S
    return Soonest(
        first=ways[0],
        trainings=trainings,
        way=best,
        usual=usual,
        close=others[0] if is_close else None,
        with_more_trainings=_overtaking(best, others, trainings, lambda w, n: w.wait_s(int(n))),
        with_more_epochs=_overtaking(best, others, epochs, after_epochs),
        passed_over=passed_over,
        may_pay_to_compile=is_long and not any(way.row.loop == "compiled" for way in ways),
    )


def soonest_ways(results: Sequence[Result], trainings: int) -> Iterator[Soonest]:
    """For each network of the user's, and each other that was trained in several loops."""
    for ways in alike((result for result in results if result.is_network), "backend", "loop"):
        if ways[0].case.is_own_network or len({way.row.loop for way in ways}) > 1:
            yield _soonest(ways, trainings)

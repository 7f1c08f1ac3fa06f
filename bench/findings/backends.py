"""Backends at the same work: which is fastest, and whether their errors differ."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.analysis import accuracy
from bench.analysis.accuracy import Gap
from bench.analysis.speed import pace, ranked, sampled_stock, times_as_long
from bench.analysis.summary import ERROR_MARGIN, Result, alike, contests_of
from bench.core.labels import grouped


@dataclass(frozen=True, kw_only=True)
class Race:
    """The backend with the shortest training, and each of the others against it."""

    first: Result
    slower: tuple[Result, ...]
    equal: tuple[Result, ...]
    unsure: tuple[Result, ...]

    @property
    def winner(self) -> Result | None:
        return None if self.equal or self.unsure else self.first


@dataclass(frozen=True, kw_only=True)
class Tally:
    """All races of one loop on one device, since either can reverse the ranking."""

    loop: str  # empty for models that train themselves
    device: str
    races: tuple[Race, ...]
    wins: tuple[tuple[str, int], ...]  # by backend, the most first
    gains: tuple[float, ...]  # each case's speed-up over its stock loop
    estimated: bool  # some of its times or gains rest on an estimate


@dataclass(frozen=True)
class ErrorGap:
    rivals: Sequence[Result]
    widest: tuple[Gap, ...]  # for each metric and each backend that is clearly worse in it


@dataclass(frozen=True)
class NoErrorGap:
    rivals: Sequence[Result]
    agree: bool  # within the margin, where otherwise the seeds only cannot tell


def _ways(results: Sequence[Result]) -> list[Result]:
    """A network of the user's is ranked by its whole wait instead."""
    return [r for r in (*results, *sampled_stock(results)) if r.ok and not r.case.is_own_network]


def races(results: Sequence[Result]) -> Iterator[Race]:
    for rivals in contests_of(_ways(results)):
        first, *others = ranked(rivals)
        found = grouped(others, lambda other: pace(other, first))  # noqa: B023
        slower, equal = tuple(found.get("worse", ())), tuple(found.get("same", ()))
        unsure = (*found.get("inconclusive", ()), *found.get("better", ()))
        yield Race(first=first, slower=slower, equal=equal, unsure=unsure)


def tallies(results: Sequence[Result], every: Sequence[Race]) -> Iterator[Tally]:
    def place(result: Result) -> tuple[str, str]:
        return result.row.loop if result.is_network else "", result.row.device

    by_loop = [{way.row.loop: way for way in same} for same in alike(_ways(results), "loop")]
    for (loop, device), same in grouped(every, lambda race: place(race.first)).items():
        pairs = [
            (ways["stock"], ways[loop])
            for ways in by_loop
            if loop != "stock"
            and {"stock", loop} <= ways.keys()
            and ways[loop].row.device == device
        ]
        yield Tally(
            loop=loop,
            device=device,
            races=tuple(same),
            wins=tuple(Counter(r.winner.row.backend for r in same if r.winner).most_common()),
            gains=tuple(times_as_long(usual.row.train_s, way.row.train_s) for usual, way in pairs),
            estimated=same[0].first.estimated or any(usual.estimated for usual, _ in pairs),
        )


def error_gaps(model: Sequence[Result]) -> Iterator[ErrorGap | NoErrorGap]:
    """For one model on one dataset: each contest that shows a gap, or else that none does."""
    # Errors are pooled over machines, so each machine would repeat the same contest.
    contests = {tuple(r.index for r in rivals): rivals for rivals in contests_of(model)}.values()
    bounds, shown = [], False
    for rivals in contests:
        gaps = list(accuracy.gaps(rivals))
        bounds += [gap.interval.high - 1 for gap in gaps]
        clear = sorted((gap for gap in gaps if gap.clear), key=lambda gap: gap.interval.low)
        if widest := {(gap.metric, gap.one.index): gap for gap in clear}:
            shown = True
            yield ErrorGap(rivals, tuple(widest.values())[::-1])
    if bounds and not shown:
        every = [result for rivals in contests for result in rivals]
        yield NoErrorGap(every, agree=max(bounds) <= ERROR_MARGIN)

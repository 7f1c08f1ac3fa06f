"""Finding the first release, or commit, that is worse than a good one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.gate.judgement import STATUS, Judgement, MetricVerdict, Untestable

# Measures a release against the good one, on those of the good one's cases or on all.
type Measure = Callable[[str, Collection[int] | None], Judgement]
type _Key = tuple[int | str, str]


@dataclass(frozen=True, kw_only=True)
class Step:
    version: str
    result: Literal["good", "bad", "skipped"]
    row: MetricVerdict | None = None  # the one that decided it
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Bisection:
    releases: tuple[str, ...]  # from the good one to the bad one
    steps: tuple[Step, ...]  # in the order of measuring
    last_good: str | None = None
    first_bad: str | None = None  # None if the bad release is not found worse
    skipped: tuple[str, ...] = ()  # between those two, so any of them may be the true first


def _key(judgement: Judgement, row: MetricVerdict) -> _Key:
    """A case goes by its partner in the good release, so that a new name does not lose it."""
    return judgement.partners.get(row.case, row.case), row.metric


def _step(version: str, judgement: Judgement, hunted: dict[_Key, MetricVerdict]) -> Step:
    """Only what is wrong with the bad release counts: others may have faults of their own."""
    rows = [row for row in judgement.rows if _key(judgement, row) in hunted]
    if worse := [row for row in rows if row.verdict == "worse"]:
        return Step(version=version, result="bad", row=max(worse, key=lambda row: row.cost.ratio))
    if broken := [row for row in judgement.rows if row.metric == STATUS]:
        return Step(version=version, result="skipped", reason=broken[0].reason)
    if not judgement.rows:
        return Step(version=version, result="skipped", reason="it does not have the case")
    for row in rows:
        as_bad = row.cost.high >= hunted[_key(judgement, row)].cost.low
        if row.verdict == "inconclusive" and as_bad:
            return Step(version=version, result="skipped", row=row, reason="inconclusive")
    return Step(
        version=version, result="good", row=max(rows, key=lambda r: r.cost.ratio, default=None)
    )


def bisect(releases: Sequence[str], measure: Measure) -> Bisection:
    """Halve the range, each time against the first release, and go around untestable ones."""
    good, bad = 0, len(releases) - 1
    ends = measure(releases[bad], None)
    hunted = {_key(ends, row): row for row in ends.rows if row.verdict == "worse"}
    if not hunted:
        doubts = [row for row in ends.rows if row.verdict in ("inconclusive", "broken")]
        step = Step(
            version=releases[bad],
            result="skipped" if doubts else "good",
            row=next(iter(doubts or ends.rows), None),
            reason=(doubts[0].reason if doubts[0].metric == STATUS else "inconclusive")
            if doubts
            else None,
        )
        return Bisection(releases=tuple(releases), steps=(step,))
    cases = {case for case, _ in hunted}
    places = {case for case in cases if isinstance(case, int)}
    only = places if places == cases else None  # a case that is new has no place there
    steps = {bad: _step(releases[bad], ends, hunted)}
    while untried := [index for index in range(good + 1, bad) if index not in steps]:
        index = untried[len(untried) // 2]
        try:
            judgement = measure(releases[index], only)
            steps[index] = _step(releases[index], judgement, hunted)
        except Untestable as error:
            steps[index] = Step(version=releases[index], result="skipped", reason=str(error))
        good = index if steps[index].result == "good" else good
        bad = index if steps[index].result == "bad" else bad
    return Bisection(
        releases=tuple(releases),
        steps=tuple(steps.values()),
        last_good=releases[good],
        first_bad=releases[bad],
        skipped=tuple(releases[good + 1 : bad]),
    )

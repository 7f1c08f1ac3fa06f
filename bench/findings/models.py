"""Models against each other: on one dataset, and over all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.analysis.accuracy import can_compare, compare_errors, contenders
from bench.analysis.overall import Entrant, Ranking, error_interval, error_verdict, fitted_more
from bench.analysis.summary import MEAN, Result
from bench.core.labels import grouped
from bench.core.metrics import ERRORS
from bench.stats.verdict import Verdict

type Worth = Literal["worth it", "not worth it", "not shown"]


@dataclass(frozen=True)
class Duel:
    rival: Result
    verdicts: dict[str, Verdict]  # by metric, on the model that meets this rival


@dataclass(frozen=True, kw_only=True)
class Contest:
    """One model against its rivals, on one dataset and number of rows."""

    kind: Literal["baselines", "leaders"]
    one: Result
    rivals: tuple[Result, ...]
    duels: tuple[Duel, ...]  # none on one seed, and none with `mean` if beating it says nothing
    winner: Result | None


@dataclass(frozen=True, kw_only=True)
class Use:
    """The model to use on these datasets, beside the most accurate other one."""

    choice: Entrant
    rival: Entrant
    is_leader: bool
    is_clear: bool
    fitted_more: tuple[str, ...]


@dataclass(frozen=True)
class TooFewSeeds:
    leader: Entrant


@dataclass(frozen=True)
class NothingBeatsMean:
    pass


type Choice = Use | TooFewSeeds | NothingBeatsMean


def _contest(kind: Literal["baselines", "leaders"], one: Result, rivals: list[Result]) -> Contest:
    duels = [
        Duel(rival, {metric: compare_errors(one, rival, metric) for metric in ERRORS})
        for rival in rivals
        if can_compare(one, rival)
    ]
    stronger = (duel.rival for duel in duels if duel.verdicts["rmse"] == "worse")
    winner = min(stronger, key=lambda rival: rival.row.rmse or 0, default=None)
    if duels and all(duel.verdicts["rmse"] == "better" for duel in duels):
        winner = one
    telling = [d for d in duels if d.rival.row.model != MEAN or d.verdicts["rmse"] != "better"]
    return Contest(
        kind=kind, one=one, rivals=tuple(rivals), duels=tuple(telling or duels), winner=winner
    )


def _is_neural(result: Result) -> bool:
    return result.case.definition.neural


def contests(results: Sequence[Result]) -> Iterator[Contest]:
    """For one dataset. A network meets every other kind, and a function every estimator."""
    for sized in grouped(results, lambda result: result.row.rows).values():
        models, met = list(contenders(sized).values()), set()
        for one in (model for model in models if not model.is_baseline):
            is_rival = [not _is_neural(r) if _is_neural(one) else r.is_baseline for r in models]
            if rivals := [model for model, wanted in zip(models, is_rival, strict=True) if wanted]:
                met |= {frozenset((one.index, rival.index)) for rival in rivals}
                yield _contest("baselines", one, rivals)
        best = sorted((r for r in models if r.row.model != MEAN), key=lambda r: r.row.rmse or 0)[:2]
        if len(best) == 2 and frozenset(result.index for result in best) not in met:
            yield _contest("leaders", best[0], best[1:])


def worth(found: Sequence[Contest]) -> dict[str, Worth]:
    """By dataset. A network is worth it if its RMSE is clearly below that of every other kind."""

    def verdict(same: Sequence[Contest]) -> Worth:
        if any(contest.winner is contest.one for contest in same):
            return "worth it"
        return "not worth it" if all(contest.winner for contest in same) else "not shown"

    networks = (c for c in found if c.kind == "baselines" and _is_neural(c.one))
    return {
        name: verdict(same) for name, same in grouped(networks, lambda c: c.one.row.dataset).items()
    }


def choose(ranking: Ranking) -> Choice:
    (leader, *others), choice = ranking.rivals, ranking.choice
    rival = leader if choice is not leader else others[0] if others else ranking.entrants[1]
    interval = error_interval(choice, rival)
    if not (interval and interval.bounded):
        return TooFewSeeds(leader)
    mean = next((entrant for entrant in ranking.entrants if entrant.model == MEAN), None)
    if mean and error_verdict(choice, mean) != "better":
        if error_verdict(leader, mean) != "better":
            return NothingBeatsMean()
        choice, rival = leader, choice
    return Use(
        choice=choice,
        rival=rival,
        is_leader=choice is leader,
        is_clear=error_verdict(choice, rival) == "better",
        fitted_more=tuple(fitted_more([choice, rival])),
    )

"""Models against each other."""

from collections.abc import Iterator, Mapping, Sequence

from bench.analysis.accuracy import error_ratio
from bench.analysis.overall import Ranking
from bench.analysis.summary import MEAN, Result
from bench.core.labels import grouped, listing
from bench.findings.models import Choice, Contest, Duel, NothingBeatsMean, TooFewSeeds, Worth
from bench.output import numbers
from bench.stats.verdict import Verdict

_VERBS = {"better": "beats", "worse": "loses to", "same": "equals"}
_WORTH: dict[Worth, str] = {
    "worth it": "A network clearly beats every other model on",
    "not worth it": "Another model clearly beats every network on",
    "not shown": "No network clearly beats the best other model on",
}


def verb(found: Verdict) -> str:
    return _VERBS.get(found, "cannot be told from")


def _duel(one: Result, duel: Duel, metrics: Sequence[str]) -> str:
    """Only a clear gap is given a size."""
    clauses: list[str] = []
    for found, same in grouped(metrics, duel.verdicts.__getitem__).items():
        sizes = [metric.upper() for metric in same]
        if found in ("better", "worse"):
            sizes = [f"{m.upper()} ({numbers.gap(error_ratio(one, duel.rival, m))})" for m in same]
        clauses.append(
            f"{verb(found)} {'it' if clauses else duel.rival.row.model} in {listing(sizes)}"
        )
    return ", but ".join(clauses)


def contest(found: Contest, metrics: Sequence[str]) -> str:
    """From its verb on."""
    if not found.duels:
        rivals = listing((rival.row.model for rival in found.rivals), "or")
        return f"cannot be told from {rivals} on one seed."
    return "; it ".join(_duel(found.one, duel, metrics) for duel in found.duels) + "."


def unequal_rows(found: Contest) -> str:
    ours = found.one.row.n_train
    others = (r.row for r in found.rivals if r.row.n_train != ours and r.row.model != MEAN)
    theirs = [
        f"{listing(row.model for row in same)} {n_rows:,}"
        for n_rows, same in grouped(others, lambda row: row.n_train).items()
    ]
    return f" It fitted {ours:,} rows, and {', '.join(theirs)}." if theirs else ""


def worth(found: Mapping[str, Worth]) -> Iterator[str]:
    for verdict, datasets in grouped(found, found.__getitem__).items():
        yield f"{_WORTH[verdict]} {listing(datasets)}."


def choice(found: Choice, ranking: Ranking) -> str:
    where = f"On these {len(ranking.datasets)} datasets"
    if ranking.left_out:
        where += ", of the models with a result on each"
    if isinstance(found, NothingBeatsMean):
        return f"{where}, no model clearly beats {MEAN}, which predicts one value for every row."
    if isinstance(found, TooFewSeeds):
        return (
            f"{where}, {found.leader.model} has the lowest RMSE, but one seed cannot show that "
            "this is more than luck: run again with --repeats 5."
        )
    ours, theirs = found.choice.standing, found.rival.standing
    return (
        f"{where}, use {ours.model}: its RMSE is on average "
        f"{numbers.gap_to(ours.rmse_over_best / theirs.rmse_over_best)} that of the "
        f"{'next best' if found.is_leader else 'best'}, {theirs.model}"
        f"{'' if found.is_clear else ' (no clear gap)'}, and it trains in "
        f"{numbers.duration(ours.train_s)} in all, against {numbers.duration(theirs.train_s)}"
        + (f" ({listing(found.fitted_more)} fitted more rows)." if found.fitted_more else ".")
    )

"""Models over all of a run's datasets: how they rank, and which one to use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from bench.analysis.accuracy import contenders
from bench.analysis.speed import compare_times
from bench.analysis.summary import ERROR_MARGIN, MEAN, Result
from bench.core.labels import grouped
from bench.stats.intervals import Interval, paired
from bench.stats.verdict import Verdict, two_sided

FEWEST_DATASETS = 5  # for a claim about other datasets; fewer say too little of how they vary
_CLOSE = 0.05  # a quicker model is advised only if its error is this near the leader's


@dataclass(frozen=True, kw_only=True)
class Standing:
    """An entry of the JSON's `overall`."""

    model: str
    backend: str
    mean_rank: float
    rmse_over_best: float
    wins: int
    train_s: float  # summed over the datasets
    predict_latency_s: float | None  # the mean


@dataclass(frozen=True)
class Entrant:
    standing: Standing
    by_dataset: tuple[Result, ...]

    @property
    def model(self) -> str:
        return self.standing.model


def _by_seed(datasets: Sequence[dict[int, float]]) -> dict[int, list[float]]:
    seeds = set.intersection(*map(set, datasets))
    return {seed: [values[seed] for values in datasets] for seed in seeds}


def error_interval(one: Entrant, other: Entrant) -> Interval | None:
    """On these very datasets, so only the seeds vary."""
    ours, theirs = ([result.errors("rmse") for result in e.by_dataset] for e in (one, other))
    ratios = [
        {seed: paired([a[seed]], [b[seed]]).ratio for seed in a.keys() & b.keys()}
        for a, b in zip(ours, theirs, strict=True)
    ]
    means = [geometric_mean(values) for values in _by_seed(ratios).values()]
    overlap = fmean(result.overlap for result in one.by_dataset)
    return paired(means, [1.0] * len(means), overlap=overlap) if means else None


def error_verdict(one: Entrant, other: Entrant) -> Verdict:
    ratio = error_interval(one, other)
    return two_sided(ratio, ERROR_MARGIN) if ratio else "inconclusive"


def fitted_more(entrants: Sequence[Entrant]) -> list[str]:
    """The models that, on some dataset, fitted more rows than another of these."""
    rows = {e.model: [r.row.n_train or 0 for r in e.by_dataset] for e in entrants}
    fewest = [min(counts) for counts in zip(*rows.values(), strict=True)]
    return [model for model, counts in rows.items() if counts != fewest]


def _trains_sooner(one: Entrant, other: Entrant) -> bool:
    totals = [
        {seed: sum(s) for seed, s in _by_seed([r.times for r in e.by_dataset]).items()}
        for e in (one, other)
    ]
    return compare_times(totals[0], totals[1]) == "better"


@dataclass(frozen=True, kw_only=True)
class Ranking:
    datasets: tuple[str, ...]
    entrants: tuple[Entrant, ...]  # the lowest error first
    left_out: tuple[str, ...]  # models that lack a result on some dataset

    @property
    def rivals(self) -> tuple[Entrant, ...]:
        """Without `mean`, unless it leads."""
        leader, *others = self.entrants
        return leader, *(entrant for entrant in others if entrant.model != MEAN)

    def elsewhere(self, other: Entrant) -> Verdict:
        """The leader against another, with the datasets as a sample of others like them.

        It claims nothing that the seeds do not show of these datasets themselves.
        """
        if len(self.datasets) < FEWEST_DATASETS:
            return "inconclusive"
        # The leader was picked by these same errors, so all pairs share the 5% risk (Bonferroni).
        confidence = 1 - 0.05 / max(1, math.comb(len(self.rivals), 2))
        ours, theirs = ([r.row.rmse or 0 for r in e.by_dataset] for e in (self.entrants[0], other))
        found = two_sided(paired(ours, theirs, confidence), ERROR_MARGIN)
        return found if found == error_verdict(self.entrants[0], other) else "inconclusive"

    @property
    def choice(self) -> Entrant:
        """The leader, or the quickest model that is close to it and not shown to be worse."""
        leader, *others = self.rivals
        as_good = (
            other
            for other in others
            if other.standing.rmse_over_best <= leader.standing.rmse_over_best * (1 + _CLOSE)
            if error_verdict(other, leader) != "worse" and _trains_sooner(other, leader)
        )
        return min(as_good, key=lambda entrant: entrant.standing.train_s, default=leader)


def _entrant(ours: tuple[Result, ...], fields: Sequence[Sequence[float]]) -> Entrant:
    """`fields` holds, for each dataset, the RMSE of every model that is ranked."""
    rows = [result.row for result in ours]
    pairs = [(row.rmse or 0, field) for row, field in zip(rows, fields, strict=True)]
    latencies = [row.predict_latency_s for row in rows if row.predict_latency_s is not None]
    standing = Standing(
        model=rows[0].model,
        backend=", ".join(dict.fromkeys(row.backend for row in rows)),
        mean_rank=fmean(
            sum(other < rmse for other in field) + (field.count(rmse) + 1) / 2
            for rmse, field in pairs
        ),
        rmse_over_best=paired([rmse for rmse, _ in pairs], [min(f) for _, f in pairs]).ratio,
        wins=sum(rmse == min(field) for rmse, field in pairs),
        train_s=sum(row.train_s or 0 for row in rows),
        predict_latency_s=fmean(latencies) if len(latencies) == len(rows) else None,
    )
    return Entrant(standing, ours)


def ranking(results: Sequence[Result]) -> Ranking | None:
    """None unless two models have a result on each of several datasets."""
    datasets = {}
    for name, ours in grouped((r for r in results if r.ok), lambda r: r.row.dataset).items():
        most_rows = max(result.row.rows or 0 for result in ours)
        datasets[name] = contenders([r for r in ours if (r.row.rows or 0) == most_rows])
    models = dict.fromkeys(result.row.model for result in results)
    ranked = [model for model in models if all(model in found for found in datasets.values())]
    # Beating `mean` is no reason to choose a model over those that could not be ranked.
    rivals = set(ranked) - {MEAN} if len(ranked) < len(models) else ranked
    if len(datasets) < 2 or len(rivals) < 2:
        return None
    fields = [[found[model].row.rmse or 0 for model in ranked] for found in datasets.values()]
    columns = (tuple(found[model] for found in datasets.values()) for model in ranked)
    entrants = (_entrant(ours, fields) for ours in columns)
    return Ranking(
        datasets=tuple(datasets),
        entrants=tuple(sorted(entrants, key=lambda entrant: entrant.standing.rmse_over_best)),
        left_out=tuple(model for model in models if model not in ranked),
    )

"""Models over all of a run's datasets: how they rank, and which one to use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from bench.analysis.accuracy import Contender, contenders
from bench.analysis.speed import SPEED_MARGIN
from bench.analysis.summary import ERROR_MARGIN, MEAN, Result
from bench.core.labels import grouped
from bench.stats.intervals import Interval, paired, paired_by_seed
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
    by_dataset: tuple[Contender, ...]
    timed: Sequence[Result]  # the result that gives its cost on each dataset

    @property
    def model(self) -> str:
        return self.standing.model

    @property
    def neural(self) -> bool:
        return self.by_dataset[0].first.case.definition.neural


def _by_seed(datasets: Sequence[dict[int, float]]) -> dict[int, list[float]]:
    seeds = set.intersection(*map(set, datasets))
    return {seed: [values[seed] for values in datasets] for seed in seeds}


def error_ratio(one: Entrant, other: Entrant) -> Interval | None:
    """On these very datasets, so only the seeds vary."""
    pairs = zip(one.by_dataset, other.by_dataset, strict=True)
    ratios = [
        {s: paired([a.errors[s]], [b.errors[s]]).ratio for s in a.errors.keys() & b.errors.keys()}
        for a, b in pairs
    ]
    means = [geometric_mean(values) for values in _by_seed(ratios).values()]
    return paired(means, [1.0] * len(means)) if means else None


def error_verdict(one: Entrant, other: Entrant) -> Verdict:
    ratio = error_ratio(one, other)
    return two_sided(ratio, ERROR_MARGIN) if ratio else "inconclusive"


def fitted_more(entrants: Sequence[Entrant]) -> list[str]:
    """The models that, on some dataset, fitted more rows than another of these."""
    rows = {e.model: [c.first.row.n_train or 0 for c in e.by_dataset] for e in entrants}
    fewest = [min(counts) for counts in zip(*rows.values(), strict=True)]
    return [model for model, counts in rows.items() if counts != fewest]


def _trains_sooner(one: Entrant, other: Entrant) -> bool:
    totals = [
        {seed: sum(s) for seed, s in _by_seed([r.times for r in e.timed]).items()}
        for e in (one, other)
    ]
    ratio = paired_by_seed(totals[0], totals[1])
    return ratio is not None and two_sided(ratio, SPEED_MARGIN) == "better"


@dataclass(frozen=True, kw_only=True)
class Ranking:
    datasets: tuple[str, ...]
    entrants: tuple[Entrant, ...]  # the lowest error first
    left_out: tuple[str, ...]  # models that lack a result on some dataset
    lacks_a_network: bool  # one of those is a network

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
        ours, theirs = ([c.rmse for c in e.by_dataset] for e in (self.entrants[0], other))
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


def _quickest(ours: Sequence[Contender]) -> list[Result]:
    """In the one backend that is fastest over all datasets, if any was sound on them all."""
    by_backend = [{r.row.backend: r for r in sorted(c.results, key=_seconds)[::-1]} for c in ours]
    common = (name for name in by_backend[0] if all(name in found for found in by_backend))
    options = ([found[name] for found in by_backend] for name in common)
    return min(options, key=lambda rs: sum(map(_seconds, rs)), default=[c.fastest for c in ours])


def _seconds(result: Result) -> float:
    return result.row.train_s or 0


def _entrant(ours: tuple[Contender, ...], fields: Sequence[Sequence[float]]) -> Entrant:
    """`fields` holds, for each dataset, the RMSE of every model that is ranked."""
    pairs = [(contender.rmse, field) for contender, field in zip(ours, fields, strict=True)]
    timed = _quickest(ours)
    rows = [result.row for result in timed]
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
        train_s=sum(map(_seconds, timed)),
        predict_latency_s=fmean(latencies) if len(latencies) == len(rows) else None,
    )
    return Entrant(standing, ours, timed)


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
    fields = [[found[model].rmse for model in ranked] for found in datasets.values()]
    columns = (tuple(found[model] for found in datasets.values()) for model in ranked)
    entrants = (_entrant(ours, fields) for ours in columns)
    return Ranking(
        datasets=tuple(datasets),
        entrants=tuple(sorted(entrants, key=lambda entrant: entrant.standing.rmse_over_best)),
        left_out=tuple(model for model in models if model not in ranked),
        lacks_a_network=any(
            r.case.definition.neural and r.row.model not in ranked for r in results
        ),
    )

"""All that one run shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.analysis.overall import Ranking, ranking
from bench.analysis.summary import Result, results_of
from bench.core.errors import BenchError
from bench.core.labels import grouped
from bench.findings.backends import ErrorGap, NoErrorGap, Race, Tally, error_gaps, races, tallies
from bench.findings.models import Choice, Contest, Worth, choose, contests, worth
from bench.findings.settings import BestValue, Gain, best_values, gpu_gains, precision_gains
from bench.findings.ways import Soonest, soonest_ways
from bench.store.run import StoredRun

MOST_TRAININGS = 10**9


@dataclass(frozen=True, kw_only=True)
class OnDataset:
    results: tuple[Result, ...]
    soonest: tuple[Soonest, ...]
    races: tuple[Race, ...]
    error_gaps: tuple[ErrorGap | NoErrorGap, ...]
    contests: tuple[Contest, ...]
    best_values: tuple[BestValue, ...]
    precisions: tuple[Gain, ...]
    gpus: tuple[Gain, ...]


@dataclass(frozen=True, kw_only=True)
class Findings:
    run: StoredRun
    trainings: int
    results: tuple[Result, ...]
    datasets: dict[str, OnDataset]
    tallies: tuple[Tally, ...]
    worth: dict[str, Worth]  # of a network, by dataset
    ranking: Ranking | None
    choice: Choice | None

    @property
    def advice(self) -> list[Soonest]:
        every = (soonest for found in self.datasets.values() for soonest in found.soonest)
        return [soonest for soonest in every if soonest.first.case.is_own_network]


def checked_trainings(trainings: int) -> int:
    if not (isinstance(trainings, int) and 1 <= trainings <= MOST_TRAININGS):
        raise BenchError(f"--trainings must be a whole number from 1 to {MOST_TRAININGS:,}.")
    return trainings


def _on_dataset(results: Sequence[Result], trainings: int) -> OnDataset:
    models = grouped(results, lambda result: result.row.model).values()
    return OnDataset(
        results=tuple(results),
        soonest=tuple(soonest_ways(results, trainings)),
        races=tuple(races(results)),
        error_gaps=tuple(gap for model in models for gap in error_gaps(model)),
        contests=tuple(contests(results)),
        best_values=tuple(best_values(results)),
        precisions=tuple(precision_gains(results)),
        gpus=tuple(gpu_gains(results)),
    )


def findings_of(run: StoredRun, trainings: int = 1) -> Findings:
    results = results_of(run, checked_trainings(trainings))
    by_dataset = grouped(results, lambda result: result.row.dataset)
    datasets = {name: _on_dataset(ours, trainings) for name, ours in by_dataset.items()}
    overall = ranking(results)
    return Findings(
        run=run,
        trainings=trainings,
        results=results,
        datasets=datasets,
        tallies=tuple(tallies(results, [race for d in datasets.values() for race in d.races])),
        worth=worth([contest for found in datasets.values() for contest in found.contests]),
        ranking=overall,
        choice=choose(overall) if overall else None,
    )

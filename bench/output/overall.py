"""The table over all datasets."""

from collections.abc import Callable, Iterator

from bench.analysis.overall import FEWEST_DATASETS, Ranking, fitted_more
from bench.core.labels import grouped, listing
from bench.output import numbers
from bench.output.document import Section
from bench.output.sentences.models import verb

_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean rank": ("mean_rank", "{:.1f}".format),
    "RMSE over best": ("rmse_over_best", numbers.times),
    "wins": ("wins", str),
    "training": ("train_s", numbers.duration),
    "one row": ("predict_latency_s", numbers.duration),
}
_LEGEND = (
    "RMSE over best: geometric mean over datasets. Training: all datasets together, in the "
    "model's fastest backend. One row: the mean latency of a prediction."
)


def overall_table(ranking: Ranking) -> Section:
    standings = [entrant.standing for entrant in ranking.entrants]
    return Section(
        title=f"Overall: {len(ranking.datasets)} datasets",
        headers=("model", "backend", *_COLUMNS),
        rows=tuple(
            (s.model, s.backend, *(show(getattr(s, field)) for field, show in _COLUMNS.values()))
            for s in standings
        ),
        numeric=frozenset(_COLUMNS),
        notes=(_LEGEND, *_notes(ranking)),
        values=tuple(
            (None, None, *(getattr(s, field) for field, _ in _COLUMNS.values())) for s in standings
        ),
    )


def _notes(ranking: Ranking) -> Iterator[str]:
    if ranking.left_out:
        yield f"Not ranked, for lack of a result on every dataset: {listing(ranking.left_out)}."
    if fuller := fitted_more(ranking.rivals):
        yield f"{listing(fuller)} also fitted rows that other models held back for validation."
    leader, *others = ranking.rivals
    if len(ranking.datasets) < FEWEST_DATASETS:
        yield (
            "Cannot tell which model would lead on other datasets: that takes at least "
            f"{FEWEST_DATASETS}."
        )
    elif others:
        clauses = (
            f"{verb(found)} "
            + listing((e.model for e in same), "or" if found == "inconclusive" else "and")
            for found, same in grouped(others, ranking.elsewhere).items()
        )
        yield f"On other datasets like these, {leader.model} {'; it '.join(clauses)}."

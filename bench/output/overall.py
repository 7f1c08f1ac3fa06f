"""The table over all datasets, and the sentence that says which model to use."""

from collections.abc import Callable, Iterator

from bench.analysis.overall import (
    FEWEST_DATASETS,
    Entrant,
    Ranking,
    error_ratio,
    error_verdict,
    fitted_more,
)
from bench.core.labels import grouped, listing
from bench.output import numbers
from bench.output.document import Section
from bench.output.rivalry import verb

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


def _error(one: Entrant, other: Entrant) -> str:
    """As in "12% higher than"."""
    return numbers.gap_to(one.standing.rmse_over_best / other.standing.rmse_over_best)


def _time(one: Entrant, other: Entrant) -> str:
    ours, theirs = (numbers.duration(entrant.standing.train_s) for entrant in (one, other))
    return f"trains in {ours} against {theirs}"


def _is_tested(one: Entrant, other: Entrant) -> bool:
    return bool((ratio := error_ratio(one, other)) and ratio.bounded)


def advice(ranking: Ranking) -> str:
    """One sentence: the model to use and why, and whether a network is worth it."""
    (leader, *others), choice = ranking.rivals, ranking.choice
    rival = leader if choice is not leader else others[0] if others else ranking.entrants[1]
    where = f"On these {len(ranking.datasets)} datasets"
    where += ", of the models with a result on each" * bool(ranking.left_out)
    if not _is_tested(choice, rival):
        return (
            f"{where}, {leader.model} has the lowest RMSE, but one seed cannot show that this is "
            "more than luck: run again with --repeats 5."
        )
    doubt = "" if error_verdict(choice, rival) == "better" else " (no clear gap)"
    text = (
        f"{where}, use {choice.model}: its RMSE is {_error(choice, rival)} that of the "
        f"{'best' if rival is leader else 'next best'}, {rival.model}{doubt}, and it "
        f"{_time(choice, rival)}"
    )
    network = next((entrant for entrant in ranking.rivals if entrant.neural), None)
    other = next((entrant for entrant in ranking.rivals if not entrant.neural), None)
    named = [choice, rival]
    if network and other and not ranking.lacks_a_network:
        network, other = (choice, other) if choice.neural else (network, choice)
        named += [network, other]
        text += _worth(network, other, choice, rival)
    fuller = fitted_more(named)
    return f"{text} ({listing(fuller)} fitted more rows)." if fuller else f"{text}."


def _worth(network: Entrant, other: Entrant, choice: Entrant, rival: Entrant) -> str:
    found = error_verdict(network, other)
    worth = {"better": "is worth it", "worse": "is not worth it"}.get(
        found, "is not shown to be more accurate"
    )
    if found != "better" and any(result.cut_short for result in network.timed):
        worth += " in so few epochs"
    if rival.model in (network.model, other.model):
        return f", so a network {worth}"
    subject = "its RMSE" if choice.neural else f"the RMSE of the best one, {network.model},"
    return f"; a network {worth}, as {subject} is {_error(network, other)} {other.model}'s"

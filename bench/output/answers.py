"""A whole run's findings, as an answer to each question. Every format starts with these."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.analysis.summary import Result
from bench.core.labels import grouped
from bench.core.privacy import without_places
from bench.findings.run import Findings
from bench.output import numbers
from bench.output.conclusions import subject
from bench.output.sentences import backends, models, settings, ways

_QUESTIONS = {
    "stock": "Which is fastest as usually written?",
    "tuned": "Which is fastest in the tuned loop?",
    "compiled": "Which is fastest in the compiled loop?",
    "": "Which backend trains fastest?",
}


@dataclass(frozen=True)
class Answer:
    question: str
    text: str


def answers(found: Findings) -> tuple[Answer, ...]:
    every = (*_ways(found), *_backends(found), *_settings(found), *_models(found))
    return every or tuple(Answer("What was measured?", text) for text in _figures(found))


def introduced(result: Result, found: Findings, name: str) -> str:
    """With the file or module that a user's model is in, unless it was an object."""
    place = (result.case.definition.code or "").rpartition(":")[0]
    is_own = result.row.model in found.run.header.study.get("models", {})
    if is_own and place and not place.startswith("<"):
        name += f" ({without_places(place)})"
    return name + (f" on {result.row.dataset}" if len(found.datasets) > 1 else "")


def _ways(found: Findings) -> Iterator[Answer]:
    question = "How does your model train soonest?"
    for soonest in found.advice:
        first = soonest.first
        name = subject(first, found.datasets[first.row.dataset], but=["loop"])
        yield Answer(question, f"{introduced(first, found, name)}: {ways.soonest(soonest)}")
        if recipe := ways.recipe(soonest):
            yield Answer(question, recipe)


def _backends(found: Findings) -> Iterator[Answer]:
    several = len({tally.device for tally in found.tallies}) > 1
    for loop, question in _QUESTIONS.items():
        for tally in (tally for tally in found.tallies if tally.loop == loop):
            yield Answer(question, backends.tally(tally, naming_device=several))
    if found.tallies:
        gaps = [gap for dataset in found.datasets.values() for gap in dataset.error_gaps]
        yield Answer("Do the errors differ?", backends.error_gaps(gaps))


def _settings(found: Findings) -> Iterator[Answer]:
    question = "Which setting is best?"
    for dataset in found.datasets.values():
        for value in dataset.best_values:
            if text := settings.best_value(value):
                name = introduced(value.sweep.curves[0].first, found, value.sweep.subject)
                yield Answer(question, f"{name}: {text}")
        for gain in dataset.precisions:
            name = introduced(
                gain.one, found, subject(gain.one, dataset, but=["loop", "precision"])
            )
            yield Answer(question, f"{name}: {settings.precision(gain)}")


def _models(found: Findings) -> Iterator[Answer]:
    of_networks, of_models = "Is a network worth it?", "Which model should you use?"
    if found.choice and found.ranking:
        yield Answer(of_models, models.choice(found.choice, found.ranking))
    if len(found.datasets) > 1 and found.worth:
        yield Answer(of_networks, " ".join(models.worth(found.worth)))
    elif not found.choice:
        for dataset in found.datasets.values():
            for contest in dataset.contests:
                one = contest.one
                name = subject(one, dataset, but=["loop"])
                if not one.case.is_own_network or len(found.datasets) > 1:  # or it has been
                    name = introduced(one, found, name)
                asks_worth = one.case.definition.neural and contest.kind == "baselines"
                text = f"{name} {models.contest(contest, ['rmse'])}"
                yield Answer(of_networks if asks_worth else of_models, text)


def _figures(found: Findings) -> Iterator[str]:
    done = [result for result in found.results if result.ok]
    if not done:
        yield "No case gave a result."
    for result, *_ in grouped(done, lambda r: (r.row.dataset, r.row.model)).values():
        name = subject(result, found.datasets[result.row.dataset])
        yield (
            f"{introduced(result, found, name)} has an RMSE of {numbers.figure(result.row.rmse)}, "
            f"and trains in {numbers.duration(result.row.train_s)} on {result.row.backend}."
        )

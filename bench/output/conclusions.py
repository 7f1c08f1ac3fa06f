"""Each finding on one dataset, as a sentence with its subject."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from bench.analysis.summary import Result, varying
from bench.core.labels import grouped
from bench.core.metrics import ERRORS
from bench.findings.backends import ErrorGap
from bench.findings.run import OnDataset
from bench.output.sentences import backends, models, settings, ways

type Topic = Literal["speed", "stock", "sweep", "accuracy", "baselines", "leaders", "advice"]


@dataclass(frozen=True)
class Conclusion:
    dataset: str
    subject: str  # the model, its loop and whatever else was held
    topic: Topic
    text: str
    # None where the seeds show none. For `baselines` and `leaders` a model, else a backend.
    winner: str | None = None


def subject(result: Result, among: OnDataset, *, but: Iterable[str] = ()) -> str:
    """The model, and whatever else tells this result from the model's others."""
    differing = varying([r for r in among.results if r.row.model == result.row.model])
    return result.name(name for name in ("model", *differing) if name not in but)


def conclusions(found: OnDataset) -> Iterator[Conclusion]:
    dataset = found.results[0].row.dataset

    def said(about: str, topic: Topic, text: str, winner: Result | None = None) -> Conclusion:
        field = "model" if topic in ("baselines", "leaders") else "backend"
        return Conclusion(
            dataset, about, topic, text, getattr(winner.row, field) if winner else None
        )

    for soonest in found.soonest:
        winner = None if soonest.close else soonest.way
        yield said(
            subject(soonest.first, found, but=["loop"]), "advice", ways.soonest(soonest), winner
        )
    for value in found.best_values:
        if text := settings.best_value(value):
            yield said(value.sweep.subject, "sweep", text)
    for race in found.races:
        first = race.first
        about = ", ".join(filter(None, [subject(first, found, but=["loop"]), first.name(["loop"])]))
        yield said(about, "stock" if first.estimated else "speed", backends.race(race), race.winner)
    for gain in found.precisions:
        about = subject(gain.one, found, but=["loop", "precision"])
        yield said(about, "speed", settings.precision(gain))
    for gap in found.error_gaps:
        about, winner = gap.rivals[0].row.model, None
        if isinstance(gap, ErrorGap):
            about, winner = subject(gap.rivals[0], found, but=["machine"]), gap.widest[0].other
        yield said(about, "accuracy", backends.error_gap(gap), winner)
    for contest in found.contests:
        one = contest.one
        text = f"On {one.row.backend} it {models.contest(contest, ERRORS)}"
        text += models.unequal_rows(contest)
        yield said(subject(one, found), contest.kind, text, contest.winner)


def paragraphs(found: Iterable[Conclusion]) -> dict[str, str]:
    """All that is said of each subject."""
    by_subject = grouped(found, lambda conclusion: conclusion.subject)
    return {about: " ".join(c.text for c in same) for about, same in by_subject.items()}

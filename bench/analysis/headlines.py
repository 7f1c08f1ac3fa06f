"""A whole run's conclusions, in a sentence for each question."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.analysis.conclusions import Conclusion
from bench.analysis.labels import counted, listing
from bench.analysis.speed import leader
from bench.analysis.summary import Result, alike, grouped


@dataclass(frozen=True)
class Headline:
    question: str
    answer: str


def headlines(results: Sequence[Result], found: Sequence[Conclusion]) -> tuple[Headline, ...]:
    contests = [rivals for rivals in alike(results, "backend") if len(rivals) > 1]
    networks = {result.row.model for result in results if result.case.network}
    loops = dict.fromkeys(r.row.loop for r in results if r.ok and r.case.network)
    named = f"{listing(loops)} loop{'s' * (len(loops) > 1)}" if loops else "baselines"
    by_topic = grouped(found, lambda conclusion: conclusion.topic)
    answers = {
        "Which backend trains fastest?": _fastest(contests),
        "Are the backends as accurate?": _accurate(by_topic.get("accuracy", []), named),
        "Is a network worth it?": _worth(by_topic.get("baselines", []), networks, named),
    }
    said = {question: " ".join(sentences) for question, sentences in answers.items()}
    return tuple(Headline(question, answer) for question, answer in said.items() if answer)


def _fastest(contests: Sequence[Sequence[Result]]) -> Iterator[str]:
    # The loop and the device can each reverse the ranking, so they are never counted together.
    for setting, same in grouped(contests, lambda c: c[0].name(("loop", "device"))).items():
        wins = Counter(best.row.backend for best in map(leader, same) if best).most_common()
        total, unclear = counted(len(same), "comparison"), len(same) - sum(n for _, n in wins)
        if not wins:
            yield f"None is clearly fastest in {total} ({setting})."
            continue
        (first, most), *others = wins
        tally = [f"{first} in {most} of {total}", *(f"{name} in {n}" for name, n in others)]
        rest = f"; no clear winner in {unclear}" if unclear else ""
        yield f"{listing(tally)}{rest} ({setting})."


def _accurate(found: Sequence[Conclusion], loops: str) -> Iterator[str]:
    if gaps := dict.fromkeys(c.dataset for c in found if c.winner):
        yield f"Not everywhere: their errors differ on {listing(gaps)} ({loops})."
    elif found:
        yield f"No backend has a clearly lower RMSE or MAE than another ({loops})."


def _worth(found: Sequence[Conclusion], networks: set[str], loops: str) -> Iterator[str]:
    def verdict(same: Sequence[Conclusion]) -> str:
        if any(conclusion.winner in networks for conclusion in same):
            return "A network beats every baseline on"
        if all(conclusion.winner for conclusion in same):
            return "A baseline beats every network on"
        return "No network clearly beats the best baseline on"

    datasets = grouped(found, lambda conclusion: conclusion.dataset)
    for text, names in grouped(datasets, lambda name: verdict(datasets[name])).items():
        yield f"{text} {listing(names)}."
    if found:
        yield f"(By RMSE; {loops}.)"

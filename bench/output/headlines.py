"""A whole run's conclusions, in a sentence for each question."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.analysis.overall import Ranking
from bench.analysis.speed import leader, ranked
from bench.analysis.summary import MEAN, Result, alike
from bench.core.labels import grouped, listing
from bench.output import numbers
from bench.output.findings import Conclusion, loops_of
from bench.output.overall import advice


@dataclass(frozen=True)
class Headline:
    question: str
    answer: str


def headlines(
    results: Sequence[Result], found: Sequence[Conclusion], overall: Ranking | None = None
) -> tuple[Headline, ...]:
    contests = [rivals for rivals in alike(results, "backend") if len(rivals) > 1]
    named = loops_of(results) or "baselines"
    by_topic = grouped(found, lambda conclusion: conclusion.topic)
    answers: dict[str, Iterable[str]] = {
        "How does your model train fastest?": (
            f"{c.subject} on {c.dataset}: {c.text}" for c in by_topic.get("advice", ())
        ),
        "Which backend trains fastest?": _fastest(contests),
        "Are the backends as accurate?": _accurate(by_topic.get("accuracy", []), named),
        "Is a network worth it?": _worth(by_topic.get("baselines", []), results),
        "Which model should you use?": [advice(overall)] if overall else [],
    }
    said = {question: " ".join(sentences) for question, sentences in answers.items()}
    answered = tuple(Headline(question, answer) for question, answer in said.items() if answer)
    return answered or (Headline("What was measured?", " ".join(_alone(results))),)


def _fastest(contests: Sequence[Sequence[Result]]) -> Iterator[str]:
    # The loop and the device can each reverse the ranking, so they are never counted together.
    for setting, same in grouped(contests, lambda c: c[0].name(("loop", "device"))).items():
        won = [rivals for rivals in same if leader(rivals)]
        if not won:
            yield f"None is clearly fastest ({setting})."
            continue
        (first, most), *others = Counter(ranked(r)[0].row.backend for r in won).most_common()
        share = f" in {most} of {len(same)} comparisons" if len(same) > 1 else ""
        tally = listing([first + share, *(f"{name} in {n}" for name, n in others)])
        rest = f", with no clear winner in {len(same) - len(won)}" * (len(won) < len(same))
        gaps = sorted(ranked(rivals)[1].row.relative_time or 1 for rivals in won)
        gap = " to ".join(dict.fromkeys(map(numbers.times, (gaps[0], gaps[-1]))))
        yield f"{tally} ({setting}){rest}. The runner-up's median time is {gap} the winner's."


def _alone(results: Sequence[Result]) -> Iterator[str]:
    if not any(result.ok for result in results):
        yield "No case gave a result."
        return
    for dataset, ours in grouped((r for r in results if r.ok), lambda r: r.row.dataset).items():
        best = min(ours, key=lambda result: result.row.rmse or 0)
        scored = "has the lowest RMSE of" if len(ours) > 1 else "has an RMSE of"
        yield (
            f"On {dataset}, {best.row.model} ({best.name(('backend', 'loop', 'device'))}) {scored} "
            f"{numbers.figure(best.row.rmse)} and trains in {numbers.duration(best.row.train_s)}."
        )


def _accurate(found: Sequence[Conclusion], loops: str) -> Iterator[str]:
    if gaps := dict.fromkeys(c.dataset for c in found if c.winner):
        yield f"Not everywhere: their errors differ on {listing(gaps)} ({loops})."
    elif found:
        yield f"No backend has a clearly lower RMSE or MAE than another ({loops})."


def _worth(found: Sequence[Conclusion], results: Sequence[Result]) -> Iterator[str]:
    baselines = dict.fromkeys(r.row.model for r in results if r.ok and r.is_baseline)

    def verdict(same: Sequence[Conclusion]) -> str:
        if any(c.winner and c.winner not in baselines for c in same):
            return "A network beats every baseline on"
        if all(conclusion.winner for conclusion in same):
            return "A baseline beats every network on"
        return "No network clearly beats the best baseline on"

    datasets = grouped(found, lambda conclusion: conclusion.dataset)
    for text, names in grouped(datasets, lambda name: verdict(datasets[name])).items():
        yield f"{text} {listing(names)}."
    if found:
        terms = [f"By RMSE, against {listing(baselines)}", loops_of(results)]
        done = [result for result in results if result.ok and result.row.model != MEAN]
        validated = {result.row.dataset for result in done if result.row.n_validation}
        whole = (r.row for r in done if r.row.dataset in validated and not r.row.n_validation)
        if fuller := dict.fromkeys(row.model for row in whole):
            terms.append(f"{listing(fuller)} also fitted the validation rows")
        yield f"({'; '.join(filter(None, terms))}.)"

"""A whole run's conclusions, in a sentence for each question."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bench.analysis.overall import Ranking
from bench.analysis.speed import faster, leader, ranked, sampled_stock, times_as_long
from bench.analysis.summary import MEAN, Result, alike, contests_of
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
    by_topic = grouped(found, lambda conclusion: conclusion.topic)
    own = (f"{c.subject} on {c.dataset}: {c.text}" for c in by_topic.get("advice", ()))
    answered = (
        *_answered("How does your model train fastest?", own),
        *between_backends(results, found),
        *_answered("Is a network worth it?", _worth(by_topic.get("baselines", []), results)),
        *_answered("Which model should you use?", [advice(overall)] if overall else []),
    )
    return answered or _answered("What was measured?", _alone(results))


def _answered(question: str, sentences: Iterable[str]) -> tuple[Headline, ...]:
    return (Headline(question, answer),) if (answer := " ".join(sentences)) else ()


def between_backends(
    results: Sequence[Result], found: Sequence[Conclusion]
) -> tuple[Headline, ...]:
    """Which is fastest as usually written, which when tuned, and whether their errors differ.

    The loop can reverse the ranking, so neither loop is left to speak for the other.
    """
    ways = [result for result in (*results, *sampled_stock(results)) if result.ok]
    contests = contests_of(ways)
    by_loop = grouped(contests, lambda rivals: rivals[0].row.loop if rivals[0].is_network else "")
    if not contests:
        return ()
    usual = _fastest("As usually written (stock loops)", by_loop.get("stock", []))
    tuned = _fastest(f"When tuned{_gain(ways, 'tuned')}", by_loop.get("tuned", []))
    if by_loop.keys() - {""}:
        usual = usual or ["Training as usually written was not compared: add --loop stock,tuned."]
        tuned = tuned or ["Tuned loops, which may rank otherwise, were not compared."]
    compiled = _fastest(f"When compiled{_gain(ways, 'compiled')}", by_loop.get("compiled", []))
    return (
        *_answered("Which is fastest as usually written?", usual),
        *_answered("Which is fastest when tuned?", [*tuned, *compiled]),
        *_answered(
            "Which backend trains fastest?", _fastest("Of the backends", by_loop.get("", []))
        ),
        *_answered("Do the errors differ?", [_accurate(found)]),
    )


def _span(ratios: Iterable[float]) -> str:
    low, *_, high = sorted([*ratios] * 2)
    return " to ".join(dict.fromkeys(map(numbers.roughly, (low, high))))


def _gain(ways: Sequence[Result], loop: str) -> str:
    paces = ({way.row.loop: way.pace_s for way in same} for same in alike(ways, "loop"))
    gains = [usual / ours for p in paces if (usual := p.get("stock")) and (ours := p.get(loop))]
    return f" ({_span(gains)} the stock speed)" if gains else ""


def _fastest(opening: str, contests: Sequence[Sequence[Result]]) -> list[str]:
    """A sentence for each device, since that too can reverse the ranking."""
    devices = grouped(contests, lambda rivals: rivals[0].row.device)
    return [
        f"{opening}, {_leaders(same)}{f' (on {device})' * (len(devices) > 1)}."
        for device, same in devices.items()
    ]


def _leaders(contests: Sequence[Sequence[Result]]) -> str:
    wins = Counter(best.row.backend for rivals in contests if (best := leader(rivals)))
    if not wins:
        one_seed = all(len(rivals[0].timed) == 1 for rivals in contests)
        text = "one seed cannot show which is fastest" if one_seed else "none is clearly fastest"
    else:
        (first, most), *others = wins.most_common()
        share = f" in {most} of {len(contests)} comparisons" * (most < len(contests))
        text = listing([f"{first} is fastest{share}", *(f"{name} in {n}" for name, n in others)])
        if close := len(contests) - wins.total():
            text += f", with {close} too close to call"
    return text + _slowest(contests)


def _slowest(contests: Sequence[Sequence[Result]]) -> str:
    """Only where the same backend comes last in every contest, clearly behind the first."""
    ends = [(order[0], order[-1]) for order in map(ranked, contests)]
    if len({last.row.backend for _, last in ends}) > 1 or not all(faster(*pair) for pair in ends):
        return ""
    ratios = (times_as_long(last, first) for first, last in ends)
    return f"; {ends[0][1].row.backend} takes {_span(ratios)} as long as the fastest"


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


def _accurate(found: Sequence[Conclusion]) -> str:
    judged = [conclusion for conclusion in found if conclusion.topic == "accuracy"]
    if gaps := dict.fromkeys(conclusion.dataset for conclusion in judged if conclusion.winner):
        return f"The backends' errors differ on {listing(gaps)}."
    if judged:
        return "The backends' errors do not clearly differ."
    return "One seed cannot show whether the backends' errors differ."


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

"""One dataset's models against each other, in plain words."""

from collections.abc import Iterator, Sequence

from bench.analysis import accuracy
from bench.analysis.accuracy import SAME_TRAINING, Contender
from bench.analysis.summary import ERROR_MARGIN, MEAN, Result
from bench.core.labels import grouped, listing
from bench.output import numbers
from bench.output.findings import Conclusion, subject_of
from bench.stats.intervals import Interval
from bench.stats.verdict import Verdict, two_sided

_VERBS = {"better": "beats", "worse": "loses to", "same": "equals"}


def verb(found: Verdict) -> str:
    return _VERBS.get(found, "cannot be told from")


def _judged(ratio: Interval) -> Verdict:
    return two_sided(ratio, ERROR_MARGIN)


def _clause(rival: str, ratios: dict[str, Interval]) -> str:
    """Only a clear gap is given a size."""
    by_verdict = grouped(ratios, lambda metric: _judged(ratios[metric]))
    first, *other = by_verdict

    def sized(metric: str) -> str:
        clear = _judged(ratios[metric]) in ("better", "worse")
        return metric.upper() + f" ({numbers.gap(ratios[metric].ratio)})" * clear

    if not other and (first not in ("better", "worse") or rival == MEAN):
        return f"{verb(first)} {rival}"
    return ", but ".join(
        f"{verb(found)} {rival if found == first else 'it'} in {listing(map(sized, metrics))}"
        for found, metrics in by_verdict.items()
    )


def _unequal_rows(one: Contender, rivals: Sequence[Contender]) -> str:
    ours = one.first.row.n_train
    others = (rival for rival in rivals if rival.first.row.n_train != ours and rival.model != MEAN)
    theirs = [
        f"{listing(rival.model for rival in same)} {n_rows:,}"
        for n_rows, same in grouped(others, lambda rival: rival.first.row.n_train).items()
    ]
    return f" It fitted {ours:,} rows, and {', '.join(theirs)}." if theirs else ""


def _contest(one: Contender, rivals: Sequence[Contender]) -> tuple[str, str | None]:
    """What is said of `one`, from its verb on, and the winner."""
    ratios = {r.model: found for r in rivals if (found := accuracy.against(one.results, r.results))}
    rmse = {name: ratio["rmse"] for name, ratio in ratios.items()}
    winners = [name for name, ratio in rmse.items() if _judged(ratio) == "worse"]
    winner = max(winners, key=lambda name: rmse[name].ratio, default=None)
    if rmse and all(_judged(ratio) == "better" for ratio in rmse.values()):
        winner = one.model
    if len(rmse) > 1 and MEAN in rmse and _judged(rmse[MEAN]) == "better":
        del ratios[MEAN]  # which goes without saying
    text = "; it ".join(_clause(name, ratio) for name, ratio in ratios.items())
    text = text or f"cannot be told from {listing((r.model for r in rivals), 'or')} on one seed"
    return f"{text}.{_unequal_rows(one, rivals)}", winner


def against_baselines(
    model: Sequence[Result], results: Sequence[Result], differing: Sequence[str]
) -> Iterator[Conclusion]:
    """For each number of rows, the model's best variant against every baseline."""
    for rows, sized in grouped(model, lambda result: result.row.rows).items():
        fitted = [r for r in results if r.is_baseline and r.row.rows == rows]
        if not (baselines := accuracy.contenders(fitted)):
            continue
        (best,) = accuracy.contenders(sized).values()
        text, winner = _contest(best, [*baselines.values()])
        held = best.first.name(name for name in differing if name not in SAME_TRAINING)
        subject = subject_of(sized) + f", {held}" * bool(held)
        yield Conclusion(
            dataset=best.first.row.dataset,
            subject=subject + " (its lowest RMSE)" * (best.variants > 1),
            topic="baselines",
            text=f"The {'network' if best.first.case.definition.neural else 'model'} {text}",
            winner=winner,
        )


def leaders(results: Sequence[Result]) -> Iterator[Conclusion]:
    """The two lowest errors, unless they have met already as a model and its baseline."""
    for sized in grouped(results, lambda result: result.row.rows).values():
        found = accuracy.contenders([result for result in sized if result.row.model != MEAN])
        first, second, *_ = *sorted(found.values(), key=lambda c: c.rmse), None, None
        if first and second and first.first.is_baseline == second.first.is_baseline:
            text, winner = _contest(first, [second])
            yield Conclusion(
                dataset=first.first.row.dataset,
                subject=", ".join(filter(None, ["The two best", first.first.name(["rows"])])),
                topic="leaders",
                text=f"{first.model} {text}",
                winner=winner,
            )

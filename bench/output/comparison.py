"""The comparison that `run` and `show` print."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bench.analysis import sweeps
from bench.analysis.overall import ranking
from bench.analysis.speed import ranked
from bench.analysis.summary import MEAN, Result, results_of, varying
from bench.analysis.target import TARGET_MARGIN
from bench.core.case import AXES
from bench.core.errors import BenchError, suggest
from bench.core.labels import counted, grouped, listing, phrase
from bench.output import columns, side_by_side
from bench.output.conclusions import conclusions, sweep_sentences
from bench.output.document import Document, Section
from bench.output.doubts import doubts, environments
from bench.output.findings import Conclusion
from bench.output.headlines import between_backends
from bench.output.overall import advice, overall_table
from bench.store.run import StoredRun

LEGEND = (
    "Errors: mean ± standard deviation over seeds, in the target's units. Training: median ± half "
    "the interquartile range. vs best: time over the fastest backend's."
)
_STOCK_LEGEND = (
    "stock: the training time as usually written, such as with model.fit or a DataLoader; "
    "~ marks it as an estimate, scaled from a few epochs. All other figures are for our tuned loop."
)
_CONVERGENCE_LEGEND = (
    "Epochs: a booster's rounds. Backends that stop early are compared per epoch. To target: "
    f"training time until the validation RMSE is within {TARGET_MARGIN:.0%} of the lowest that any "
    "model reached on that split, and in how many seeds it got there."
)


def legend(results: Sequence[Result]) -> tuple[str, ...]:
    return (
        LEGEND,
        *[_STOCK_LEGEND] * _has_stock(results),
        *[_CONVERGENCE_LEGEND] * any(result.stops_early for result in results),
    )


def _has_stock(results: Sequence[Result]) -> bool:
    return any(result.row.stock_train_s for result in results)


def by_dataset(results: Iterable[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.row.dataset)


def comparison(run: StoredRun, *, extra: Sequence[str] = ()) -> Document:
    for name in extra:
        if name not in columns.EXTRA:
            raise BenchError(f'Unknown extra "{name}". {suggest(name, columns.EXTRA)}')
    results = results_of(run)
    sections: list[Section] = []
    concluded: list[Conclusion] = []
    crossovers: list[sweeps.Crossover] = []
    for ours in by_dataset(results).values():
        found = conclusions(ours)
        # A sweep's sentences go with its table, and the closing ones say that errors agree.
        said = paragraphs(
            c for c in found if c.topic != "sweep" and (c.winner or c.topic != "accuracy")
        )
        notes = [*remarks(run, ours), *(f"{subject}: {text}" for subject, text in said.items())]
        *above, last = main_table(run, ours), *convergence_table(ours), *extra_table(ours, extra)
        sections += [*above, replace(last, notes=tuple(notes))]
        beside = [*side_by_side.loops(ours), *side_by_side.devices(ours)]
        for sweep in sweeps.sweeps(ours):
            beside.append(side_by_side.curves(sweep, [sweep_sentences(sweep)]))
            crossovers += sweep.crossovers
        sections += beside
        concluded += found
    warnings, overall = doubts(run), ranking(results)
    closing = (*legend(results), *environments(run))
    if overall:
        sections += [Section(notes=closing), overall_table(overall)]
        closing = (advice(overall),)
    answers = [headline.answer for headline in between_backends(results, concluded)]
    if answers:
        sections.append(Section(notes=closing))
    sections.append(Section(notes=(*(answers or closing), *(f"Warning: {w}" for w in warnings))))
    data: dict[str, object] = {
        "run": run.header.id,
        "name": run.header.name,
        "rows": [result.row for result in results],
        "answers": answers,
        "conclusions": concluded,
        "crossovers": crossovers,
        "warnings": warnings,
    }
    if len(by_dataset(results)) > 1:
        data["overall"] = [entrant.standing for entrant in overall.entrants] if overall else []
        data["advice"] = overall and advice(overall)
    return Document(sections=tuple(sections), data=data)


def paragraphs(found: Iterable[Conclusion]) -> dict[str, str]:
    """All that is said of each subject."""
    by_subject = grouped(found, lambda conclusion: conclusion.subject)
    return {subject: " ".join(c.text for c in same) for subject, same in by_subject.items()}


def ordered(results: Sequence[Result]) -> list[Result]:
    """Model by model, with the backends that did the same work together, fastest first."""
    models = grouped(results, lambda result: result.row.model).values()
    return [
        result
        for model in sorted(models, key=lambda same: not same[0].is_network)
        for rivals in grouped(model, lambda result: result.setting("backend")).values()
        for result in ranked(rivals)
    ]


def naming(results: Sequence[Result]) -> list[columns.TableColumn]:
    """The columns that tell one dataset's rows apart."""
    return [columns.MODEL, *map(columns.setting, varying(results)), columns.BACKEND]


def main_table(run: StoredRun, results: Sequence[Result]) -> Section:
    title = f"{results[0].row.dataset}: {conditions(run, results)}"
    times = [*[columns.STOCK] * _has_stock(results), columns.TRAINING, *columns.PACE]
    return columns.table(title, [*naming(results), *columns.ERRORS, *times], ordered(results))


def convergence_table(results: Sequence[Result]) -> Iterator[Section]:
    if any(result.stops_early for result in results):
        done = [result for result in ordered(results) if result.ok and result.row.model != MEAN]
        yield columns.table("", [*naming(results), *columns.CONVERGENCE], done)


def extra_table(results: Sequence[Result], extra: Sequence[str]) -> Iterator[Section]:
    if shown := columns.extras(extra, results):
        done = [result for result in ordered(results) if result.ok]
        yield columns.table("", [*naming(results), *shown], done)


def conditions(run: StoredRun, results: Sequence[Result]) -> str:
    """What all rows share: "cnt from 35 features; tuned loop, cpu, 1 thread, 5 seeds"."""
    differing, asked = varying(results), run.header.study.get("run", {})
    # A model's own batch size and epochs go without saying; a flag's do not.
    own = {name for name in ("batch_size", "epochs") if not asked.get(name)}
    if any(
        result.ok and result.row.epochs_trained != result.row.epochs
        for result in results
        if result.is_network
    ):
        own.add("epochs")  # the remarks say what was counted
    names = [name for name in AXES if name not in {"dataset", "model", "backend", *own}]
    networks = [result for result in results if result.is_network] or results
    held = [
        listing(values)
        for name in names
        if name not in differing and networks[0].settings.get(name, "") != AXES[name].usual
        if (values := {phrase(name, r.settings[name]): 0 for r in networks if name in r.settings})
    ]
    shared = ", ".join([*held, counted(len(run.header.seeds), "seed")])
    if profile := run.profiles.get(results[0].case.checksum):
        return f"{profile.target.name} from {counted(profile.n_features, 'feature')}; {shared}"
    return shared


def _stopping(results: Sequence[Result]) -> Iterator[str]:
    idle = (r for r in results if r.case.definition.early_stopping and not r.stops_early)
    if models := dict.fromkeys(result.row.model for result in idle):
        yield (
            f"No early stopping for {listing(models)}: it needs validation rows "
            "(--validation-size), and a model that can use them."
        )
    for model, same in grouped(results, lambda result: result.row.model).items():
        if cut_short := sum(result.cut_short for result in same):
            trials = counted(sum(len(result.timed) for result in same), "trial")
            yield (
                f"{model} ran out of epochs before patience in {cut_short} of {trials}, "
                "so more --epochs may lower its error."
            )


def remarks(run: StoredRun, results: Sequence[Result]) -> Iterator[str]:
    """What a reader must know before believing the table."""
    names = ("backend", *varying(results))
    troubled = (result for result in results if not result.ok and result.row.status != "pending")
    for (status, reason), same in grouped(troubled, lambda r: (r.row.status, r.row.reason)).items():
        which = dict.fromkeys(f"{r.row.model} ({r.name(names)})" for r in same)
        named = listing(which) if len(which) <= 3 else counted(len(which), "case")
        yield f"{status.capitalize()}: {named}: {' '.join((reason or 'no reason given').split())}"
    yield from _stopping([result for result in results if result.ok])
    fixed = (result for result in results if result.ok and not result.stops_early)
    for result in (r for r in fixed if r.row.epochs not in (None, r.row.epochs_trained)):
        trained = result.row.epochs_trained
        yield (
            f"{result.row.model} ({result.name(names)}) reported {trained or 0:,g} of the "
            f"{counted(result.row.epochs or 0, 'epoch')} that it was asked for, and its "
            "throughput counts only those."
        )
    wild = ((trial.wild_row, result.row.model) for result in results for trial in result.scored)
    for sentence, pairs in grouped(
        (pair for pair in wild if pair[0]), lambda pair: pair[0]
    ).items():
        yield f"For {listing(dict.fromkeys(model for _, model in pairs))}: {sentence}"
    if short := [r for r in results if r.ok and r.row.missing_trials]:
        fewest = min(len(result.scored) for result in short)
        yield (
            f"Unfinished: {counted(len(short), 'row')} with as few as {fewest} of "
            f"{counted(len(run.header.seeds), 'seed')}."
        )
    if any(result.row.beats_mean is False for result in results):
        yield f"{columns.MARK} No better than {MEAN}, which predicts the same value for every row."

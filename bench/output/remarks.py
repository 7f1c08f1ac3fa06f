"""What a reader must know before believing a table."""

from collections.abc import Iterator, Sequence

from bench.analysis.summary import MEAN, Result, varying
from bench.core.labels import counted, grouped, listing
from bench.output import columns
from bench.store.run import StoredRun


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
    several = len({result.row.dataset for result in results}) > 1
    names = (*(["dataset"] if several else []), "backend", *varying(results))
    troubled = (result for result in results if not result.ok and result.row.status != "pending")
    for (status, reason), same in grouped(troubled, lambda r: (r.row.status, r.row.reason)).items():
        which = dict.fromkeys(f"{r.row.model} ({r.name(names)})" for r in same)
        named = listing(which) if len(which) <= 3 else counted(len(which), "case")
        yield f"{status.capitalize()}: {named}: {' '.join((reason or 'no reason given').split())}"
    yield from _stopping([result for result in results if result.ok])
    may_stop = (r for r in results if r.stops_early or "callbacks" in r.case.definition.codes)
    stopping = {id(result) for result in may_stop}
    fixed = (r for r in results if r.ok and id(r) not in stopping and not r.case.tune)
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

"""`check` without a revision: the working tree against the kept baseline."""

from dataclasses import replace
from pathlib import Path

from bench.core.records import Outcome
from bench.core.trial import Trial
from bench.gate import snapshots
from bench.gate.baseline import CannotRebuild, find_baseline, kept_side
from bench.gate.compare import judge_stored
from bench.gate.judgement import Judgement
from bench.gate.live import compare_sides, limits_of
from bench.gate.request import Request
from bench.gate.sides import Side, working_tree
from bench.running.plan import make_plan
from bench.running.runner import Interrupted, run_study
from bench.store import writer
from bench.store.folder import read_folder
from bench.store.run import StoredRun, read_run

_PENDING = Outcome(result="pending")


def _record(path: Path, outcome: Outcome) -> None:
    with writer.appending(path) as append:
        append(outcome)


def _store(run: StoredRun, results: Path) -> StoredRun:
    """The new side as an ordinary run, which has only the study's seeds."""
    seeds = run.header.seeds
    kept = [
        r for r in run.records if not isinstance(r, Trial) or r.seed in seeds or r.status != "ok"
    ]
    return read_run(writer.write(replace(run, records=(_PENDING, *kept)), results))


def _live(baseline: StoredRun, new: Side, request: Request) -> tuple[StoredRun, Judgement]:
    with kept_side(baseline, new.plan, request) as base:
        judgement, (before, after) = compare_sides(base, new, request, fine=False, profiled=True)
    used_to_work = {trial.case for trial in baseline.trials if trial.status == "ok"}
    places = list(judgement.partners.values())
    for trial in before.trials:
        if trial.status != "ok" and places[trial.case] in used_to_work:
            raise CannotRebuild(str(trial.reason))
    return _store(after, request.context.results), judgement


def _alone(baseline: StoredRun | None, new: Side, request: Request) -> tuple[StoredRun, Judgement]:
    """An ordinary run, judged against the baseline's stored figures."""
    study = new.plan.study
    try:
        run = run_study(study, request.context, plan=make_plan(study))
    except Interrupted as interrupted:
        _record(interrupted.run.path, _PENDING)
        raise
    _record(run.path, _PENDING)
    limits = limits_of(study.limits, request, fine=False).given
    return run, judge_stored(baseline, run, limits, renamed=True)


def _judged(
    baseline: StoredRun | None, new: Side, request: Request, accept: bool
) -> tuple[StoredRun, Judgement]:
    if accept or not baseline:
        return _alone(baseline, new, request)
    try:
        return _live(baseline, new, request)
    except CannotRebuild as error:
        why = str(error).rstrip(".")
    run, judgement = _alone(baseline, new, request)
    unproven = any(row.metric == "train_s" and row.threshold is None for row in judgement.rows)
    outcome = "do not compare with this run's" if unproven else "stood in for it"
    note = f"The baseline cannot be rebuilt: {why}. Its stored times {outcome}."
    return run, replace(judgement, unproven=unproven).noting(note)


def check_baseline(request: Request, *, accept: bool) -> tuple[Path, Judgement]:
    """The baseline moves only with `accept`. A folder that has none kept gets its first."""
    earlier, problems = read_folder(request.context.results)
    for problem in problems:
        request.context.progress.warn(problem)
    with working_tree(request) as new:
        baseline = find_baseline(earlier, new.plan.cases)
        # An ordinary run can start things off, but was not kept to be run again.
        first = not any(run.baseline for run in earlier) and not (baseline and baseline.outcome)
        snapshot = snapshots.take(new.plan.study) if accept or first else None  # before it writes
        run, judgement = _judged(baseline, new, request, accept)
        judgement = replace(judgement, accepted=accept)
        if (accept or first) and not judgement.finding:
            snapshots.keep(run, snapshot)
            if not accept:
                judgement = judgement.noting(
                    "There was no baseline yet. This run is now kept as the baseline."
                )
        elif not accept and (judgement.added or judgement.verdict != "same"):
            judgement = judgement.noting(
                "To make this run the baseline, check again with --accept."
            )
    judgement = replace(judgement, strict=request.strict)
    result = "failed" if judgement.finding else "accepted" if accept else "passed"
    _record(run.path, Outcome(result=result))  # type: ignore[arg-type]
    return run.path, judgement

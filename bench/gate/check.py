"""The gate for CI: the working tree against a revision, or against a kept baseline."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as with_fields

from bench.analysis.changes import match
from bench.core.records import Outcome
from bench.core.trial import Trial
from bench.gate.ab import Compared, compare_plans, unread
from bench.gate.baseline import CannotRebuild, find_baseline, keep, rebuilt
from bench.gate.compare import judge_stored
from bench.gate.judgement import Judgement
from bench.gate.live import Terms
from bench.preparing.profile import profile
from bench.running.plan import Plan, make_plan
from bench.running.runner import Context, Interrupted, run_study
from bench.store import writer
from bench.store.folder import read_folder
from bench.store.run import StoredRun, read_run
from bench.study.study import Study

MARGIN = 0.05  # of `train_s`


def _record(path: Path, outcome: Outcome) -> None:
    with writer.appending(path) as append:
        append(outcome)


def _store(compared: Compared, plan: Plan, results: Path) -> StoredRun:
    """The new side as an ordinary run: those of the study's seeds that every good case has."""
    run = compared.runs[1]
    failed = {trial.case for trial in run.trials if trial.status != "ok"}
    done = {(trial.case, trial.seed) for trial in run.trials}
    good = [index for index in range(len(run.header.cases)) if index not in failed]
    seeds = tuple(s for s in run.header.seeds if all((index, s) in done for index in good))
    records = [
        r for r in run.records if not isinstance(r, Trial) or r.seed in seeds or r.status != "ok"
    ]
    run = replace(run, header=with_fields(run.header, seeds=seeds))
    profiles = [profile(table) for table in plan.tables.values()]
    pending = Outcome(result="pending")
    return read_run(writer.write(replace(run, records=(pending, *profiles, *records)), results))


def _live(
    baseline: StoredRun, study: Study, terms: Terms, context: Context
) -> tuple[StoredRun, Judgement]:
    with rebuilt(baseline, study, unread(study).cases) as base:
        plan = make_plan(study, base.cases)
        commit = f" ({baseline.header.commit})" * bool(baseline.header.commit)
        names = f"the baseline {baseline.name}{commit}", "the working tree"
        compared = compare_plans(base, plan, names, terms, context)
    used_to_work = {t.case for t in baseline.trials if t.status == "ok"}
    before = compared.runs[0]
    for trial in before.trials:
        place = match(baseline.header.cases, [before.header.cases[trial.case]]).get(0)
        if trial.status != "ok" and place in used_to_work:
            raise CannotRebuild(str(trial.reason))
    return _store(compared, plan, context.results), compared.judgement


def _whole_run(study: Study, context: Context) -> StoredRun:
    try:
        run = run_study(study, context, plan=make_plan(study))
    except Interrupted as interrupted:
        _record(interrupted.run.path, Outcome(result="pending"))
        raise
    _record(run.path, Outcome(result="pending"))
    return run


def check_baseline(
    study: Study, terms: Terms, context: Context, *, accept: bool, strict: bool
) -> tuple[StoredRun, Judgement]:
    """The baseline moves only with `accept`. A folder that has none kept gets its first."""
    earlier, problems = read_folder(context.results)
    for problem in problems:
        context.progress.warn(problem)
    baseline = find_baseline(earlier, unread(study).cases)
    # An ordinary run can start things off, but was not kept to be run again.
    first = not any(run.baseline for run in earlier) and not (baseline and baseline.outcome)
    unjudged, notes, run = "this run was not measured beside the baseline", [], None
    if baseline and not accept:
        try:
            run, judgement = _live(baseline, study, terms, context)
        except CannotRebuild as why:
            unjudged = "the baseline cannot be rebuilt"
            notes.append(f"Times were not judged, because {unjudged}: {str(why).rstrip('.')}.")
    if run is None:
        run = _whole_run(study, context)
        judgement = judge_stored(baseline, run, terms.limits, unjudged)
    judgement = replace(judgement, accepted=accept)

    if (accept or first) and not judgement.finding:
        keep(run, unread(study))
        notes += ["There was no baseline yet. This run is now kept as the baseline."] * (not accept)
    elif not accept and (judgement.added or judgement.verdict != "same"):
        notes.append("To make this run the baseline, check again with --accept.")
    judgement = replace(judgement, strict=strict).noting(*notes)
    _record(
        run.path,
        Outcome(result="failed" if judgement.finding else "accepted" if accept else "passed"),
    )
    return run, judgement

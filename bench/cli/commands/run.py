"""`run`: train every case, store the run and print the comparison."""

import argparse
import shlex
from pathlib import Path

from bench.cli import options
from bench.cli.commands.show import add_view, view
from bench.output.console import emit, tell, warn
from bench.study.study import Study


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", type=Path, metavar="STUDY.toml", help="flags override it")
    options.add_results(parser)
    add("--name", help="a name to find the run by")
    add("--machine", metavar="NAME", help="what to call this machine; default: its hardware")
    options.add_format(parser)
    add_view(parser)
    options.add_study(parser)
    add = parser.add_argument_group("long runs").add_argument
    add("--dry-run", action="store_true", help="list the cases, and train nothing")
    add("--resume", metavar="RUN", help="finish an interrupted run, and retry its failed trials")
    add("--jobs", type=int, metavar="N", help="trials side by side, each on its own cores or GPU")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def _warn_of_what_is_idle(study: Study) -> None:
    from bench.study.cases import backends_of, cases_of

    backends = backends_of(study)
    cases = cases_of(study, backends)
    for label in backends.keys() - {case.backend for case in cases} if study.run.backend else ():
        warn(f"{label} has no case: it {backends[label].abilities.in_words}.")
    trained = {"own", "all", *(case.model for case in cases)}
    for name in (name for name in study.run.model or study.models if name not in trained):
        warn(f"{name} has no case: no chosen backend trains it in a chosen loop.")
    loops = {case.loop for case in cases if case.definition.has_loops}
    for loop in (loop for loop in study.run.loop if loops and loop not in loops):
        warn(f"The {loop} loop has no case: no chosen backend has it.")


def execute(args: argparse.Namespace) -> int:
    from bench.output.cases import case_list
    from bench.store.folder import find_run
    from bench.store.run import read_header
    from bench.study.load import load_study, with_flags

    flags = options.flags(args)
    resume = find_run(args.resume, args.results) if args.resume else None
    if resume and not args.study and flags.keys() <= {"timeout"}:
        from bench.running.resume import stored_study

        study = with_flags(stored_study(read_header(resume)), **flags)
    else:
        study = load_study(args.study, **flags)
    _warn_of_what_is_idle(study)
    if args.dry_run:
        emit(case_list(study), args.format)
        return 0

    from bench.findings.run import checked_trainings
    from bench.output.comparison import comparison
    from bench.running.runner import Interrupted, run_study
    from bench.verification.advisable import check_loops

    checked_trainings(args.trainings)
    try:
        with options.context(args) as context:
            where = {"jobs": args.jobs, "scheduler": args.scheduler}
            run = run_study(study, context, resume=resume, check=check_loops, **where)
    except Interrupted as interrupted:
        run = interrupted.run
        if run.trials:
            emit(comparison(run, **view(args)), args.format)
        again = args.argv if args.resume else [*args.argv, "--resume", run.header.id]
        total = len(run.header.cases) * len(run.header.seeds)
        stored = f"Interrupted with {len(run.trials)} of {total} trials stored. To finish:"
        tell("", stored, f"  python -m bench {shlex.join(again)}")
        raise
    try:
        emit(comparison(run, **view(args)), args.format)
    finally:
        tell(f"Stored as {run.path}")
    return 0 if run.ok else 1

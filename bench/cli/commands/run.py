import argparse
import shlex
import sys
from pathlib import Path

from bench.cli import options
from bench.cli.commands.show import add_extra
from bench.cli.console import emit, warn
from bench.cli.data_options import add_data
from bench.store.privacy import portable
from bench.study.study import Study


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", type=Path, metavar="STUDY.toml", help="flags override it")
    options.add_results(parser)
    add("--name", help="a name to find the run by")
    add("--machine", metavar="NAME", help="what to call this machine; default: its hardware")
    options.add_format(parser)
    add_extra(parser)
    options.add_cases(parser)
    add_data(parser)
    add = parser.add_argument_group("long runs").add_argument
    add("--dry-run", action="store_true", help="list the cases, and train nothing")
    add("--resume", metavar="RUN", help="finish an interrupted run, and retry its failed trials")
    add("--jobs", type=int, metavar="N", help="trials side by side, each on its own cores or GPU")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def command_line(args: argparse.Namespace) -> str:
    """The command as it is stored."""
    argv = list(args.argv)
    if address := getattr(args, "scheduler", None):
        argv = [argument.replace(address, "ADDRESS") for argument in argv]
    return shlex.join(["python", "-m", "bench", *map(portable, argv)])


def _warn_of_idle_backends(study: Study) -> None:
    from bench.study.cases import backends_of, cases_of

    backends = backends_of(study)
    used = {case.backend for case in cases_of(study, backends)}
    for label, backend in backends.items():
        if study.run.backend and label not in used:
            can = backend.abilities
            warn(f"{label} has no case: it trains {can.trains}, in loops {', '.join(can.loops)}.")


def execute(args: argparse.Namespace) -> int:
    from bench.cli.progress import display
    from bench.output.cases import case_list
    from bench.store.folder import find_run
    from bench.store.run import read_header
    from bench.study.load import load_study, with_flags

    flags, resume, jobs, machine = options.flags(args), None, args.jobs, args.machine
    if args.resume:
        resume = find_run(args.resume, args.results)
        header = read_header(resume)
        if jobs is None and not args.scheduler:
            jobs = header.jobs
    if resume and not args.study and flags.keys() <= {"timeout"}:
        from bench.running.resume import stored_study

        study = with_flags(stored_study(header), **flags)
    else:
        study = load_study(args.study, **flags)
    _warn_of_idle_backends(study)
    if args.dry_run:
        emit(case_list(study), args.format)
        return 0

    from bench.output.comparison import comparison
    from bench.running.runner import Interrupted, run_study

    try:
        with display() as progress:
            run = run_study(
                study,
                results=args.results,
                name=args.name,
                machine=machine,
                command=command_line(args),
                resume=resume,
                jobs=1 if jobs is None else jobs,
                scheduler=args.scheduler,
                progress=progress,
            )
    except Interrupted as interrupted:
        run = interrupted.run
        if run.trials:
            emit(comparison(run, extra=args.extra), args.format)
        again = args.argv if args.resume else [*args.argv, "--resume", run.header.id]
        total = len(run.header.cases) * len(run.header.seeds)
        print(
            f"\nInterrupted with {len(run.trials)} of {total} trials stored. To finish:\n"
            f"  python -m bench {shlex.join(again)}",
            file=sys.stderr,
        )
        raise
    emit(comparison(run, extra=args.extra), args.format)
    print(f"Stored as {run.path}", file=sys.stderr)
    return 0 if run.ok else 1

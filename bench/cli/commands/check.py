"""`check`: run, then judge against this machine's history."""

import argparse
import sys
from pathlib import Path

from bench.cli import options
from bench.cli.commands.run import command_line
from bench.cli.data_options import add_data
from bench.cli.gate_options import add_verdicts


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", type=Path, metavar="STUDY.toml", help="cases and limits")
    add("--accept", action="store_true", help="make this run the new baseline")
    add("--machine", metavar="NAME", help="whose history to use; default: this hardware's")
    add("--name", help="a name to find the run by")
    options.add_results(parser)
    add_verdicts(parser)
    options.add_cases(parser)
    add_data(parser)


def execute(args: argparse.Namespace) -> int:
    from bench.cli.console import emit
    from bench.cli.progress import display
    from bench.gate.check import check_study
    from bench.output.verdicts import verdicts
    from bench.study.load import load_study

    study = load_study(args.study, **options.flags(args))
    with display() as progress:
        run, judgement = check_study(
            study,
            results=args.results,
            name=args.name,
            machine=args.machine,
            command=command_line(args),
            accept=args.accept,
            strict=args.strict,
            progress=progress,
        )
    emit(verdicts(judgement), args.format)
    print(f"Stored as {run.path}", file=sys.stderr)
    return int(judgement.finding)

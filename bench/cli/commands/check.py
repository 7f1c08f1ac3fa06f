"""`check`: judge the working tree against a revision, or against the kept baseline."""

import argparse
from pathlib import Path

from bench.cli import options
from bench.cli.gate_options import add_live, add_verdicts, request
from bench.core.errors import BenchError
from bench.output.console import emit, tell


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study_file", nargs="?", type=Path, metavar="STUDY.toml", help="the same as --study")
    add("--accept", action="store_true", help="make this run the kept baseline")
    add("--name", help="a name to find the run by")
    options.add_results(parser)
    add_verdicts(parser, "0.05")
    add_live(parser, "a git revision; default: the baseline that is kept in --results")


def execute(args: argparse.Namespace) -> int:
    from bench.gate import commands
    from bench.output.verdicts import verdicts

    if args.study and args.study_file not in (None, args.study):
        raise BenchError(
            f"{args.study_file} and {args.study} are two studies. Check one at a time."
        )
    args.study = args.study_file or args.study
    with request(args) as asked:
        path, judgement = commands.check(asked, args.base, accept=args.accept)
    emit(verdicts(judgement), args.format)
    if path:
        tell(f"Stored as {path}")
    return int(judgement.finding)

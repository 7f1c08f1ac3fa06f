import argparse
from pathlib import Path

from bench.cli import options
from bench.output.console import emit, warn
from bench.output.inventory import inventory
from bench.store.folder import list_runs
from bench.study.load import load_study


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", type=Path, metavar="STUDY.toml", help="list its definitions too"
    )
    options.add_results(parser)
    options.add_format(parser)


def execute(args: argparse.Namespace) -> int:
    runs, problems = list_runs(args.results)
    for problem in problems:
        warn(problem)
    emit(inventory(load_study(args.study), [header for _, header in runs]), args.format)
    return 0

"""Options of the commands that give verdicts."""

import argparse
from pathlib import Path

from bench.cli import options
from bench.cli.data_options import add_data


def add_verdicts(parser: argparse.ArgumentParser) -> None:
    options.add_format(parser)
    parser.add_argument("--strict", action="store_true", help="exit with 1 on inconclusive too")


def add_live(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--study", type=Path, metavar="STUDY.toml", help="cases and limits; flags override it")
    add(
        "--max-seconds",
        type=float,
        default=120.0,
        metavar="SECONDS",
        help="give up on an undecided case after this long; default: 120",
    )
    add("--results", type=Path, metavar="DIR", help="keep each side's trials in DIR/ab")
    options.add_cases(parser, backend=False)
    add_data(parser)

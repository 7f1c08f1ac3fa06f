"""Options of the commands that give verdicts."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli import options

if TYPE_CHECKING:
    from bench.gate.request import Request


def add_verdicts(parser: argparse.ArgumentParser, margin: str) -> None:
    options.add_format(parser)
    add = parser.add_argument
    add(
        "--strict", action="store_true", help="exit with 1 on inconclusive, or if nothing is judged"
    )
    add("--threshold", type=float, metavar="FRACTION", help=f"for training time; default: {margin}")


def add_live(parser: argparse.ArgumentParser, base: str) -> None:
    add = parser.add_argument
    add("--base", metavar="REF", help=base)
    add("--study", type=Path, metavar="STUDY.toml", help="cases and limits; flags override it")
    add(
        "--max-seconds",
        type=float,
        default=120.0,
        metavar="S",
        help="for a case; it also ends a hung trial; default: 120",
    )
    add("--machine", metavar="NAME", help="what to call this machine; default: its hardware")
    add = parser.add_argument_group("your own benchmarks, in place of a study's cases").add_argument
    add("--pytest", metavar="ARGS", help="the pytest-benchmark tests that `pytest ARGS` selects")
    add("--command", dest="command_line", metavar="COMMAND", help="such as 'python train.py'")
    options.add_study(parser)


def add_kept_trials(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, metavar="DIR", help="keep the trials in DIR/ab")


@contextmanager
def request(args: argparse.Namespace, *, keep_trials: bool = False) -> Iterator[Request]:
    from bench.gate.request import Request
    from bench.gate.work.kinds import take_work

    flags = options.flags(args) | {"pytest": args.pytest, "command": args.command_line}
    work = take_work(flags)
    with options.context(args) as context:
        yield Request(
            study=args.study,
            flags=flags,
            work=work,
            context=context,
            threshold=args.threshold,
            max_s=args.max_seconds,
            strict=args.strict,
            keep_trials=keep_trials,
        )

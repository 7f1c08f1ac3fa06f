"""`show`: print a stored run."""

import argparse
from typing import Any

from bench.cli import options
from bench.core.errors import BenchError, suggest

EXTRAS = ("inference", "memory")


def _extra(name: str) -> str:
    if name not in EXTRAS:
        raise BenchError(f'Unknown --extra "{name}". {suggest(name, EXTRAS)}')
    return name


def add_trainings(parser: argparse.ArgumentParser) -> None:
    help = "how many new models you will train, such as folds or settings; default: 1"
    parser.add_argument("--trainings", type=int, default=1, metavar="N", help=help)


def add_view(parser: argparse.ArgumentParser) -> None:
    add_trainings(parser)
    parser.add_argument("--details", action="store_true", help="print every table and conclusion")
    parser.add_argument(
        "--extra", **options.listed(_extra), default=[], help="more columns: inference, memory"
    )


def view(args: argparse.Namespace) -> dict[str, Any]:
    """As keywords for `comparison`."""
    return {"extra": args.extra, "trainings": args.trainings, "details": args.details}


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", nargs="?", default="latest", metavar="RUN", help="an id, a name, a path or latest"
    )
    options.add_results(parser)


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    options.add_format(parser)
    add_view(parser)
    parser.add_argument(
        "--network", action="store_true", help="print each network's layers instead"
    )


def execute(args: argparse.Namespace) -> int:
    from bench.analysis.summary import results_of
    from bench.output.comparison import comparison
    from bench.output.console import emit
    from bench.output.network import networks
    from bench.store.folder import find_run
    from bench.store.run import read_run

    run = read_run(find_run(args.run, args.results))
    document = networks(run, results_of(run)) if args.network else comparison(run, **view(args))
    emit(document, args.format)
    return 0

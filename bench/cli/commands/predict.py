"""`predict`: train a stored case on all rows, and predict a new file."""

import argparse
from pathlib import Path

from bench.cli.commands.show import add_run

_AXES = ("model", "dataset", "backend", "loop")


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("--model", required=True, metavar="NAME", help="as the run's table names it")
    add("--data", required=True, type=Path, metavar="FILE", help="the rows to predict")
    add("--output", required=True, type=Path, metavar="FILE.csv", help="the file to write")
    add("--dataset", metavar="NAME", help="if the run has several")
    add("--backend", metavar="NAME", help="default: the quickest")
    add("--loop", metavar="NAME", help="default: the quickest")
    add("--training-data", type=Path, metavar="FILE", help="the run's table, if it has moved")


def execute(args: argparse.Namespace) -> int:
    from bench.output.console import say
    from bench.output.files import require_suffix
    from bench.output.predictions import of_new_rows, write_csv
    from bench.output.progress import display
    from bench.predicting.refit import predict
    from bench.store.folder import find_run
    from bench.store.run import read_run

    require_suffix(args.output, ".csv")
    run, named = read_run(find_run(args.run, args.results)), {n: getattr(args, n) for n in _AXES}
    with display() as progress:
        found = predict(run, named, args.data, args.training_data, progress)
    write_csv(of_new_rows(found), args.output, found.inputs)
    say(f"Wrote {args.output}")
    return 0

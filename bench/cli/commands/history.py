"""`history`: each case over time."""

import argparse
import gc

from bench.cli import options
from bench.core.case import SELECTORS
from bench.core.errors import BenchError, suggest
from bench.core.metrics import TRACKED


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--metric",
        choices=TRACKED,
        default="train_s",
        help="the one to draw; default: train_s",
    )
    options.add_results(parser)
    options.add_format(parser)
    add = parser.add_argument_group("cases", "Lists are comma-separated or repeated.").add_argument
    for name in SELECTORS:
        add(f"--{name}", **options.listed(), help="default: all")
    add("--machine", metavar="NAME", help="default: all")


def execute(args: argparse.Namespace) -> int:
    # A long history is a million objects that all stay alive, and collecting only revisits them.
    gc.disable()
    try:
        return _execute(args)
    finally:
        gc.enable()


def _execute(args: argparse.Namespace) -> int:
    from bench.analysis.history import timelines
    from bench.output.console import emit, warn
    from bench.output.history import history
    from bench.store.folder import read_folder

    runs, problems = read_folder(args.results)
    for problem in problems:
        warn(problem)
    chosen = [
        (t, {n: t.case.picked_by(n) for n in SELECTORS} | {"machine": {t.machine}})
        for t in timelines(runs)
    ]
    wanted = {name: getattr(args, name) for name in SELECTORS}
    for name, values in (wanted | {"machine": args.machine and [args.machine]}).items():
        if values and chosen:
            known = sorted(set().union(*(names[name] for _, names in chosen)))
            for value in set(values).difference(known):
                raise BenchError(
                    f'No stored case has the {name} "{value}". {suggest(value, known)}'
                )
            chosen = [(t, names) for t, names in chosen if names[name].intersection(values)]
    emit(history([timeline for timeline, _ in chosen], args.metric), args.format)
    return 0

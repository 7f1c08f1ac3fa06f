"""`report`: write a stored run as one HTML page."""

import argparse
from pathlib import Path

from bench.cli.commands.show import add_run, add_trainings


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add_trainings(parser)
    add = parser.add_argument
    add(
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE.html",
        help="default: report.html",
    )
    add("--figures", type=Path, metavar="DIR", help="also save each figure in this folder")
    add("--figure-format", choices=("svg", "png"), default="svg", help="default: svg")


def execute(args: argparse.Namespace) -> int:
    from bench.output.console import say, warn
    from bench.output.html import write_figures, write_page
    from bench.output.report import report
    from bench.store.folder import find_run, read_folder
    from bench.store.run import read_run

    run = read_run(find_run(args.run, args.results))
    others, problems = read_folder(run.path.parent)
    for problem in problems:
        warn(f"{problem} It is left out of the history.")
    page = report(run, others, args.trainings)
    write_page(page, args.output)
    say(f"Wrote {args.output}")
    if args.figures:
        write_figures(page, args.figures, args.figure_format)
        say(f"Wrote the figures to {args.figures}")
    return 0

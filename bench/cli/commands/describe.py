"""`describe`: a dataset as it will be trained on."""

import argparse
from pathlib import Path

from bench.cli.data_options import add_data
from bench.cli.options import add_format, flags
from bench.core.errors import BenchError
from bench.output.console import emit, warn
from bench.output.files import require_suffix


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="DATASET", help="a built-in dataset, or one of --study")
    add("--dataset", action="append", help="the same as DATASET")
    add("--study", type=Path, metavar="FILE", help="a study file that defines the dataset")
    add("--rows", type=int, nargs=1, metavar="N", help="rows to draw, or generate")
    add("--output", type=Path, metavar="FILE.html", help="also write a page with plots")
    add_format(parser)
    add_data(parser)


def execute(args: argparse.Namespace) -> int:
    from dataclasses import replace

    from bench.output.description import description
    from bench.preparing.profile import profile
    from bench.preparing.table import load
    from bench.study.catalog import built_in, datasets_of
    from bench.study.load import load_study

    if args.output:
        require_suffix(args.output, ".html")  # before a large table is read
    given = flags(args)
    if args.name and args.name.lower().endswith(".toml") and not args.study:
        args.study = Path(args.name)
    elif args.name:
        given["dataset"] = [args.name, *given.get("dataset", ())]
    if not (args.study or args.data or "dataset" in given):
        known = ", ".join(built_in().datasets)
        raise BenchError(f"Name a dataset ({known}), or pass --data FILE --target COLUMN.")
    datasets = datasets_of(load_study(args.study, **given))
    if len(datasets) > 1:
        raise BenchError(
            f"`describe` takes one dataset and target. Pick from {', '.join(datasets)}."
        )
    [(name, dataset)] = datasets.items()
    table = load(name, replace(dataset, rows=args.rows[0]) if args.rows else dataset)
    summary = profile(table)
    if args.output:
        from bench.output.html import write_profile

        write_profile(summary, args.output)
    emit(description(table, summary), args.format)
    for message in summary.warnings:
        warn(message)
    return 0

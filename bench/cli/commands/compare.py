"""`compare`: judge one stored run against another."""

import argparse
from dataclasses import replace
from pathlib import Path

from bench.cli import options
from bench.cli.gate_options import add_verdicts
from bench.core.limits import Limit


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="an id, a name, a path, latest, or pytest-benchmark's JSON")
    add("new", metavar="NEW", help="the run to judge")
    add("--study", type=Path, metavar="STUDY.toml", help="its limits replace those stored in NEW")
    options.add_results(parser)
    add_verdicts(parser, "0.1")


def execute(args: argparse.Namespace) -> int:
    from bench.gate.compare import compare_runs, open_run
    from bench.output.console import emit, warn
    from bench.output.verdicts import verdicts

    limits: tuple[Limit, ...] = ()
    if args.study:
        from bench.study.load import load_study

        limits = load_study(args.study).limits
    base, new = (open_run(reference, args.results) for reference in (args.base, args.new))
    if base.path.samefile(new.path):
        warn(f"{args.base} and {args.new} are the same run.")
    judgement = replace(compare_runs(base, new, limits, args.threshold), strict=args.strict)
    emit(verdicts(judgement), args.format)
    return int(judgement.finding)

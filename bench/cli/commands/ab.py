"""`ab`: measure two backends live."""

import argparse

from bench.cli import options
from bench.cli.console import emit, warn
from bench.cli.gate_options import add_live, add_verdicts
from bench.core.errors import BenchError

# What `git bisect run` takes these to mean. To it, the usual 2 would mark a commit as bad.
_SKIP, _ABORT = 125, 255


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", metavar="A", help="the base: NAME, NAME==VERSION, NAME@PYTHON or FILE.py:CLASS")
    add("b", metavar="B", help="the backend to judge")
    add_verdicts(parser)
    add(
        "--git-bisect",
        action="store_true",
        help=f"exit with {_SKIP} if B is broken or undecided, and {_ABORT} on a bad request",
    )
    add_live(parser)


def execute(args: argparse.Namespace) -> int:
    from bench.cli.progress import display
    from bench.gate.ab import measure_live
    from bench.gate.judgement import STATUS, Untestable
    from bench.output.verdicts import verdicts
    from bench.study.load import load_study

    try:
        study = load_study(args.study, **options.flags(args))
        with display() as progress:
            judgement = measure_live(
                study,
                args.a,
                args.b,
                max_s=args.max_seconds,
                results=args.results,
                strict=args.strict,
                progress=progress,
            )
    except BenchError as error:
        if not args.git_bisect:
            raise
        warn(str(error))
        return _SKIP if isinstance(error, Untestable) else _ABORT
    emit(verdicts(judgement), args.format)
    if not args.git_bisect:
        return int(judgement.finding)
    if any(row.verdict == "worse" and row.metric != STATUS for row in judgement.rows):
        return 1
    undecided = any(row.verdict == "inconclusive" or row.metric == STATUS for row in judgement.rows)
    return _SKIP if undecided else 0

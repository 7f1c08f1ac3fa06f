"""`ab`: measure two backends, or two revisions, live."""

import argparse

from bench.cli.gate_options import add_kept_trials, add_live, add_verdicts, request
from bench.output.console import emit, warn

_SKIP = 125  # to `git bisect run`


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", nargs="?", metavar="A", help="the base: anything that --backend takes")
    add("b", nargs="?", metavar="B", help="the backend to judge")
    add_verdicts(parser, "0.03")
    add_kept_trials(parser)
    add(
        "--git-bisect",
        action="store_true",
        help=f"exit with {_SKIP} if B is broken or undecided, and 255 on a bad request",
    )
    add_live(parser, "in place of A and B: judge the working tree against this git revision")


def execute(args: argparse.Namespace) -> int:
    from bench.gate import commands
    from bench.gate.judgement import STATUS, Untestable
    from bench.output.verdicts import verdicts

    if args.base and args.a and args.a.endswith(".toml") and not (args.b or args.study):
        args.study, args.a = args.a, None
    try:
        with request(args, keep_trials=bool(args.results)) as asked:
            judgement = commands.ab(asked, args.a, args.b, args.base)
    except Untestable as error:
        if not args.git_bisect:
            raise
        warn(str(error))
        return _SKIP
    emit(verdicts(judgement), args.format)
    if not args.git_bisect:
        return int(judgement.finding)
    if any(row.verdict == "worse" and row.metric != STATUS for row in judgement.rows):
        return 1
    return _SKIP if judgement.verdict in ("worse", "broken", "inconclusive") else 0

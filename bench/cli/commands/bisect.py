"""`bisect`: find the release or commit that made a case worse."""

import argparse

from bench.cli import options
from bench.cli.gate_options import add_kept_trials, add_live, add_verdicts, request
from bench.core.errors import BenchError
from bench.output.console import emit


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", nargs="?", metavar="BACKEND", help="NAME or FILE.py:CLASS, without a version")
    add("good", nargs="?", metavar="GOOD", help="a release that is good")
    add("bad", nargs="?", metavar="BAD", help="a release that is worse")
    add("--versions", **options.listed(), help="the releases to try; default: all that pip finds")
    add_verdicts(parser, "0.03")
    add_kept_trials(parser)
    add_live(parser, "in place of releases: search the commits from this good one to HEAD")


def execute(args: argparse.Namespace) -> int:
    from bench.gate import commands
    from bench.output.bisection import bisection
    from bench.study.backend import parse_backend

    if args.subject if args.base else not args.bad or args.backend:
        raise BenchError("`bisect` takes BACKEND GOOD BAD, or --base GOOD with the flags of `run`.")
    with request(args, keep_trials=bool(args.results)) as asked:
        if args.base:
            package, found = None, commands.bisect_commits(asked, args.base)
        else:
            package = parse_backend(args.subject).package
            found = commands.bisect_releases(
                asked, args.subject, args.good, args.bad, args.versions or ()
            )
    emit(bisection(package, found), args.format)
    return int(found.first_bad is not None or (args.strict and found.steps[0].result == "skipped"))

"""`bisect`: find the release that made a case worse."""

import argparse
from collections.abc import Collection

from bench.cli import options
from bench.cli.gate_options import add_live, add_verdicts
from bench.core.errors import BenchError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="BACKEND", help="NAME or FILE.py:CLASS, without a version")
    add("good", metavar="GOOD", help="a release that is good")
    add("bad", metavar="BAD", help="a release that is worse")
    add("--versions", **options.listed(), help="the releases to try; default: all that pip finds")
    add_verdicts(parser)
    add_live(parser)


def execute(args: argparse.Namespace) -> int:
    from bench.cli.console import emit
    from bench.cli.progress import display
    from bench.gate.ab import measure_live
    from bench.gate.bisect import bisect
    from bench.gate.judgement import CaseKey, Judgement
    from bench.gate.releases import between, published
    from bench.output.bisection import bisection
    from bench.study.backend import parse_backend
    from bench.study.load import load_study

    backend = parse_backend(args.subject)
    if backend.python or "==" in backend.label:
        raise BenchError(f"Name {backend.label} without a version or interpreter, as in `jax`.")
    base = f"{args.subject}=={args.good}"
    parse_backend(base)  # refuses an adapter that has no package to pin
    study = load_study(args.study, **options.flags(args))
    releases = between(args.good, args.bad, args.versions or published(backend.package))
    with display() as progress:

        def measure(version: str, only: Collection[CaseKey] | None) -> Judgement:
            progress.update(task := f"Trying {backend.package} {version}", 0)
            try:
                return measure_live(
                    study,
                    base,
                    f"{args.subject}=={version}",
                    only=only,
                    max_s=args.max_seconds,
                    results=args.results,
                    progress=progress,
                )
            finally:
                progress.update(task, 1)

        found = bisect(releases, measure)
    emit(bisection(backend.package, found), args.format)
    return int(found.first_bad is not None or (args.strict and found.steps[0].result == "skipped"))

"""`export`: send a stored run to MLflow or pytest-benchmark's JSON, or write its predictions."""

import argparse
from pathlib import Path

from bench.cli.commands.show import add_run
from bench.core.errors import BenchError


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser)
    add = parser.add_argument
    add("--mlflow", metavar="URI", help="a tracking server, or sqlite:///mlflow.db")
    add("--experiment", default="tabular-bench", metavar="NAME", help="default: tabular-bench")
    add("--pytest-benchmark", type=Path, metavar="FILE.json", help="the file to write")
    add("--predictions", type=Path, metavar="FILE.csv", help="write every test prediction")


def execute(args: argparse.Namespace) -> int:
    from bench.core.labels import counted
    from bench.output.console import say
    from bench.output.files import save
    from bench.output.tracking import export
    from bench.store.folder import find_run
    from bench.store.pytest_benchmark import to_json
    from bench.store.run import read_run

    if not (args.mlflow or args.pytest_benchmark or args.predictions):
        raise BenchError(
            "`export` has nowhere to go. Give --mlflow URI, --pytest-benchmark FILE or "
            "--predictions FILE."
        )
    run = read_run(find_run(args.run, args.results))
    if args.pytest_benchmark:
        save(args.pytest_benchmark, to_json(run), ".json")
        say(f"Wrote {args.pytest_benchmark}")
    if args.predictions:
        from bench.output.predictions import of_tests, write_csv

        datasets = run.header.study.get("datasets", {}).values()
        inputs = (dataset.get(key) for dataset in datasets for key in ("file", "test_file"))
        write_csv(of_tests(run), args.predictions, inputs)
        say(f"Wrote {args.predictions}")
    if args.mlflow:
        done = export(run, args.mlflow, args.experiment)
        say(f"Sent {counted(done.sent, 'row')} to MLflow; {done.unchanged:,} already there.")
    return 0

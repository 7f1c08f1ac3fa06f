import argparse
from dataclasses import replace
from pathlib import Path

from bench.cli import options
from bench.cli.data_options import add_data
from bench.output.console import emit, warn


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", type=Path, metavar="STUDY.toml", help="for its networks and backends")
    add("--backend", **options.listed(), help="default: keras,torch,mxnet,sklearn")
    add("--model", **options.listed(), help="default: all")
    add("--loop", **options.listed(), help="default: stock,tuned,compiled")
    add("--device", **options.listed(), help="cpu (default), gpu, cuda:N or auto")
    add("--precision", **options.listed(), help="float32 (default), tf32 or bf16")
    add("--threads", **options.listed(int), metavar="N", help="default: 1")
    add("--timeout", type=float, metavar="SECONDS", help="end a check that takes longer")
    add("--dataset", **options.listed(), help="whose rows your own network gets; default: bike")
    options.add_format(parser)
    options.add_own_models(parser)
    add_data(parser)


def execute(args: argparse.Namespace) -> int:
    from bench.output.checks import check_table
    from bench.output.progress import display
    from bench.study.cases import backends_of, cases_of
    from bench.study.load import load_study
    from bench.verification.verify import verify

    study = load_study(args.study, **options.flags(args))
    if not args.study:
        loops = study.run.loop or ("stock", "tuned", "compiled")
        study = replace(
            study, run=replace(study.run, loop=loops, model=study.run.model or ("all",))
        )
    with display() as progress:
        checks = verify(study, progress)
    models = (case.model for case in cases_of(study, backends_of(study)))
    emit(check_table(checks, models), args.format)
    networks = [check for check in checks if check.is_network]
    if not any(check.status == "ok" for check in networks or checks):
        warn(f"No {'network' if networks else 'model'} was verified.")
        return 1
    # A loop may refuse the user's network. A backend that was named must be there.
    excused = [
        c for c in checks if c.status == "unavailable" and (c.against or not study.run.backend)
    ]
    return int(any(not check.ok and check not in excused for check in checks))

"""Options that mean the same in every command that takes them."""

import argparse
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.cli.data_options import DATA_FLAGS, add_data
from bench.core.privacy import without_places
from bench.output.formats import FORMATS
from bench.study.own_models import MODEL_FLAGS
from bench.study.study import Settings

if TYPE_CHECKING:
    from bench.running.runner import Context


def listed(item: Callable[[str], Any] = str) -> dict[str, Any]:
    """Arguments of `add_argument` for a list that is comma-separated or repeated."""

    def comma_separated(text: str) -> list[Any]:
        try:
            return [item(part.strip()) for part in text.split(",") if part.strip()]
        except ValueError:
            raise argparse.ArgumentTypeError(f'"{text}" is not a list of whole numbers') from None

    return {"type": comma_separated, "action": "extend"}


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="default: table")


def add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )


def add_own_models(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "your own model", "CODE is FILE.py:NAME or package.module:NAME."
    ).add_argument
    add("--train", **listed(), metavar="CODE", help="fit(X, y), which returns a predictor")
    add("--estimator", **listed(), metavar="CODE", help="a scikit-learn estimator")
    add("--keras", **listed(), metavar="CODE", help="a function that builds a keras.Model")
    add(
        "--torch",
        **listed(),
        metavar="CODE",
        help="a torch.nn.Module's class, or a function that builds one",
    )
    add("--input", choices=("arrays", "frame"), help="frame gives it the columns as read")
    add("--requirements", action="append", metavar="REQUIREMENT", help="or '-r FILE'; repeatable")
    add("--python", metavar="PATH", help="the interpreter or virtual environment to train it in")


def add_study(parser: argparse.ArgumentParser) -> None:
    """Every flag that overrides a study file."""
    add = parser.add_argument_group("cases", "Lists are comma-separated or repeated.").add_argument
    for field in fields(Settings):
        item, help = field.metadata["item"], field.metadata["help"]
        kind = listed(item) if isinstance(field.default, tuple) else {"type": item}
        add(
            f"--{field.name.replace('_', '-')}",
            **kind,
            metavar=None if item is str else "N",
            help=help,
        )
    add_own_models(parser)
    add_data(parser)


@contextmanager
def context(args: argparse.Namespace) -> Iterator[Context]:
    from bench.output.progress import display
    from bench.running.runner import Context

    argv = list(args.argv)
    if address := getattr(args, "scheduler", None):
        argv = [argument.replace(address, "ADDRESS") for argument in argv]
    with display() as progress:
        yield Context(
            results=args.results or Context.results,
            name=getattr(args, "name", None),
            machine=args.machine,
            command=shlex.join(["python", "-m", "bench", *map(without_places, argv)]),
            progress=progress,
        )


def flags(args: argparse.Namespace) -> dict[str, Any]:
    """The case and data options that were given, as keywords for `load_study`."""
    names = [*(field.name for field in fields(Settings)), *MODEL_FLAGS, *DATA_FLAGS]
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}

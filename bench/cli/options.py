"""Options that mean the same in every command that takes them."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.cli.data_options import DATA_FLAGS
from bench.output.formats import FORMATS
from bench.study.study import Settings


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


def add_cases(parser: argparse.ArgumentParser, *, backend: bool = True) -> None:
    """The fields of `Settings`."""
    add = parser.add_argument_group("cases", "Lists are comma-separated or repeated.").add_argument
    add("--dataset", **listed(), help="default: bike,spend,horsepower; see `list`")
    add("--model", **listed(), help="default: own,tanh-dropout,linear,mean; `all` for every one")
    if backend:
        add("--backend", **listed(), help="NAME, NAME==VERSION, NAME@PYTHON or FILE.py:CLASS")
    add("--loop", **listed(), help="tuned (default), stock or compiled")
    add("--device", **listed(), help="cpu (default), gpu, cuda:N or auto")
    add("--threads", **listed(int), metavar="N", help="default: 1")
    add("--batch-size", **listed(int), metavar="N", help="replaces each network's")
    add("--width", **listed(int), metavar="N", help="replaces the width of every hidden layer")
    add("--rows", **listed(int), metavar="N", help="rows to draw from each dataset, or generate")
    add("--epochs", type=int, metavar="N", help="replaces each network's")
    add("--repeats", type=int, metavar="N", help="seeds per case; default: 5")
    add("--seed", type=int, metavar="N", help="the first seed; default: 0")
    add("--timeout", type=float, metavar="SECONDS", help="end a trial that takes longer")


def flags(args: argparse.Namespace) -> dict[str, Any]:
    """The case and data options that were given, as keywords for `load_study`."""
    names = [*(field.name for field in fields(Settings)), *DATA_FLAGS]
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}

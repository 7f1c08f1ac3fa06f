"""The entry point. Only the chosen command's module is imported, so that help is instant."""

import argparse
import atexit
import gc
import importlib
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from bench.core.errors import BenchError, suggest
from bench.running.windows import refuse_windows

COMMANDS = {
    "run": "train every case, store the run and print the comparison",
    "show": "print a stored run",
    "list": "list datasets, models, backends and stored runs",
    "doctor": "show each backend's interpreter, version and devices, and what is wrong",
    "verify": "prove that the backends compute the same thing",
    "recipe": "print a Keras or PyTorch loop as a module for your own scripts",
    "ab": "judge the working tree against a revision, or one backend against another, live",
    "compare": "judge one stored run against another",
    "check": "fail CI if training became slower or worse than a revision or a kept baseline",
    "history": "show each case over time, with its change points",
    "bisect": "find the commit or release that made a case worse",
    "describe": "summarise a dataset as it will be trained on",
    "report": "write a stored run as one HTML page",
    "export": "send a stored run to MLflow or pytest-benchmark's JSON, or write its predictions",
    "predict": "train a stored case on all rows, and predict a new file",
}


class _Once(argparse.Action):
    """For a flag with one value. Left to itself, argparse keeps the last and drops the others."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        value, told = (self.const, flag) if self.nargs == 0 else (value, f"{flag} {value}")
        first, first_told = vars(args).setdefault("_given", {}).setdefault(self.dest, (value, told))
        if flag and first != value:
            raise BenchError(f"{first_told} and {told} cannot both hold. Keep one.")
        setattr(args, self.dest, value)


class _Parser(argparse.ArgumentParser):
    """Raises instead of exiting, and names the nearest valid choice."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)
        self.register("action", "store_const", partial(_Once, nargs=0))

    def error(self, message: str) -> NoReturn:
        raise BenchError(f"{message}. See `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            what = action.option_strings[0] if action.option_strings else action.dest
            raise BenchError(f'Unknown {what} "{value}". {suggest(value, action.choices)}')


def _execute(argv: Sequence[str]) -> int:
    parser = _Parser(
        prog="python -m bench", description="Benchmark tabular regression across frameworks."
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)
        parser.print_help()
        return 2
    command = importlib.import_module(f"bench.cli.commands.{argv[0]}")
    parser = parsers[argv[0]]
    command.configure(parser)
    args, unknown = parser.parse_known_intermixed_args(argv[1:])
    if unknown and unknown[0].startswith("-"):
        option = unknown[0].partition("=")[0]
        hint = suggest(option, parser._option_string_actions)
        raise BenchError(f'`{argv[0]}` has no option "{option}". {hint}')
    if unknown:
        parser.error(f'Unexpected "{unknown[0]}"; lists are comma-separated, without spaces')
    args.argv = list(argv)
    status: int = command.execute(args)
    return status


@contextmanager
def _ending_tidily(received: list[int]) -> Iterator[None]:
    """SIGTERM and SIGHUP end a command as Ctrl-C does, unless they are ignored, as under nohup."""

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    usual = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in usual:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in usual:
            signal.signal(number, signal.SIG_DFL)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a finding, 2 a bad request, 128 and its number after a signal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    atexit.register(gc.freeze)  # or Python would search all of pandas for garbage as it exits
    argv = sys.argv[1:] if argv is None else argv
    signals: list[int] = [signal.SIGINT]
    try:
        refuse_windows()
        with _ending_tidily(signals):
            return _execute(argv)
    except BenchError as error:
        from bench.output.console import tell

        tell(f"error: {error}")
        # `git bisect run` takes 2 for a bad commit, and stops at 255.
        return 255 if "--git-bisect" in argv else 2
    except KeyboardInterrupt:
        return 128 + signals[-1]
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141

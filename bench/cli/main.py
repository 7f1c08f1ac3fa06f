"""The entry point. Only the chosen command's module is imported, so that help is instant."""

import argparse
import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence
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
    "export": "send a stored run to MLflow or to pytest-benchmark's JSON",
}


class _Parser(argparse.ArgumentParser):
    """Raises instead of exiting, and names the nearest valid choice."""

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


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a finding, 2 a bad request, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    atexit.register(gc.freeze)  # or Python would search all of pandas for garbage as it exits
    argv = sys.argv[1:] if argv is None else argv
    try:
        refuse_windows()
        return _execute(argv)
    except BenchError as error:
        from bench.output.console import tell

        tell(f"error: {error}")
        # `git bisect run` takes 2 for a bad commit, and stops at 255.
        return 255 if "--git-bisect" in argv else 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141

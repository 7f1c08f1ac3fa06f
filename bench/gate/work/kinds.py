"""The work that `--pytest` or `--command` names."""

import re
import shlex
from dataclasses import dataclass
from typing import Any, Literal

from bench.core.errors import BenchError

_APPLYING = {"files", "threads", "device", "timeout"}  # of a study's flags
_OF_THE_MODEL = ("python", "requirements")


@dataclass(frozen=True)
class Work:
    kind: Literal["pytest", "command"]
    text: str
    words: tuple[str, ...]
    environment: dict[str, Any]  # `python` and `requirements`, as a model has them


def _words(flag: str, text: str) -> tuple[str, ...]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise BenchError(f"{flag} cannot be split into words: {str(error).lower()}.") from error
    bare = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "", text)
    if operator := re.search(r"[|&;<>]+|\$[\w({]|`", bare):
        raise BenchError(
            f"No shell runs {flag}, so {operator[0]} would be passed on as text. "
            + ("Write sh -c '...' around the command." if flag == "--command" else "Quote it.")
        )
    return tuple(words)


def take_work(flags: dict[str, Any]) -> Work | None:
    """Takes its own flags out of `flags`."""
    given = {kind: flags.pop(kind, None) for kind in ("pytest", "command")}
    if not (kinds := [kind for kind, text in given.items() if text is not None]):
        return None
    if len(kinds) > 1:
        raise BenchError("--pytest and --command are two pieces of work. Judge one at a time.")
    kind: Any = kinds[0]
    text = given[kind] if isinstance(given[kind], str) else shlex.join(map(str, given[kind]))
    words = _words(f"--{kind}", text)
    environment = {key: flags.pop(key) for key in _OF_THE_MODEL if flags.get(key) is not None}
    for key in sorted(key for key in flags.keys() - _APPLYING if flags[key] is not None):
        raise BenchError(f"--{key.replace('_', '-')} is for a study's cases, and not for --{kind}.")
    if kind == "command" and not words:
        raise BenchError("--command is empty.")
    if kind == "command" and re.match(r"\w+=", words[0]):
        words = ("env", *words)
    return Work(kind, text, words, environment)

"""Finding runs in a results folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError, suggest
from bench.core.records import Header
from bench.store.run import StoredRun, read_header, read_run

SUFFIX = ".jsonl"


def _read_each[T](
    results: Path, read: Callable[[Path], T]
) -> tuple[list[tuple[Path, T]], list[str]]:
    found, problems = [], []
    for path in sorted(results.glob(f"*{SUFFIX}")):
        try:
            found.append((path, read(path)))
        except BenchError as error:
            problems.append(str(error))
    return found, problems


def list_runs(results: Path) -> tuple[list[tuple[Path, Header]], list[str]]:
    """The runs in a folder, oldest first, and a message for each file that is not one."""
    runs, problems = _read_each(results, read_header)
    return sorted(runs, key=lambda run: run[1].created), problems


def read_folder(results: Path) -> tuple[list[StoredRun], list[str]]:
    """Likewise, with each run read in brief."""
    runs, problems = _read_each(results, partial(read_run, brief=True))
    return sorted((run for _, run in runs), key=lambda run: run.header.created), problems


def find_run(reference: str | Path, results: Path) -> Path:
    """The file of an id, a name (its newest run), a path or "latest"."""
    for path in (Path(reference), results / f"{reference}{SUFFIX}"):
        if path.is_file():
            return path
    runs, problems = list_runs(results)
    for path, header in reversed(runs):
        if reference in ("latest", header.id, header.name):
            return path
    if not runs:
        hint = problems[0] if problems else "Start one with `python -m bench run`."
        raise BenchError(f'There is no run "{reference}": {results} holds no runs. {hint}')
    known = ["latest", *(h.name or h.id for _, h in reversed(runs))]
    raise BenchError(
        f'There is no run "{reference}" in {results}. {suggest(str(reference), known)}'
    )

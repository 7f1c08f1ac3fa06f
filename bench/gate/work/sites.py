"""Where one side's work runs: its Python, its files and its variables."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from backends.provenance import is_users
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.tree import Tree, project_root
from bench.gate.origins import with_lacking_file
from bench.gate.work.kinds import Work
from bench.running import environments
from bench.running.executor import one_line
from bench.running.process import THREAD_VARIABLES
from bench.running.progress import Progress
from bench.running.projects import with_projects
from bench.study.backend import parse_backend
from bench.study.devices import resolve_device
from bench.study.parse import parse_model
from bench.study.study import Study


@cache
def _search_path(python: Path) -> list[Path]:
    """An editable install adds the working tree's folders to it."""
    command = [str(python), "-c", "import json, sys; print(); print(json.dumps(sys.path))"]
    try:
        printed = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, cwd="/")
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{python} does not run as Python 3.") from error
    return [Path(entry) for entry in json.loads(printed.splitlines()[-1]) if entry]


@dataclass(frozen=True, kw_only=True)
class Site:
    tree: Tree
    python: Path
    installed: tuple[str, ...]  # the side's own project, where `.` is among the requirements
    case: Case  # with the threads and the device, and as yet no name

    @property
    def folder(self) -> Path:
        return self.tree.locate(Path.cwd())

    def copy(self, name: str) -> Site:
        own = self.tree.private(name)
        shutil.copytree(self.tree.root, own.root, symlinks=True)
        return replace(self, tree=own)

    def located(self, words: Sequence[str]) -> list[str]:
        """A path into the working tree stands for this side's file."""
        root = f"{project_root()}{os.sep}"

        def locate(word: str) -> str:
            before, found, after = word.partition(root)
            is_path = found and (not before or before.endswith("="))
            in_environment = (project_root() / after.partition(os.sep)[0] / "pyvenv.cfg").exists()
            return f"{before}{self.tree.root / after}" if is_path and not in_environment else word

        return list(map(locate, words))

    def variables(self, *first: str) -> dict[str, str]:
        """Its own modules come before any that are installed."""
        root = project_root()
        added = [
            p for p in _search_path(self.python) if p.is_relative_to(root) and is_users(f"{p}/")
        ]
        own = [self.tree.locate(folder) for folder in (*added, root / "src", root)]
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        paths = [*first, *self.installed, *self.located(list(given)), *map(str, own)]
        variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "PWD": str(self.folder),
        }
        if self.case.device == "cpu":
            variables["CUDA_VISIBLE_DEVICES"] = ""
        return variables | dict.fromkeys(THREAD_VARIABLES, str(self.case.threads))

    def explained(self, reason: str) -> str:
        return one_line(with_lacking_file(self.tree.as_the_users(reason), self.tree))


def site_of(study: Study, work: Work, progress: Progress) -> Site:
    tree, run = study.tree, study.run
    if len(run.threads) > 1 or len(run.device) > 1:
        raise BenchError(f"--{work.kind} takes one number of --threads, and one --device.")
    table = {"train": "the.work", **work.environment}
    model = parse_model(table, "Options", work.kind, Path.cwd(), tree)
    placement = {"threads": run.threads[0], "device": resolve_device(run.device[0])}
    case = Case(dataset="", model="", backend=work.kind, definition=model, **placement)  # type: ignore[arg-type]
    backend = environments.serving(parse_backend("python"), [case], ())
    if work.kind == "pytest" and backend.added:
        backend = replace(backend, added=(*backend.added, "pytest", "pytest-benchmark"))
    backend, installed = with_projects(replace(backend, folder=tree.locate(Path.cwd())), tree)
    python = backend.python or Path(sys.executable)
    if not backend.python and environments.lacking(backend):
        python = environments.build(environments.like_here(backend), "cpu", progress)
    return Site(tree=tree, python=python, installed=installed, case=case)


@contextmanager
def starting_on(core: int | None) -> Iterator[None]:
    """Processes that this thread starts meanwhile stay on that core."""
    if core is None:
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)

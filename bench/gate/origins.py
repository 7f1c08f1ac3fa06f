"""Proof that each side ran its own code, and which ignored file a side lacked."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from backends.messages import Loaded
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.git import git
from bench.core.tree import Tree, project_root
from bench.running.copies import project_files
from bench.running.plan import Plan

_NOT_IMPORTED = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")


def _adapters_homes(plans: Sequence[Plan], cases: Sequence[Case]) -> list[Path]:
    """The folders of two adapters, where those are apart."""
    backends = [plan.backends[case.backend] for plan, case in zip(plans, cases, strict=True)]
    if any(backend.built_in for backend in backends):
        return []
    paths = (p.study.tree.as_the_users(str(b.path)) for p, b in zip(plans, backends, strict=True))
    folders = [Path(path).resolve().parent for path in paths]
    roots = [project_root(folder) for folder in folders]
    return roots if roots[0] != roots[1] else folders


def _depth(file: str, folder: Path) -> int:
    return len(folder.parts) if Path(file).is_relative_to(folder) else 0


def _installed_copy(loaded: Loaded) -> str | None:
    """A model's module that was loaded from an installation, though the repository has it too."""
    for file in loaded.entry_files:
        _, installed, module = file.rpartition("site-packages/")
        if installed and git("ls-files", f":(top,glob)**/{module}"):
            return module
    return None


def require_own_files(
    plans: Sequence[Plan], cases: Sequence[Case], loaded: Sequence[Loaded | None]
) -> None:
    homes = _adapters_homes(plans, cases)
    for side, name in enumerate(("base", "new")):
        if (found := loaded[side]) is None:
            continue
        tree = plans[side].study.tree
        moved = bool(tree.moved)
        for file in found.files:
            private = tree.scratch and Path(file).is_relative_to(tree.scratch)
            shared = moved and not private and Path(file).is_relative_to(project_root())
            file = tree.as_the_users(file)
            if shared or (homes and _depth(file, homes[1 - side]) > _depth(file, homes[side])):
                raise BenchError(
                    f"The {name} side loaded {file}, which is not its own, so that file would be "
                    "compared with itself. An editable install or PYTHONPATH leads there. Remove "
                    "that, or keep each side's modules beside its own code."
                )
        revised = moved and cases[0].backend == cases[1].backend
        if revised and (project_root() / ".git").exists() and (module := _installed_copy(found)):
            raise BenchError(
                f"Both sides loaded the installed {module}, not their own. Name the model's code "
                'by its file, as in FILE.py:NAME, or put "." among its requirements.'
            )


def _mentioned(reason: str, tree: Tree) -> Iterator[Path]:
    """The working tree's files that an error may speak of, as paths or as modules."""
    words = [*re.findall(r"'([^']+)'|\"([^\"]+)\"|([\w./~-]*\w)", reason)]
    names = ["".join(groups) for groups in words]
    names += [f"{package}.{name}" for name, package in _NOT_IMPORTED.findall(reason)]
    folders = [Path(tree.as_the_users(folder)) for folder in tree.search_path()]
    for name, folder in product(names, [Path.cwd(), *folders]):
        with suppress(OSError, ValueError):
            if (folder / name).is_file():
                yield Path(os.path.normpath(folder / name))
            elif "Import" in reason or "Module" in reason:
                module = folder.joinpath(*name.split("."))
                yield from module.parent.glob(f"{glob.escape(module.name)}.*")
                yield from (p.parent for p in module.glob("__init__.py"))


def with_lacking_file(reason: str, tree: Tree) -> str:
    root = project_root()
    for path in _mentioned(reason, tree) if tree.moved else ():
        lacking = path.is_relative_to(root) and not tree.locate(path).exists()
        if lacking and not any(file.is_relative_to(path) for file in project_files(root)):
            name = os.path.relpath(path, tree.study_folder or Path.cwd())
            return (
                f"{reason.partition('. If it is a package')[0]}. {name} is ignored, so this side "
                f'lacks it. Add files = ["{name}"] to [run] in the study, or pass --files'
            )
    return reason

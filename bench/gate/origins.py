"""Proof that each side ran its own code."""

from collections.abc import Sequence
from pathlib import Path

from backends.messages import Loaded
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.git import git
from bench.core.tree import project_root
from bench.running.plan import Plan


def _homes(plans: Sequence[Plan], cases: Sequence[Case]) -> list[tuple[Path, ...]]:
    """The folders that hold each side's own files."""
    if any(plan.study.tree.moved for plan in plans):
        trees = [plan.study.tree.moved for plan in plans]
        return [tuple(p.resolve() for _, p in moved) or (project_root(),) for moved in trees]
    backends = [plan.backends[case.backend] for plan, case in zip(plans, cases, strict=True)]
    if any(backend.built_in for backend in backends):
        return [(), ()]
    folders = [backend.path.resolve().parent for backend in backends]
    roots = [project_root(folder) for folder in folders]
    return [(home,) for home in (roots if roots[0] != roots[1] else folders)]


def _depth(file: str, folders: Sequence[Path]) -> int:
    return max((len(f.parts) for f in folders if Path(file).is_relative_to(f)), default=0)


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
    homes = _homes(plans, cases)
    for side, name in enumerate(("base", "new")):
        if (found := loaded[side]) is None:
            continue
        moved = bool(plans[side].study.tree.moved)
        others = (*homes[1 - side], *[project_root()] * moved)
        for file in found.files:
            if _depth(file, others) > _depth(file, homes[side]):
                raise BenchError(
                    f"The {name} side loaded {file}, which is not its own, so that file would be "
                    "compared with itself. An editable install or PYTHONPATH leads there. Remove "
                    "that, or keep each side's modules beside its own code."
                )
        if moved and (project_root() / ".git").exists() and (module := _installed_copy(found)):
            raise BenchError(
                f"Both sides loaded the installed {module}, not their own. Name the model's code "
                "by its file, as in FILE.py:NAME, or install the project as editable."
            )

"""Another revision of the user's repository, laid out in a temporary folder."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.git import git
from bench.core.tree import Tree, project_root
from bench.running.kept import temporary_folder

_SUBMODULE = "160000 commit "


def resolve(ref: str) -> str:
    """The full hash of a commit."""
    if not (project_root() / ".git").exists():
        raise BenchError("--base needs a git repository, and this folder is not in one.")
    for name in (ref, f"origin/{ref}"):  # a CI checkout has no local branches
        with suppress(BenchError):
            return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    if git("rev-parse", "--is-shallow-repository") != "true":
        raise BenchError(f'This repository has no commit "{ref}". Check its name, or `git fetch`.')
    branch = ref.removeprefix("origin/")
    what = ref if len(ref) == 40 else f"{branch}:refs/remotes/origin/{branch}"
    relative = any(sign in ref for sign in "~^") or all(c in "0123456789abcdef" for c in ref)
    command = (
        "--unshallow" if relative and len(ref) != 40 else f"--depth=1 origin {shlex.quote(what)}"
    )
    raise BenchError(f'This shallow clone lacks "{ref}". Fetch it with: git fetch {command}')


def commits_since(good: str) -> list[str]:
    """From `good` to HEAD, both included. A merged branch counts as its merge commit."""
    first = resolve(good)
    later = git("rev-list", "--reverse", "--first-parent", "--ancestry-path", f"{first}..HEAD")
    if not later:
        shallow = git("rev-parse", "--is-shallow-repository") == "true"
        hint = (
            "Fetch the history with: git fetch --unshallow" if shallow else "Name an earlier one."
        )
        raise BenchError(f'No commit lies between "{good}" and HEAD. {hint}')
    return [first, *later.split()]


def _write_out(repository: Path, commit: str, folder: Path) -> None:
    """Through an index of its own, so that nothing in the repository changes."""
    with temporary_folder() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git("read-tree", "--no-sparse-checkout", commit, folder=repository, **index)
        git("checkout-index", "--all", f"--prefix={folder}/", folder=repository, **index)
    for entry in git("ls-tree", "-r", "-z", commit, folder=repository).split("\0"):
        inner, _, path = entry.removeprefix(_SUBMODULE).partition("\t")
        if entry.startswith(_SUBMODULE) and (repository / path / ".git").exists():
            _write_out(repository / path, inner, folder / path)


def _share_ignored(root: Path, folder: Path) -> None:
    """Ignored files, such as data and a generated `_version.py`, belong to no revision."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    for name in filter(None, git("ls-files", *options, folder=root).split("\0")):
        original, place = root / name, folder / name
        if place.parent.is_dir() and not place.exists() and original.name != "__pycache__":
            shutil.copy(original, place) if name.endswith(".py") else place.symlink_to(original)


@contextmanager
def stand_in() -> Iterator[tuple[Tree, Path]]:
    """An empty folder that stands for the project."""
    with temporary_folder() as scratch:
        root = project_root()
        tree = Tree(((root, folder := Path(scratch).resolve() / (root.name or "project")),))
        tree.locate(Path.cwd()).mkdir(parents=True)
        yield tree, folder


@contextmanager
def checked_out(commit: str) -> Iterator[Tree]:
    with stand_in() as (tree, folder):
        _write_out(project_root(), commit, folder)
        _share_ignored(project_root(), folder)
        yield tree

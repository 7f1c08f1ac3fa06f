"""The commits of the user's repository."""

import shlex
from contextlib import suppress

from bench.core.errors import BenchError
from bench.core.git import git
from bench.core.tree import project_root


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

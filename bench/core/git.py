"""Asking git."""

import os
import subprocess
from pathlib import Path

from bench.core.errors import BenchError


def git(*arguments: str | Path, folder: Path | None = None, **variables: str) -> str:
    # Without optional locks, a question does not rewrite the repository's index.
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", **variables}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except OSError as error:
        raise BenchError(f"Cannot run git: {error.strerror}.") from error
    if done.returncode:
        raise BenchError(f"git {arguments[0]}: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def current_commit() -> str | None:
    """Ends in "-dirty" if a tracked file has changed. None outside a repository."""
    try:
        changed = git("status", "--porcelain", "--untracked-files=no")
        return git("rev-parse", "--short=12", "HEAD") + "-dirty" * bool(changed)
    except BenchError:
        return None

"""A commit or the working tree, written out as a clean checkout would have it."""

import shutil
from contextlib import suppress
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.git import git
from bench.running.copies import copy_files, project_files

_SUBMODULE = "160000 commit "
_LFS_POINTER = b"version https://git-lfs"


def add_repository(repository: Path, copy: Path, commit: str = "HEAD") -> None:
    """A `.git` of the copy's own, which borrows the history. A build may take its version there."""
    if not (repository / ".git").exists():
        return
    asked = "--git-path", "objects", "--git-path", "shallow", "--show-object-format"
    objects, shallow, hashes = git("rev-parse", *asked, folder=repository).split("\n")
    git("init", "--quiet", "--template=", f"--object-format={hashes}", copy)
    own = copy / ".git"
    (own / "objects/info/alternates").write_bytes(bytes(repository / objects))
    if (repository / shallow).exists():
        shutil.copy(repository / shallow, own)
    tags = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", folder=repository)
    (own / "packed-refs").write_text(f"{tags}\n".lstrip(), errors="surrogateescape")
    with suppress(BenchError):  # there is no such commit yet
        (own / "HEAD").write_text(git("rev-parse", "--verify", commit, folder=repository))
        git("read-tree", "HEAD", folder=copy)


def write_working_tree(root: Path, copy: Path, results: Path | None = None) -> None:
    """`results` is a folder to leave out."""
    files = project_files(root)
    if results and not root.is_relative_to(results := results.resolve()):
        files = (file for file in files if not file.is_relative_to(results))
    copy_files(files, root, copy)
    add_repository(root, copy)


def _fetch(repository: Path, commit: str, copy: Path) -> None:
    """Into the copy, with the repository's own address and credentials."""
    settings = git("config", "--list", "-z", folder=repository).split("\0")
    shared = [s.partition("\n") for s in settings if s.startswith(("http.", "url.", "credential."))]
    variables = {"GIT_CONFIG_COUNT": str(len(shared))}
    for place, (key, _, value) in enumerate(shared):
        variables |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    address = git("remote", "get-url", "origin", folder=repository)
    git(
        "fetch",
        "--quiet",
        "--depth=1",
        "--end-of-options",
        address,
        commit,
        folder=copy,
        **variables,
    )


def _is_downloaded(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return opened.read(len(_LFS_POINTER)) != _LFS_POINTER
    return False


def write_commit(repository: Path, commit: str, copy: Path) -> None:
    """Through the copy's index, so that nothing in the repository changes."""
    add_repository(repository, copy, commit)
    source = repository  # whose settings apply, and which can fill the gaps of a partial clone
    try:
        git("cat-file", "-e", commit, folder=repository)
    except BenchError:  # a shallow submodule has only the commit that it is at
        _fetch(repository, commit, source := copy)
    index = {"GIT_INDEX_FILE": str(copy / ".git/index")}
    write = "checkout-index", "--force", f"--prefix={copy}/"
    git("read-tree", "--no-sparse-checkout", commit, folder=source, **index)
    git(*write, "--all", folder=source, **index, GIT_LFS_SKIP_SMUDGE="1")
    large = git("ls-files", "-z", ":(attr:filter=lfs)", folder=source, **index).split("\0")
    if wanted := [name for name in large if _is_downloaded(repository / name)]:
        git(*write, "--", *wanted, folder=source, **index, GIT_LFS_SKIP_SMUDGE="0")
    for entry in git("ls-tree", "-r", "-z", commit, folder=source).split("\0"):
        inner, _, path = entry.removeprefix(_SUBMODULE).partition("\t")
        if entry.startswith(_SUBMODULE) and (repository / path / ".git").exists():
            write_commit(repository / path, inner, copy / path)

"""Private copies of the user's files, so that nothing that a training writes reaches them."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.git import git

MOST_FILES, MOST_BYTES = 500_000, 20 * 10**9


class TooLarge(BenchError):
    pass


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def visible_files(
    root: Path, ignored: Callable[[str], bool] = lambda name: False
) -> Iterator[Path]:
    """All but hidden files, bytecode and virtual environments."""
    for folder, inner, names in root.walk():
        prefix = os.path.relpath(folder, root).removeprefix(".")

        def shown(name: str, prefix: str = prefix) -> bool:
            return not (
                name.startswith((".", "__pycache__")) or ignored(f"{prefix}/{name}".lstrip("/"))
            )

        inner[:] = (n for n in inner if shown(f"{n}/") and not _is_environment(folder / n))
        yield from (folder / name for name in names if shown(name))


def project_files(root: Path) -> Iterator[Path]:
    """What a commit of everything would hold, with the files of submodules."""
    if not (root / ".git").exists():
        from pathspec import GitIgnoreSpec

        rules = root / ".gitignore"
        lines = rules.read_text("utf-8-sig", "replace").splitlines() if rules.is_file() else []
        yield from visible_files(root, GitIgnoreSpec.from_lines(lines).match_file)
        return
    is_environment = cache(_is_environment)
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=root)
    for name in dict.fromkeys(filter(None, listed.split("\0"))):
        if ((path := root / name) / ".git").exists() and not path.is_symlink():
            yield from project_files(path)
        elif not any(is_environment(root / parent) for parent in Path(name).parents[:-1]):
            yield path


def copy_files(
    files: Iterable[Path], root: Path, copy: Path, most: tuple[int, int] = (MOST_FILES, MOST_BYTES)
) -> None:
    """Nothing is copied if there are too many files or bytes. A link stays a link."""
    chosen, size = [], 0
    for file in files:
        if file.is_symlink() or file.is_file():
            chosen.append(file)
            if len(chosen) > most[0] or (size := size + file.lstat().st_size) > most[1]:
                raise TooLarge(
                    f"{root} holds over {most[0]:,} files or {most[1] / 1e9:g} GB, which is too "
                    "much to copy. List what the training does not need in .gitignore."
                )
    copy.mkdir(parents=True, exist_ok=True)
    for file in chosen:
        place = copy / file.relative_to(root)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            if not file.is_symlink():
                shutil.copy2(file, place)
            elif (target := file.resolve()).is_relative_to(root):
                place.symlink_to(os.path.relpath(target, file.parent))
            else:
                place.symlink_to(target)
        except OSError as error:
            raise BenchError(f"Cannot make a private copy of {file}: {error.strerror}.") from error


def named_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Each file, and all in each folder, with links followed."""
    for path in (Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100 - keeps links
        if not path.exists():
            raise BenchError(f"The study lists {path} among its `files`, and there is none.")
        yield from filter(Path.is_file, [path, *path.rglob("*", recurse_symlinks=True)])


def add_files(files: Iterable[Path], root: Path, copy: Path) -> None:
    """Those within `root` that the copy lacks."""
    for file in files:
        if file.is_relative_to(root) and not (place := copy / file.relative_to(root)).exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)  # a link that leads nowhere
            shutil.copy2(file, place)

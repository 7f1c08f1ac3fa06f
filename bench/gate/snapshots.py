"""A baseline's files: the whole project but for what git ignores, in an archive beside its run."""

import shutil
import tarfile
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.records import Baseline
from bench.core.tree import OUTSIDE, project_root
from bench.gate.revisions import resolve
from bench.gate.sides import code_files, ignored_but_named
from bench.running.checkout import add_repository, write_commit, write_working_tree
from bench.store.run import StoredRun
from bench.store.writer import appending
from bench.study.study import Study

_SUFFIX = ".tar.zst"


def take(study: Study) -> Path | None:
    """Of the working tree's private copy, if it has one. Code named outside the project goes in."""
    tree, root = study.tree, project_root()
    if not tree.scratch:
        return None
    ignored = (file for file in ignored_but_named(study) if file.is_relative_to(root))
    left_out = {f"./{file.relative_to(root)}" for file in ignored if file not in code_files(study)}

    def kept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        is_private = member.name in left_out or Path(member.name).name == ".git"
        return None if is_private else member.replace(uname="", gname="", deep=False)

    with tarfile.open(path := tree.scratch / f"snapshot{_SUFFIX}", "w:zst") as archive:
        archive.add(tree.root, ".", filter=kept)
        for file in code_files(study):
            if tree.locate(file) == file:
                archive.add(file.resolve(), f"{OUTSIDE}/{file.name}", filter=kept)
    return path


def keep(run: StoredRun, snapshot: Path | None) -> None:
    """Make a run the baseline."""
    try:
        if snapshot:
            shutil.copyfile(snapshot, run.path.with_suffix(_SUFFIX))
    except OSError as error:
        raise BenchError(f"Cannot keep the source beside {run.path}: {error.strerror}.") from error
    with appending(run.path) as append:
        append(Baseline(commit=None))


def restore(run: StoredRun, results: Path, copy: Path) -> None:
    root, modules = project_root(), run.path.with_suffix(".source")
    commit = run.baseline.commit if run.baseline else run.header.commit
    if (snapshot := run.path.with_suffix(_SUFFIX)).exists():
        with tarfile.open(snapshot) as archive:
            archive.extractall(copy, filter="tar")
        add_repository(root, copy, (run.header.commit or "HEAD").removesuffix("-dirty"))
    elif modules.is_dir():  # release 0.2.0 kept only the modules that were loaded
        write_working_tree(root, copy, results)
        shutil.copytree(modules, copy, dirs_exist_ok=True)
    elif commit and not commit.endswith("-dirty"):
        write_commit(root, resolve(commit), copy)
    else:
        raise BenchError("its source was not kept")

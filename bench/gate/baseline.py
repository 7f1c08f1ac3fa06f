"""The baseline of `check`: which run it is, and keeping it as something to run again."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from backends.models import Model
from backends.provenance import checksum
from bench.analysis.changes import match
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.git import git
from bench.core.privacy import OMITTED
from bench.core.records import FORMAT, Baseline
from bench.core.tree import OUTSIDE, Tree, project_root
from bench.gate import revisions
from bench.running.plan import Plan
from bench.store.encoding import as_stored, decode_model
from bench.store.run import StoredRun
from bench.store.writer import appending
from bench.study.backend import parse_backends
from bench.study.parse import OBJECT
from bench.study.study import Study

_SETTINGS = (".toml", ".yaml", ".yml", ".json", ".ini", ".cfg")  # copied with the code beside them
_LARGEST_SETTINGS = 1_000_000


class CannotRebuild(Exception):
    """The message says why."""


def find_baseline(runs: Sequence[StoredRun], cases: Sequence[Case]) -> StoredRun | None:
    """The newest kept run that shares a case. `runs` are oldest first.

    Until one is kept, it is the run that format 1 accepted last, or else the first good one.
    """
    if not (pool := [run for run in reversed(runs) if run.baseline]):
        results = {run.path: run.outcome.result if run.outcome else None for run in runs}
        old = [
            run
            for run in runs
            if run.header.format < FORMAT and run.outcome and not run.outcome.barred
        ]
        pool = [run for run in reversed(old) if results[run.path] == "accepted"]
        pool += [run for run in old if results[run.path] == "passed"]
        pool += [run for run in runs if results[run.path] is None and run.ok]
    stored = [as_stored(case) for case in cases]
    for renamed in (False, True):
        for run in pool:
            if match(run.header.cases, stored, renamed=renamed):
                return run
    return None


def _sources(run: StoredRun) -> dict[str, str]:
    return {name: digest for versions in run.versions for name, digest in versions.sources.items()}


def _copy_of(run: StoredRun) -> Path:
    return run.path.with_suffix(".source")


def _clean_commit(run: StoredRun) -> str | None:
    """The commit, if it holds every module that the run loaded."""
    commit, names = run.header.commit, list(_sources(run))
    if commit and names and not commit.endswith("-dirty"):
        with suppress(BenchError):
            git(
                "--literal-pathspecs",
                "ls-files",
                "--error-unmatch",
                "--",
                *names,
                folder=project_root(),
            )
            return git("rev-parse", commit)
    return None


def _files(run: StoredRun, plan: Plan) -> dict[str, Path]:
    """Where each source lies. Those outside the project are looked for beside the named code."""
    named = [backend.path for backend in plan.backends.values()]
    named += [Path((case.own_code or "").rpartition(":")[0]) for case in plan.cases]
    folders = [*(path.parent for path in named), *map(Path, plan.study.tree.search_path())]
    found = {}
    for name, digest in _sources(run).items():
        places = [project_root() / name, *(folder / Path(name).name for folder in folders)]
        if same := [p for p in places if p.is_file() and checksum(str(p)) == digest]:
            found[name] = same[0]
    return found


def _settings_in(folder: Path) -> Iterator[Path]:
    for file in folder.iterdir():
        small = file.is_file() and file.stat().st_size <= _LARGEST_SETTINGS
        wanted = small and file.suffix in _SETTINGS and not file.name.startswith(".")
        if wanted:
            yield file


def keep(run: StoredRun, plan: Plan) -> None:
    """Make a run the baseline."""
    commit = _clean_commit(run)
    files = {} if commit else _files(run, plan)
    copies = [(file, _copy_of(run) / name) for name, file in files.items()]
    folders = dict.fromkeys((file.parent, place.parent) for file, place in copies)
    try:
        for original, copy in folders:
            copy.mkdir(parents=True, exist_ok=True)
            for settings in _settings_in(original):
                shutil.copy(settings, copy)
        for file, place in copies:
            shutil.copy(file, place)
    except OSError as error:
        raise BenchError(
            f"Cannot copy the source into {_copy_of(run)}: {error.strerror}."
        ) from error
    with appending(run.path) as append:
        append(Baseline(commit=commit))


def _link_data(original: Path, copy: Path) -> None:
    """What a copy of the source lacks and is no code, such as data, is the working tree's."""
    for entry in original.iterdir():
        is_code = entry.suffix == ".py" or (entry / "__init__.py").exists()
        if (place := copy / entry.name).is_dir() and entry.is_dir():
            _link_data(entry, place)
        elif not (is_code or place.exists() or entry.name in (".git", "__pycache__")):
            place.symlink_to(entry)


@contextmanager
def _source_tree(run: StoredRun) -> Iterator[Tree]:
    cases = run.header.cases
    commit = run.baseline.commit if run.baseline else run.header.commit
    if not _sources(run) and not any(".py" in case.backend for case in cases):
        yield Tree()  # it ran nothing of the user's
    elif _copy_of(run).is_dir():
        with revisions.stand_in() as (tree, folder):
            shutil.copytree(_copy_of(run), folder, dirs_exist_ok=True)
            _link_data(project_root(), folder)
            yield tree
    elif commit and not commit.endswith("-dirty"):
        with revisions.checked_out(revisions.resolve(commit)) as tree:
            yield tree
    else:
        raise CannotRebuild("its source was not kept")


def _restored(stored: Any, today: Any, run: StoredRun) -> Any:
    """With what scrubbing left out: a file from the baseline's sources, all else from today."""
    if isinstance(stored, dict):
        known = today if isinstance(today, dict) else {}
        return {key: _restored(item, known.get(key), run) for key, item in stored.items()}
    if isinstance(stored, list | tuple):
        others = today if isinstance(today, list | tuple) else ()
        twins = {as_stored(item): item for item in others if isinstance(item, str)}
        return [
            _restored(item, twins.get(item) if isinstance(item, str) else None, run)
            for item in stored
        ]
    if not isinstance(stored, str):
        return stored
    file, colon, name = stored.partition(":")
    if colon and file.endswith(".py"):
        outside = [
            s for s in _sources(run) if file.startswith(OMITTED) and Path(s).name == Path(file).name
        ]
        return f"{project_root() / outside[0] if outside else Path(file).absolute()}:{name}"
    if OMITTED not in stored:
        return stored
    if isinstance(today, str) and as_stored(today) == stored:
        return today
    raise CannotRebuild(f'it used "{stored}", which was not stored in full')


def _plan(run: StoredRun, study: Study, cases: Sequence[Case], tree: Tree) -> Plan:
    places = match(run.header.cases, [as_stored(case) for case in cases], renamed=True)
    today = {old: cases[new] for new, old in places.items()}
    rebuilt = []
    for index, case in enumerate(run.header.cases):
        if (case.definition.code or "").startswith(OBJECT):
            raise CannotRebuild("its model was a Python object, which a run does not keep")
        if index in today:
            stored, now = (msgspec.to_builtins(one.definition) for one in (case, today[index]))
            definition = decode_model(Model, _restored(stored, now, run))
            case = msgspec.structs.replace(case, definition=definition)
        rebuilt.append(case)
    # An interpreter is not needed again, since the packages that it had are known.
    named = [re.sub("@.*", "", spec) for spec in run.header.study["run"]["backend"]]
    specs = _restored(named, study.run.backend, run) or [case.backend for case in run.header.cases]
    available = list(parse_backends(specs, tree).values())
    labels = dict.fromkeys(case.backend for case in run.header.cases)
    backends = {
        label: next(b for b in available if b.label == label.partition("@")[0]) for label in labels
    }
    pinned = tuple(
        msgspec.structs.replace(
            versions, requirements=case.definition.requirements, code=case.own_code
        )
        for stored, case in zip(run.header.cases, rebuilt, strict=True)
        for versions in run.versions
        if versions.serves(stored)
    )
    for versions in pinned:
        backend = backends[versions.backend]
        if not backend.built_in and checksum(str(backend.path)) != versions.packages["adapter"]:
            raise CannotRebuild(f"{versions.backend} is not as it was")
    for name, digest in _sources(run).items():
        path = tree.locate(project_root() / name)
        if path.is_file() and checksum(str(path)) == digest:
            continue
        if not name.startswith(OUTSIDE):  # a module from elsewhere is shared, like a package
            raise CannotRebuild(f"{name} is not as it was")
    tree = replace(tree, study_folder=study.tree.study_folder)
    return Plan(replace(study, tree=tree), backends, tuple(rebuilt), {}, pinned)


@contextmanager
def rebuilt(run: StoredRun, study: Study, cases: Sequence[Case]) -> Iterator[Plan]:
    """The baseline's own cases, code and packages. `study` and `cases` are today's."""
    with ExitStack() as stack:
        try:
            plan = _plan(run, study, cases, stack.enter_context(_source_tree(run)))
        except (BenchError, OSError) as error:
            raise CannotRebuild(str(error)) from error
        yield plan

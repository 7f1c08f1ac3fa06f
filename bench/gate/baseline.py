"""The baseline of `check`: which run it is, and its stored settings as a side."""

import re
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from compression.zstd import ZstdError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from backends.models import Model
from backends.provenance import checksum
from bench.analysis.changes import match
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.privacy import OMITTED, is_sealed, sealed
from bench.core.tree import OUTSIDE, Tree, project_root
from bench.gate import snapshots
from bench.gate.request import Request
from bench.gate.sides import Side, private_tree
from bench.running.plan import Plan
from bench.store.encoding import as_stored, decode_model
from bench.store.run import StoredRun
from bench.study.backend import parse_backends
from bench.study.catalog import built_in, find_dataset
from bench.study.dataset import Dataset
from bench.study.load import load_study
from bench.study.parse import OBJECT


class CannotRebuild(Exception):
    """The message says why."""


def find_baseline(runs: Sequence[StoredRun], cases: Sequence[Case]) -> StoredRun | None:
    """The newest kept run that shares a case. `runs` are oldest first.

    Until one is kept, it is the run that format 1 accepted last, or else the first good one.
    """
    if not (pool := [run for run in reversed(runs) if run.baseline]):
        results = {run.path: run.outcome.result if run.outcome else None for run in runs}
        old = [
            run for run in runs if run.header.format == 1 and run.outcome and not run.outcome.barred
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


def _texts(run: StoredRun, today: Plan, tree: Tree) -> dict[tuple[str, str], Any]:
    """Values of `params` by name and fingerprint, from wherever their text may still be."""
    models = [*built_in().models.values(), *(case.definition for case in today.cases)]
    if run.header.study_file:
        with suppress(BenchError):
            models += load_study(run.header.study_file, tree).models.values()
    with run.path.open("rb") as file:  # earlier releases stored it
        stored = msgspec.json.decode(file.readline())["cases"]
    tables = [model.keywords for model in models]
    tables += [(c.get("definition") or c.get("baseline") or {}).get("params", {}) for c in stored]
    whole = ({k: v for k, v in table.items() if OMITTED not in str(v)} for table in tables)
    return {
        item: table[item[0]]
        for table in whole
        for item in sealed(table).items()
        if is_sealed(item[1])
    }


def _definition(
    stored: Model, now: Model, run: StoredRun, texts: Mapping[tuple[str, str], Any]
) -> Model:
    if (stored.code or "").startswith(OBJECT):
        raise CannotRebuild("its model was a Python object, which a run does not keep")
    table, params = msgspec.to_builtins(stored), stored.keywords
    # Its interpreter is not needed again, since the packages that it had are known.
    table = _restored(table | {"params": {}, "python": None}, msgspec.to_builtins(now), run)
    for name, value in params.items():
        if is_sealed(value) and (name, value) not in texts:
            # Release 0.2.0 left out what it took for a secret or a path, and used today's.
            if run.header.product != "0.2.0" or name not in now.keywords:
                raise CannotRebuild(f"the text of params.{name} has changed, and was not stored")
            params[name] = now.keywords[name]
        elif is_sealed(value):
            params[name] = texts[name, value]
    table["requirements"] = [
        re.sub(r"(?<=^--editable=)[^[]*", lambda path: str(Path(path[0]).absolute()), text)
        for text in table.get("requirements", ())
    ]
    return decode_model(Model, table | {"params": params})


def _dataset(run: StoredRun, case: Case, now: Dataset) -> Dataset:
    """Its own settings. A file whose path was not stored is today's."""
    tables = run.header.study.get("datasets", {})
    if (table := tables.get(case.dataset)) is None:
        return find_dataset(built_in(), case.dataset) if now.built_in else now
    for key in ("file", "test_file"):
        if name := table.get(key):
            table = table | {
                key: getattr(now, key) if OMITTED in name else str(Path(name).absolute())
            }
    return msgspec.convert(table, Dataset)


def _plan(run: StoredRun, today: Plan, tree: Tree) -> Plan:
    study, texts = today.study, _texts(run, today, tree)
    places = match(run.header.cases, [as_stored(case) for case in today.cases], renamed=True)
    rebuilt, datasets = list(run.header.cases), {}
    for new, old in places.items():
        case, now = run.header.cases[old], today.cases[new]
        definition = _definition(case.definition, now.definition, run, texts)
        rebuilt[old] = msgspec.structs.replace(case, definition=definition)
        datasets[case.dataset] = _dataset(run, case, find_dataset(study, now.dataset))
    named = [re.sub("@.*", "", spec) for spec in run.header.study["run"]["backend"]]
    specs = _restored(named, study.run.backend, run) or [case.backend for case in run.header.cases]
    available = list(parse_backends(specs, tree).values())
    labels = dict.fromkeys(case.backend for case in run.header.cases)
    backends = {
        label: next(b for b in available if b.label == label.partition("@")[0]) for label in labels
    }
    pinned = tuple(
        msgspec.structs.replace(
            versions, requirements=case.definition.requirements, python=None, code=case.own_code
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
        if path.is_file() and checksum(str(path)) != digest and not name.startswith(OUTSIDE):
            raise CannotRebuild(f"{name} is not as it was")
    tree = replace(tree, study_folder=study.tree.study_folder)
    study = replace(study, tree=tree, datasets=datasets, limits=run.header.limits)
    return Plan(study, backends, tuple(rebuilt), {}, pinned)


@contextmanager
def kept_side(run: StoredRun, today: Plan, request: Request) -> Iterator[Side]:
    """The baseline's own cases, files and packages."""
    commit = f" ({run.header.commit})" if run.header.commit else ""
    with ExitStack() as stack:
        try:
            tree = Tree()
            if _sources(run) or any(".py" in case.backend for case in run.header.cases):
                write = partial(snapshots.restore, run, request.context.results)
                tree = stack.enter_context(private_tree(write, today.study))
            plan = _plan(run, today, tree)
        except (BenchError, OSError, EOFError, tarfile.TarError, ZstdError) as error:
            raise CannotRebuild(str(error)) from error
        yield Side(f"the baseline {run.name}{commit}", plan)

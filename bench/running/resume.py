"""Whether an interrupted run can be finished: only with the same data and settings."""

from pathlib import Path
from typing import Any

import msgspec

from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.privacy import OMITTED
from bench.core.records import Header
from bench.running.plan import Plan
from bench.store.encoding import as_stored
from bench.study.catalog import built_in
from bench.study.load import load_study
from bench.study.study import Study


def _narrowed(document: dict[str, Any], case: Case, file: str | None) -> None:
    for key, name in (("datasets", case.dataset), ("models", case.model)):
        document[key] = {
            k: v for k, v in document[key].items() if k in (name, name.rpartition(":")[0])
        }
    backends = [spec for spec in document["run"]["backend"] if case.backend in spec]
    own = {"dataset": [case.dataset], "model": [case.model], "backend": backends or [case.backend]}
    document["run"] |= own | {"files": [], "tune": case.tune}
    if file:
        name = next(iter(document["datasets"]), case.dataset)
        document["datasets"][name] = document["datasets"].get(name, {}) | {"file": file}


def stored_study(header: Header, only: Case | None = None, file: str | None = None) -> Study:
    """As far as the header has it: its paths are relative to the working folder.

    With `only` it has just that case's dataset and model, and `file` may say where its table is.
    """
    document = msgspec.to_builtins(header.study)
    if only:
        _narrowed(document, only, file)
    shipped = {Path(d.file).name: d.file for d in built_in().datasets.values() if d.file}
    for dataset in document["datasets"].values():
        if (path := dataset.get("file")) and not Path(path).exists():
            dataset["file"] = shipped.get(Path(path).name, path)
    if header.study_file and Path(header.study_file).is_file():  # only it has the text of `params`
        for name, model in load_study(header.study_file).models.items():
            if model.keywords and name in document["models"]:
                document["models"][name]["params"] = model.keywords
    files = [(d.get("file"), d.get("test_file")) for d in document["datasets"].values()]
    if OMITTED in str([document["run"], document["models"], files]):
        step = f"Repeat its command, and add --resume {header.id}."
        if only and OMITTED in str(files):
            step = "Name its table with --training-data."
        elif only:
            step = "Run again, with the model's code and its study file inside this folder."
        raise BenchError(
            f"Run {header.id} did not store some text, such as a path outside this folder. {step}"
        )
    return load_study(document)


def require_same_plan(header: Header, plan: Plan, jobs: int) -> None:
    changes = []
    if len(header.cases) != len(plan.cases):
        changes.append(f"it had {len(header.cases)} cases, and this study has {len(plan.cases)}")
    if header.seeds != tuple(plan.study.run.seeds):
        changes.append(f"it had --seed {header.seeds[0]} --repeats {len(header.seeds)}")
    if header.jobs != jobs:
        changes.append(f"it ran {header.jobs} at a time on a machine, not {jobs}")
    for old, new in zip(header.cases, map(as_stored, plan.cases), strict=False):
        before, after = msgspec.to_builtins(old), msgspec.to_builtins(new)
        before, after = before | before.pop("definition"), after | after.pop("definition")
        changes += [
            f"the data of {old.dataset}, or its preparation, has changed"
            if name == "checksum"
            else f"{name} was {value} and is now {after.get(name)}"
            for name, value in before.items()
            if name != "definition" and value != after.get(name)
        ]
    if changes:
        raise BenchError(
            f"Cannot resume {header.id}: {changes[0]}. Restore that, or start a new run."
        )

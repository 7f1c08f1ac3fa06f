"""Whether an interrupted run can be finished: only with the same data and settings."""

from pathlib import Path

import msgspec

from bench.core.errors import BenchError
from bench.core.privacy import OMITTED
from bench.core.records import Header
from bench.running.plan import Plan
from bench.store.encoding import as_stored
from bench.study.catalog import built_in
from bench.study.load import load_study
from bench.study.study import Study


def stored_study(header: Header) -> Study:
    """As far as the header has it: its paths are relative to the working folder."""
    document = msgspec.to_builtins(header.study)
    shipped = {Path(d.file).name: d.file for d in built_in().datasets.values() if d.file}
    for dataset in document["datasets"].values():
        if (file := dataset.get("file")) and not Path(file).exists():
            dataset["file"] = shipped.get(Path(file).name, file)
    if header.study_file and Path(header.study_file).is_file():  # only it has the text of `params`
        for name, model in load_study(header.study_file).models.items():
            if model.keywords and name in document["models"]:
                document["models"][name]["params"] = model.keywords
    files = [(d.get("file"), d.get("test_file")) for d in document["datasets"].values()]
    if OMITTED in str([document["run"], document["models"], files]):
        raise BenchError(
            f"Run {header.id} did not store some text, such as a path outside this folder. "
            f"Repeat its command, and add --resume {header.id}."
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

"""Whether an interrupted run can be finished: only with the same data and settings."""

from pathlib import Path

import msgspec

from bench.core.errors import BenchError
from bench.running.plan import Plan
from bench.store.records import Case, Header
from bench.study.catalog import built_in_datasets
from bench.study.load import parse_study
from bench.study.study import Study


def stored_study(header: Header) -> Study:
    """Its paths are relative to the working folder, or bare names for files outside it."""
    document = msgspec.to_builtins(header.study)
    shipped = {Path(d.file).name: d.file for d in built_in_datasets().values() if d.file}
    for dataset in document["datasets"].values():
        if (file := dataset.get("file")) in shipped and not Path(file).exists():
            dataset["file"] = shipped[file]
    return parse_study(document, f"Run {header.id}", Path.cwd())


def _difference(old: Case, new: Case) -> str:
    before, after = msgspec.to_builtins(old), msgspec.to_builtins(new)
    for fields in (before, after):
        fields |= fields.pop("network") or {}
    name = next(name for name in before if before[name] != after.get(name))
    if name == "checksum":
        return f"the data of {old.dataset}, or its preparation, has changed"
    return f"{name} was {before[name]} and is now {after.get(name)}"


def require_same_plan(header: Header, plan: Plan, jobs: int) -> None:
    if len(header.cases) != len(plan.cases):
        change = f"it had {len(header.cases)} cases, and this study has {len(plan.cases)}"
    elif header.seeds != tuple(plan.study.run.seeds):
        change = f"it had --seed {header.seeds[0]} --repeats {len(header.seeds)}"
    elif header.jobs != jobs:
        change = f"it ran {header.jobs} at a time on a machine, not {jobs}"
    else:
        pairs = zip(header.cases, plan.cases, strict=True)
        encode = msgspec.json.encode  # as stored, where a list and a tuple are one
        change = next((_difference(a, b) for a, b in pairs if encode(a) != encode(b)), "")
    if change:
        raise BenchError(f"Cannot resume {header.id}: {change}. Restore that, or start a new run.")

"""Several targets make a dataset for each, in which the others are no features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bench.study.dataset import Dataset
from bench.study.study import Study


def with_one_target(table: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A dataset's keys with the first of its targets, and all of them."""
    if not isinstance(given := table.get("target"), list | tuple):
        return dict(table), []
    targets = list(dict.fromkeys(map(str, given)))
    return {**table, "target": next(iter(targets), None)}, targets


def for_each_target(study: Study, targets: Mapping[str, Sequence[str]]) -> Study:
    """`targets` are by the name of a dataset that the study defines."""
    datasets: dict[str, Dataset] = {}
    frames: dict[str, Any] = {}
    names: dict[str, list[str]] = {}
    for name, dataset in study.datasets.items():
        parts = {name: dataset}
        if len(own := targets.get(name, ())) > 1:
            parts = {
                f"{name} ({target})": replace(
                    dataset, target=target, drop=(*dataset.drop, *(t for t in own if t != target))
                )
                for target in own
            }
        datasets |= parts
        names[name] = list(parts)
        if name in study.frames:
            frames |= dict.fromkeys(parts, study.frames[name])
    chosen = tuple(part for name in study.run.dataset for part in names.get(name, [name]))
    return replace(study, run=replace(study.run, dataset=chosen), datasets=datasets, frames=frames)

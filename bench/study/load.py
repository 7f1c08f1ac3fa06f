"""From a study file and flags to a `Study`."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from bench.core.errors import BenchError, suggest
from bench.core.tree import Tree
from bench.study import catalog
from bench.study.dataset import Dataset
from bench.study.decode import decode
from bench.study.own_models import MODEL_FLAGS, with_own_models
from bench.study.parse import parse_study, read_study
from bench.study.study import Settings, Study
from bench.study.targets import for_each_target, with_one_target

type StudySource = str | Path | Mapping[str, Any] | None

_SETTINGS = frozenset(f.name for f in fields(Settings))
_SPLIT_FLAGS = ("test_size", "validation_size")
_ADDED_FLAGS = ("drop", "categorical", "numeric", "missing")  # these add to a definition's lists
_FRAME = "data"  # the name of a dataset that is given as a DataFrame


def _adjusted(dataset: Dataset, flags: dict[str, Any]) -> Dataset:
    table = msgspec.to_builtins(dataset)
    for key, value in flags.items():
        if key in _ADDED_FLAGS:
            value = [*table[key], *(value if isinstance(value, list | tuple) else [value])]
        table[key] = str(value) if isinstance(value, Path) else value
    return decode(table, Dataset, "Options")


def _is_frame(table: Any, option: str) -> bool:
    if isinstance(table, str | os.PathLike):
        return False
    if (
        not any(kind.__module__.startswith("pandas") for kind in type(table).__mro__)
        or table.ndim != 2
    ):
        raise BenchError(
            f"{option}= takes a file's path or a pandas DataFrame, not a {type(table).__name__}. "
            "Give the columns names, as in pandas.DataFrame(values, columns=[...])."
        )
    return True


def _named(tables: Any, taken: tuple[str, ...]) -> dict[str, Any]:
    """`tables` is a file, a frame or a list of files."""
    named: dict[str, Any] = {}
    files = isinstance(tables, list | tuple) and all(isinstance(t, str | Path) for t in tables)
    for table in dict.fromkeys(tables) if files else [tables]:
        name = _FRAME if _is_frame(table, "data") else Path(str(table).removesuffix(".gz")).stem
        name = name.encode(errors="replace").decode()  # a file's name need not be UTF-8
        choices = chain([name, f"{name} (file)"], (f"{name} (file {i})" for i in count(2)))
        named[next(choice for choice in choices if choice not in (*taken, *named))] = table
    return named


def _with_data(study: Study, data: Any, others: tuple[str, ...], flags: dict[str, Any]) -> Study:
    """`data` may also be a dict of tables by name. `target` may then be such a dict too."""
    data = data if isinstance(data, Mapping) else _named(data, others)
    if not data:
        raise BenchError("data= is empty. Give it a table for each name.")
    datasets, frames, targets = dict(study.datasets), dict(study.frames), {}
    for name, table in data.items():
        own = dict(flags)
        if isinstance(own.get("target"), Mapping):
            own["target"] = own["target"].get(name)
        own, targets[str(name)] = with_one_target(own)
        if _is_frame(table, "data"):
            frames[str(name)] = table
        else:
            own["file"] = Path(table).expanduser()
        datasets[str(name)] = _adjusted(Dataset(), own)
    run = replace(study.run, dataset=(*others, *map(str, data)))
    return for_each_target(replace(study, run=run, datasets=datasets, frames=frames), targets)


def with_flags(study: Study, **flags: Any) -> Study:
    """Flags are fields of `Settings` or `Dataset`, those of a model, `data` and `test_data`."""
    known = {*_SETTINGS, *MODEL_FLAGS, *(f.name for f in fields(Dataset)), "data", "test_data"}
    for key in flags.keys() - known:
        raise BenchError(f'There is no option "{key}". {suggest(key, sorted(known))}')
    flags = {key: value for key, value in flags.items() if value is not None}
    study = with_own_models(study, flags)
    if "test_data" in flags and _is_frame(flags["test_data"], "test_data"):
        study = replace(study, test_frame=flags.pop("test_data"))
    elif "test_data" in flags:  # the flag's name for it
        flags["test_file"] = flags.pop("test_data")
    settings = {key: flags.pop(key) for key in _SETTINGS & flags.keys()}
    for key, value in settings.items():
        if isinstance(value, str):  # a list, as it is typed on the command line
            settings[key] = [part.strip() for part in value.split(",")]
    run = decode({**msgspec.to_builtins(study.run), **settings}, Settings, "Options")
    study = replace(study, run=run)

    if "data" in flags:
        others = run.dataset if "dataset" in settings else ()
        study = _with_data(study, flags.pop("data"), others, flags)
        flags = {key: flags[key] for key in _SPLIT_FLAGS if key in flags}
    if flags:
        chosen = catalog.datasets_of(study)
        flags, targets = with_one_target(flags)
        adjusted = {name: _adjusted(dataset, flags) for name, dataset in chosen.items()}
        run = replace(study.run, dataset=tuple(chosen))
        study = replace(study, run=run, datasets=study.datasets | adjusted)
        study = for_each_target(study, dict.fromkeys(chosen, targets))
    return study


def load_study(source: StudySource = None, tree: Tree | None = None, /, **flags: Any) -> Study:
    """`source` is a study file, or a dict in its shape. Flags override it."""
    if isinstance(source, Mapping):
        study = parse_study(source, "The study", Path.cwd(), catalog.built_in, tree)
    elif isinstance(source, str | os.PathLike):
        study = read_study(Path(source), catalog.built_in, tree)
    elif source is not None:
        raise BenchError(f"A study is a file or a dict, not a {type(source).__name__}. Try data=.")
    else:
        study = Study(tree=tree or Tree())
    return with_flags(study, **flags)

"""From a study file and flags to a `Study`."""

import os
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from backends.models import Baseline, Network
from bench.core.errors import BenchError, suggest
from bench.study import catalog
from bench.study.backend import adapter_file
from bench.study.dataset import Dataset
from bench.study.decode import decode
from bench.study.limits import Limit
from bench.study.study import Settings, Study

_SETTINGS = frozenset(f.name for f in fields(Settings))
_SPLIT_FLAGS = ("test_size", "validation_size")
_ADDED_FLAGS = ("drop", "categorical", "numeric", "missing")  # these add to a definition's lists


@dataclass(frozen=True)
class _File:
    """A study file, with its definitions still to be decoded."""

    run: Settings = field(default_factory=Settings)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()


def _based(table: dict[str, Any], built_in: Any, source: str, place: str) -> dict[str, Any]:
    """`base = NAME` starts a definition from a built-in one."""
    if (base := table.pop("base", None)) is None:
        return table
    known = built_in()
    if str(base) not in known:
        raise BenchError(f'{source}: {place}.base cannot be "{base}". {suggest(str(base), known)}')
    return {**msgspec.to_builtins(known[base]), **table}


def _located(text: str, folder: Path) -> str:
    return str(folder / Path(text).expanduser())


def _located_backend(spec: str, folder: Path) -> str:
    if file := adapter_file(spec):
        spec = _located(file, folder) + spec.removeprefix(file)
    name, at, python = spec.rpartition("@")
    if at and os.sep in python and not adapter_file(python):
        return f"{name}@{_located(python, folder)}"
    return spec


def parse_study(document: dict[str, Any], source: str, folder: Path) -> Study:
    """Paths in the document are relative to `folder`."""
    study = decode(document, _File, source)
    datasets: dict[str, Dataset] = {}
    for name, table in study.datasets.items():
        place = f"datasets.{name}"
        table = _based(table, catalog.built_in_datasets, source, place)
        dataset = decode(table, Dataset, source, place)
        datasets[name] = replace(
            dataset,
            file=dataset.file and _located(dataset.file, folder),
            test_file=dataset.test_file and _located(dataset.test_file, folder),
        )
    models: dict[str, Network | Baseline] = {}
    for name, table in study.models.items():
        place = f"models.{name}"
        if name in ("own", "all"):
            raise BenchError(f'{source}: "{name}" is reserved, so give [{place}] another name.')
        table = _based(table, catalog.built_in_models, source, place)
        models[name] = (
            decode(table, Baseline, source, place)
            if table.keys() & {"estimator", "params"}
            else decode(table, Network, source, place)
        )
    backends = tuple(_located_backend(spec, folder) for spec in study.run.backend)
    return Study(
        run=replace(study.run, backend=backends),
        datasets=datasets,
        models=models,
        limits=study.limits,
    )


def read_study(path: Path) -> Study:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise BenchError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BenchError(f"{path} is not UTF-8 text, as a TOML study file must be.") from error
    except tomllib.TOMLDecodeError as error:
        hint = "" if path.suffix == ".toml" else f" For a table, use --data {path}."
        raise BenchError(f"{path} is not valid TOML: {error}.{hint}") from error
    return parse_study(document, str(path), path.absolute().parent)


def _adjusted(dataset: Dataset, flags: dict[str, Any]) -> Dataset:
    table = msgspec.to_builtins(dataset)
    for key, value in flags.items():
        if key in _ADDED_FLAGS:
            value = [*table[key], *(value if isinstance(value, list | tuple) else [value])]
        table[key] = str(value) if isinstance(value, Path) else value
    return decode(table, Dataset, "Options")


def with_flags(study: Study, **flags: Any) -> Study:
    """Flags are fields of `Settings` or `Dataset`, and `data`: a file, or a frame's name."""
    if "test_data" in flags:  # the flag's name for it
        flags["test_file"] = flags.pop("test_data")
    known = {*_SETTINGS, *(f.name for f in fields(Dataset)), "data", "frame"}
    for key in flags.keys() - known:
        raise BenchError(f'There is no option "{key}". {suggest(key, sorted(known))}')
    flags = {key: value for key, value in flags.items() if value is not None}
    settings = {key: flags.pop(key) for key in _SETTINGS & flags.keys()}
    for key, value in settings.items():
        if isinstance(value, str):  # a list, as it is typed on the command line
            settings[key] = [part.strip() for part in value.split(",")]
    run = decode({**msgspec.to_builtins(study.run), **settings}, Settings, "Options")
    study = replace(study, run=run)

    file, frame = flags.pop("data", None), flags.pop("frame", None)
    datasets = dict(study.datasets)
    if file is not None or frame is not None:
        name = frame or Path(str(file).removesuffix(".gz")).stem
        others = run.dataset if "dataset" in settings else ()
        name = f"{name} (file)" if name in others else name
        table = {**flags, "file": None if frame else str(Path(file).expanduser())}
        datasets[name] = decode(msgspec.to_builtins(table, enc_hook=str), Dataset, "Options")
        study = replace(study, run=replace(run, dataset=(*others, name)), datasets=datasets)
        flags = {key: flags[key] for key in _SPLIT_FLAGS if key in flags}
    if flags:
        chosen = catalog.datasets_of(study)
        datasets |= {name: _adjusted(dataset, flags) for name, dataset in chosen.items()}
        study = replace(study, run=replace(study.run, dataset=tuple(chosen)), datasets=datasets)
    return study


def load_study(path: Path | None = None, **flags: Any) -> Study:
    """Flags override the file."""
    return with_flags(read_study(Path(path)) if path else Study(), **flags)

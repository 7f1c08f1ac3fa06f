"""From a study file to a `Study`."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from backends.models import KINDS, Model
from bench.core.errors import BenchError, suggest
from bench.core.limits import Limit
from bench.core.tree import Tree
from bench.study.backend import split_spec
from bench.study.dataset import Dataset
from bench.study.decode import decode
from bench.study.interpreters import find_python, home_of
from bench.study.requirements import expanded
from bench.study.search import check_space
from bench.study.study import Settings, Study, model_table
from bench.study.targets import for_each_target, with_one_target

CODE_KEYS = tuple(kind for kind in KINDS if kind != "network")
OBJECT = "<object>:"  # starts the code of a function or estimator that the Python API was given

_CODE = re.compile(r"(.+\.py|[\w.]+|<object>):[\w.#]+|\w+(\.\w+)+(?<!\.py)")


@dataclass(frozen=True)
class _File:
    """A study file, with its definitions still to be decoded."""

    run: Settings = field(default_factory=Settings)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()


def _based(table: dict[str, Any], known: Mapping[str, Any], place: str) -> dict[str, Any]:
    """`base = NAME` starts a definition from a built-in one."""
    if (base := str(table.pop("base", ""))) and base not in known:
        raise BenchError(f'{place}.base cannot be "{base}". {suggest(base, known)}')
    as_table = model_table if isinstance(known.get(base), Model) else msgspec.to_builtins
    return {**as_table(known[base]), **table} if base else table


def _located(text: str, folder: Path) -> str:
    return os.path.normpath(folder / Path(text).expanduser())


def _located_backend(spec: str, folder: Path) -> str:
    file, name, rest = split_spec(spec)
    if rest.startswith("@") and os.sep in rest:
        rest = f"@{_located(rest[1:], folder)}"
    return f"{_located(file, folder)}{name and ':'}{name}{rest}" if file else name + rest


def _code(given: object, place: str, folder: Path, words: tuple[str, ...] = ()) -> str:
    if not _CODE.fullmatch(code := str(given).strip()):
        forms = ", ".join([*words, "FILE.py:NAME"])
        raise BenchError(f'{place} cannot be "{code}". Write {forms} or package.module:NAME.')
    file, _, name = code.rpartition(":")
    return f"{_located(file, folder)}:{name}" if file.endswith(".py") else code


def parse_model(table: dict[str, Any], source: str, place: str, folder: Path, tree: Tree) -> Model:
    if len(keys := [key for key in CODE_KEYS if key in table]) > 1:
        raise BenchError(f"{source}: {place} has both `{keys[0]}` and `{keys[1]}`. Keep one.")
    if not keys and "hidden" not in table:
        raise BenchError(f"{source}: {place} needs one of the keys hidden, {', '.join(CODE_KEYS)}.")
    if not keys:
        return decode(table, KINDS["network"], source, place)
    table, kind = {key.replace("-", "_"): value for key, value in table.items()}, KINDS[keys[0]]
    table["code"] = _code(table.pop(keys[0]), f"{source}: {keys[0]}", folder)
    for key, words in kind.takes_code.items():
        if (given := table.get(key)) is not None and given not in words:
            table[key] = _code(given, f"{source}: {place}.{key}", folder, words)
    if isinstance(python := table.get("python"), str | Path):
        is_path = os.sep in str(python) or (folder / python).is_dir()
        found = find_python(_located(str(python), folder) if is_path else str(python))
        table["python"] = str(home_of(found))
    for key in table.keys() & {"requirements", "gpu_requirements"}:
        entries = decode(table[key], tuple[str, ...], source, f"{place}.{key}")
        table[key] = list(expanded(entries, folder, tree))
    return decode(table, kind, source, place)


def parse_study(
    document: Mapping[str, Any],
    source: str,
    folder: Path,
    built_in: Callable[[], Study] = Study,
    tree: Tree | None = None,
) -> Study:
    """Paths in the document are relative to `folder`."""
    study, tree = (
        decode(dict(document), _File, source),
        replace(tree or Tree(), study_folder=folder),
    )
    datasets: dict[str, Dataset] = {}
    targets: dict[str, list[str]] = {}
    for name, table in study.datasets.items():
        table = _based(table, built_in().datasets, f"{source}: datasets.{name}")
        table, targets[name] = with_one_target(table)
        dataset = decode(table, Dataset, source, f"datasets.{name}")
        datasets[name] = replace(
            dataset,
            file=dataset.file and _located(dataset.file, folder),
            test_file=dataset.test_file and _located(dataset.test_file, folder),
        )
    models: dict[str, Model] = {}
    for name, table in study.models.items():
        place = f"models.{name}"
        if name in ("own", "all"):
            raise BenchError(f'{source}: "{name}" is reserved, so give [{place}] another name.')
        table = _based(table, built_in().models, f"{source}: {place}")
        models[name] = parse_model(table, source, place, folder, tree)
        check_space(models[name], f"{source}: {place}")
    run = replace(
        study.run,
        backend=tuple(_located_backend(spec, folder) for spec in study.run.backend),
        files=tuple(_located(name, folder) for name in study.run.files),
    )
    parsed = Study(run=run, datasets=datasets, models=models, limits=study.limits, tree=tree)
    return for_each_target(parsed, targets)


def read_study(
    path: Path, built_in: Callable[[], Study] = Study, tree: Tree | None = None
) -> Study:
    try:
        document = tomllib.loads((tree or Tree()).find(path).read_text("utf-8-sig"))
    except OSError as error:
        raise BenchError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BenchError(f"{path} is not UTF-8 text, as a TOML study file must be.") from error
    except tomllib.TOMLDecodeError as error:
        hint = "" if path.suffix == ".toml" else f" For a table, use --data {path}."
        raise BenchError(f"{path} is not valid TOML: {error}.{hint}") from error
    if all(part in ({}, []) for part in document.values()):
        raise BenchError(f"The study file {path} is empty. Leave it out to run the default study.")
    study = parse_study(document, str(path), path.absolute().parent, built_in, tree)
    return replace(study, file=path.absolute())

"""Models given by a flag, or as Python objects, instead of by a table in a study file."""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.study.catalog import built_in
from bench.study.parse import CODE_KEYS, OBJECT, parse_model
from bench.study.study import Study, model_table

_SHARED = ("input", "requirements", "python")
MODEL_FLAGS = (*CODE_KEYS, *_SHARED)


def _each(given: Any) -> Iterator[tuple[str | None, Any]]:
    """The things in a flag's value, each with its name if it was given one."""
    if isinstance(given, Mapping):
        yield from ((str(name), thing) for name, thing in given.items())
    elif isinstance(given, list | tuple):
        yield from ((None, thing) for thing in given)
    elif isinstance(given, str):
        yield from ((None, part.strip()) for part in given.split(","))
    elif given is not None:
        yield None, given


def _kind_of(thing: Any) -> str:
    if any(kind.__module__.startswith("torch.nn") for kind in getattr(thing, "__mro__", ())):
        return "torch"
    if hasattr(thing, "fit") and hasattr(thing, "get_params"):
        return "estimator"
    parameters = inspect.signature(thing).parameters.values() if inspect.isroutine(thing) else None
    needed = parameters is not None and sum(p.default is p.empty for p in parameters)
    if parameters is None or needed == 1:
        raise BenchError(
            f"model= takes a name, an estimator or a function fit(X, y), not {thing!r:.60}. Pass a "
            "function that builds a network as keras= or torch=, and any other callable as train=."
        )
    return "train" if needed else "estimator"


def with_own_models(study: Study, flags: dict[str, Any]) -> Study:
    """Takes its own flags out of `flags`, and leaves only names in its `model`."""
    shared = {key: flags.pop(key) for key in _SHARED if key in flags}
    chosen = list(_each(flags.pop("model", None)))
    names = [thing for _, thing in chosen if isinstance(thing, str)]
    given = [(_kind_of(thing), n, thing) for n, thing in chosen if not isinstance(thing, str)]
    given += [(key, n, thing) for key in CODE_KEYS for n, thing in _each(flags.pop(key, None))]

    tables: dict[str, dict[str, Any]] = {}
    objects = dict(study.objects)
    for key, name, thing in given:
        code = str(thing) if isinstance(thing, str | Path) else None
        name = (
            name or re.split("[:.]", code or getattr(thing, "__name__", type(thing).__name__))[-1]
        )
        taken = {"own", "all", *built_in().models, *study.models, *tables}
        name = next(n for n in (name, *(f"{name}#{i}" for i in range(2, 999))) if n not in taken)
        if code is None:
            code = OBJECT + re.sub(r"[^\w#]", "_", name)
            from bench.study.pickling import pickled

            objects[code] = pickled(thing)
        tables[name] = {key: code}
    if names or tables:
        flags["model"] = [*tables, *names]
    if shared and not tables:  # then they adjust the study's own
        tables = {name: model_table(model) for name, model in study.models.items() if model.code}
    if "input" in shared and not any(t.keys() & {"train", "estimator"} for t in tables.values()):
        raise BenchError("--input is for a model given by --train or --estimator.")
    if shared and not tables:
        raise BenchError(f"--{min(shared)} is for a model given by --{', --'.join(CODE_KEYS)}.")

    models = dict(study.models)
    for name, table in tables.items():
        applies = shared.keys() - ({"input"} if table.keys() & {"keras", "torch"} else set())
        table |= {key: shared[key] for key in applies}
        models[name] = parse_model(table, "Options", name, Path.cwd(), study.tree)
    return replace(study, models=models, objects=objects)

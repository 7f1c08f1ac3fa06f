"""The cases of a study, before any data is read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import msgspec

from backends.models import Estimator, Model, Network
from bench.core.case import AXES, WORKER_AXES, Case
from bench.core.errors import BenchError
from bench.study.backend import Backend, built_in_backends, parse_backends
from bench.study.catalog import SIMPLE_MODELS, datasets_of, models_of
from bench.study.dataset import Dataset
from bench.study.decode import decode
from bench.study.devices import kind_of, resolve_device
from bench.study.search import space_of
from bench.study.study import Settings, Study

DEFAULT_BACKENDS = ("keras", "torch", "mxnet", "sklearn")
_TO_CONVERGENCE = {"epochs": 2000, "early_stopping": 100}
_MOST_CASES, _MOST_TRIALS = 20_000, 1_000_000


def backends_of(study: Study) -> dict[str, Backend]:
    """Those named, else the default ones and every one that trains a kind of the study's own."""
    if study.run.backend:
        return parse_backends(study.run.backend, study.tree)
    kinds = {model.trained_by for model in study.models.values() if not model.takes_weights}
    others = parse_backends(built_in_backends() if kinds else ())
    wanted = (name for name, backend in others.items() if kinds & {*backend.abilities.trains})
    return parse_backends([*DEFAULT_BACKENDS, *wanted])


def _changed(model: Model, changes: Mapping[str, Any], source: str, place: str = "") -> Model:
    return decode(msgspec.to_builtins(model) | changes, type(model), source, place)


def _swept(model: Model, run: Settings) -> Iterator[tuple[Model, int | None]]:
    if not model.has_loops:
        yield model, None
        return
    depth = len(model.hidden) if isinstance(model, Network) else 0
    widths: tuple[int | None, ...] = run.width if run.width and depth else (None,)
    for width, batch_size in product(widths, run.batch_size or [model.batch_size]):
        changes = {"batch_size": batch_size, "epochs": run.epochs or model.epochs}
        yield (
            _changed(model, changes | ({"hidden": [width] * depth} if width else {}), "Options"),
            width,
        )


def _own_settings(study: Study, dataset: Dataset) -> dict[str, Any]:
    """A built-in network's epochs suit its tutorial, so on a user's table it stops by itself."""
    overrides = dataset.own.overrides
    as_defined = dataset.built_in or dataset.own.model in study.models or "epochs" in overrides
    patience = study.run.early_stopping
    stops = (
        dataset.validation_size
        and (overrides.get("early_stopping") if patience is None else patience) != 0
    )
    return _TO_CONVERGENCE | overrides if stops and not as_defined else overrides


def _searched(model: Model, run: Settings) -> dict[str, Any]:
    """Nothing without `--tune`, and never what a flag has set."""
    flags = {"batch_size": run.batch_size, "hidden": run.width, "epochs": run.epochs}
    fixed = {name for name, given in flags.items() if given and model.has_loops}
    return {k: v for k, v in space_of(model).items() if run.tune and k not in fixed}


def _variants(study: Study, name: str, dataset: Dataset) -> Iterator[Case]:
    """What is trained on one dataset, with the worker's axes left open."""
    models = models_of(study, dataset)
    for rows, (label, model) in product(study.run.rows or [None], models.items()):
        if label == dataset.own.model and model.has_loops:
            model = _changed(
                model, _own_settings(study, dataset), f"Dataset {name}", "own.overrides"
            )
        may_stop = model.has_loops or (isinstance(model, Estimator) and label not in SIMPLE_MODELS)
        if may_stop and study.run.early_stopping is not None:
            model = _changed(model, {"early_stopping": study.run.early_stopping}, "Options")
        scaling = dataset.scaling_for(label, network=model.has_loops)
        space = _searched(model, study.run)
        known = {"scaling": scaling, "rows": rows, "tune": study.run.tune if space else None}
        for swept, width in _swept(replace(model, search=space), study.run):  # type: ignore[type-var]
            yield Case(dataset=name, model=label, definition=swept, width=width, **known)  # type: ignore[arg-type]


def _placed(variant: Case, backend: Backend, run: Settings) -> Iterator[Case]:
    can, model = backend.abilities, variant.definition
    # A backend that came in for the user's own model does not get the described networks too.
    invited = run.backend or backend.label in DEFAULT_BACKENDS or not model.takes_weights
    if model.trained_by not in can.trains or not invited:
        return
    # Compiling takes longer than most trainings do.
    loops = run.loop or (("tuned",) if model.takes_weights or variant.tune else ("stock", "tuned"))
    able = {*can.devices, *["gpu"] * bool(model.gpu_requirements)}
    devices = [d if kind_of(d) in able else "cpu" for d in map(resolve_device, run.device)]
    values: dict[str, Any] = {name: getattr(run, name) for name in WORKER_AXES}
    values |= {
        "backend": [backend.label],
        "loop": [loop for loop in loops if loop in can.loops],
        "device": dict.fromkeys(devices),
    }
    if not model.has_loops:
        values = {name: chosen for name, chosen in values.items() if not AXES[name].of_loops}
    for placement in product(*values.values()):
        placed = dict(zip(values, placement, strict=True))
        if placed["device"] != "cpu" and model.gpu_requirements:
            needs = {"requirements": model.gpu_requirements}
            placed["definition"] = _changed(model, needs, "Options")
        yield msgspec.structs.replace(variant, **placed)


def cases_of(study: Study, backends: Mapping[str, Backend]) -> list[Case]:
    """Cases that differ only in the worker's axes are adjacent."""
    every = (
        case
        for name, dataset in datasets_of(study).items()
        for variant in _variants(study, name, dataset)
        for backend in backends.values()
        for case in _placed(variant, backend, study.run)
    )
    cases = list(islice(every, _MOST_CASES + 1))
    if not cases:
        offers = "; ".join(f"{label} {b.abilities.in_words}" for label, b in backends.items())
        raise BenchError(f"No chosen backend can train a chosen model in that loop: {offers}.")
    if study.run.tune and not any(case.tune for case in cases):
        raise BenchError("--tune has nothing to try: give a model a `search` in a study file.")
    if len(cases) > _MOST_CASES or len(cases) * len(study.run.seeds) > _MOST_TRIALS:
        raise BenchError(
            f"A study may have at most {_MOST_CASES:,} cases and {_MOST_TRIALS:,} trials. "
            "Sweep over fewer values, or lower --repeats."
        )
    return cases

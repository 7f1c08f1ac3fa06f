"""The cases of a study, before any data is read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import msgspec

from backends.models import Baseline, Network
from bench.core.errors import BenchError
from bench.core.scaling import Scaling
from bench.store.records import Case
from bench.study.backend import DEFAULT_BACKENDS, Backend, parse_backends
from bench.study.catalog import datasets_of, models_of
from bench.study.dataset import Dataset
from bench.study.decode import decode
from bench.study.devices import kind_of, resolve_device
from bench.study.study import Settings, Study


def backends_of(study: Study) -> dict[str, Backend]:
    return parse_backends(study.run.backend or DEFAULT_BACKENDS)


def _swept(network: Network, run: Settings) -> Iterator[tuple[Network, int | None]]:
    widths: tuple[int | None, ...] = run.width if run.width and network.hidden else (None,)
    for width, batch_size in product(widths, run.batch_size or [network.batch_size]):
        hidden = (width,) * len(network.hidden) if width else network.hidden
        epochs = run.epochs or network.epochs
        yield replace(network, hidden=hidden, batch_size=batch_size, epochs=epochs), width


def _variants(study: Study, name: str, dataset: Dataset) -> Iterator[Case]:
    """What is trained on one dataset, with backend, loop, device and threads left open."""
    blank = Case(dataset=name, model="", backend="", loop="", device="", threads=0)
    for rows, (label, model) in product(
        study.run.rows or [None], models_of(study, dataset).items()
    ):
        own = label == dataset.own.model
        scaling = dataset.own.scaling if own else Scaling()
        case = msgspec.structs.replace(blank, model=label, rows=rows, scaling=scaling)
        if isinstance(model, Baseline):
            yield msgspec.structs.replace(case, baseline=model)
            continue
        if own:
            table = msgspec.to_builtins(model) | dataset.own.overrides
            model = decode(table, Network, f"Dataset {name}", "own.overrides")
        for network, width in _swept(model, study.run):
            yield msgspec.structs.replace(case, network=network, width=width)


def _placed(variant: Case, backend: Backend, run: Settings) -> Iterator[Case]:
    can = backend.abilities
    if (can.trains == "networks") != (variant.network is not None):
        return
    loops = [loop for loop in run.loop if loop in can.loops] if variant.network else ["stock"]
    devices = [d if kind_of(d) in can.devices else "cpu" for d in map(resolve_device, run.device)]
    for device, threads, loop in product(dict.fromkeys(devices), run.threads, loops):
        yield msgspec.structs.replace(
            variant, backend=backend.label, loop=loop, device=device, threads=threads
        )


def cases_of(study: Study, backends: Mapping[str, Backend]) -> list[Case]:
    """Cases that differ only in backend, loop, device or threads are adjacent."""
    cases = [
        case
        for name, dataset in datasets_of(study).items()
        for variant in _variants(study, name, dataset)
        for backend in backends.values()
        for case in _placed(variant, backend, study.run)
    ]
    if not cases:
        offers = "; ".join(
            f"{label} trains {b.abilities.trains} ({', '.join(b.abilities.loops)})"
            for label, b in backends.items()
        )
        raise BenchError(f"No chosen backend can train a chosen model in that loop: {offers}.")
    return cases

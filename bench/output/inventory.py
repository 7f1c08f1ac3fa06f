"""What there is to choose from: datasets, models, backends and stored runs."""

import textwrap
from collections.abc import Sequence

from backends.models import Model, Network
from bench.core.privacy import without_places
from bench.core.records import Header
from bench.output.document import Document, Section
from bench.study.backend import built_in_backends, parse_backend
from bench.study.catalog import built_in
from bench.study.study import Study

_RUNS_SHOWN = 20


def _model(model: Model) -> str:
    if not isinstance(model, Network):
        return f"{model.kind}: {without_places(model.code or '')}"
    dropout = f", dropout {model.dropout:g}" if model.dropout else ""
    return (
        f"{'-'.join(map(str, model.hidden)) or 'no hidden'} {model.activation}{dropout}, "
        f"{model.loss}, {model.optimizer}, {model.epochs} epochs, batch {model.batch_size}"
    )


def _backend(name: str) -> str:
    backend = parse_backend(name)
    return "; ".join(filter(None, [backend.abilities.in_words, ", ".join(backend.requirements)]))


def _run(header: Header) -> str:
    datasets = ", ".join(dict.fromkeys(case.dataset for case in header.cases))
    name = f'"{header.name}": ' if header.name else ""
    return f"{name}{len(header.cases)} cases × {len(header.seeds)} seeds on {datasets}"


def inventory(study: Study, runs: Sequence[Header]) -> Document:
    datasets = built_in().datasets | study.datasets
    groups = {
        "dataset": {
            name: f"{dataset.description.rstrip('.')} [{dataset.own.model}]".strip()
            for name, dataset in datasets.items()
        },
        "model": {name: _model(m) for name, m in (built_in().models | study.models).items()},
        "backend": {name: _backend(name) for name in built_in_backends()},
        "run": {header.id: _run(header) for header in reversed(runs)},
    }
    notes = {"dataset": ["In brackets, its own network. NAME:ROWS sets the number of rows."]}
    if not runs:
        notes["run"] = ["None yet."]
    elif len(runs) > _RUNS_SHOWN:
        notes["run"] = [f"The newest {_RUNS_SHOWN} of {len(runs)}; --format csv lists them all."]
    sections = []
    for kind, items in groups.items():
        shown = list(items.items())[: _RUNS_SHOWN if kind == "run" else None]
        width = max(40, 96 - max(map(len, items), default=0))
        sections.append(
            Section(
                title=f"{kind.title()}s",
                headers=("name", "description") if shown else (),
                rows=tuple(
                    (name if i == 0 else "", line)
                    for name, text in shown
                    for i, line in enumerate(textwrap.wrap(text, width))
                ),
                notes=tuple(notes.get(kind, ())),
            )
        )
    rows = [
        {"kind": kind, "name": name, "description": text}
        for kind, items in groups.items()
        for name, text in items.items()
    ]
    return Document(sections=tuple(sections), data={"rows": rows})

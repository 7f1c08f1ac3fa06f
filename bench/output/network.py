"""The layers of the networks that a run trained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from backends.models import Network
from bench.analysis.summary import Result
from bench.core.labels import counted, describe, grouped
from bench.output.document import Document, Section
from bench.store.run import StoredRun

_INITS = {"glorot": "Glorot uniform", "he": "He"}


@dataclass(frozen=True, kw_only=True)
class Layer:
    dataset: str
    model: str
    width: int | None
    layer: str
    inputs: int
    outputs: int
    activation: str
    dropout: float
    parameters: int


@dataclass(frozen=True, kw_only=True)
class Architecture:
    dataset: str
    name: str
    layers: tuple[Layer, ...]
    training: str  # in words


def architectures(run: StoredRun, results: Iterable[Result]) -> tuple[Architecture, ...]:
    """Each distinct network of each dataset whose number of features is known."""
    found: dict[tuple[str, str], Architecture] = {}
    for result in results:
        case, profile = result.case, run.profiles.get(result.case.checksum)
        n_features = result.row.n_features or (profile and profile.n_features)
        if not (isinstance(network := case.definition, Network) and n_features):
            continue
        name = describe(case, ("model", "width"))
        layers = tuple(
            Layer(
                dataset=case.dataset,
                model=case.model,
                width=case.width,
                layer=f"dense {i + 1}" if (hidden := i < len(network.hidden)) else "output",
                inputs=inputs,
                outputs=outputs,
                activation=network.activation if hidden else "linear",
                dropout=network.dropout if hidden else 0.0,
                parameters=(inputs + 1) * outputs,
            )
            for i, (inputs, outputs) in enumerate(network.layers(n_features))
        )
        batches = {
            other.batch_size
            for other in run.header.cases
            if other.batch_size and (other.dataset, other.model) == (case.dataset, case.model)
        }
        found[case.dataset, name] = Architecture(
            dataset=case.dataset, name=name, layers=layers, training=_training(network, batches)
        )
    return tuple(found.values())


def _training(network: Network, batches: set[int]) -> str:
    optimizer = [f"{'Adam' if network.optimizer == 'adam' else 'SGD'} at {network.learning_rate:g}"]
    if network.optimizer == "sgd" and network.momentum:
        optimizer.append(f"momentum {network.momentum:g}")
    if network.weight_decay:
        optimizer.append(f"weight decay {network.weight_decay:g}")
    stops = f" It stops {counted(network.early_stopping, 'epoch')} after its best validation loss."
    init = _INITS.get(network.init, f"uniform ±{network.init_scale:g}")
    return (
        f"{network.loss.capitalize()} error; {', '.join(optimizer)}; {init} initial weights; "
        f"{counted(network.epochs, 'epoch')} in batches of {', '.join(map(str, sorted(batches)))}."
    ) + (stops if network.early_stopping else "")


def layer_table(architecture: Architecture) -> Section:
    total = sum(layer.parameters for layer in architecture.layers)
    return Section(
        title=f"{architecture.dataset}, {architecture.name}: {counted(total, 'parameter')}",
        headers=("layer", "activation", "dropout", "inputs", "outputs", "parameters"),
        rows=tuple(
            (
                *(layer.layer, layer.activation, f"{layer.dropout:g}"),
                *(f"{n:,}" for n in (layer.inputs, layer.outputs, layer.parameters)),
            )
            for layer in architecture.layers
        ),
        numeric=frozenset({"dropout", "inputs", "outputs", "parameters"}),
        notes=(architecture.training,),
        values=tuple(
            (None, None, layer.dropout, layer.inputs, layer.outputs, layer.parameters)
            for layer in architecture.layers
        ),
    )


def own_networks(results: Iterable[Result]) -> list[Result]:
    """One result for each network of the user's on each dataset."""
    own = (result for result in results if result.ok and result.case.is_own_network)
    return [same[0] for same in grouped(own, lambda r: (r.row.dataset, r.row.model)).values()]


def own_table(result: Result) -> Section:
    row, code = result.row, result.case.definition.code or ""
    layers = next((trial.layers for trial in result.timed if trial.layers), ())
    epochs = counted(row.epochs or 0, "epoch")
    if row.epochs_trained != row.epochs:
        epochs = f"{row.epochs_trained:,.0f} of at most {epochs}, on average,"
    return Section(
        title=f"{row.dataset}, {row.model}: {counted(row.parameters or 0, 'parameter')}",
        headers=("layer", "kind", "parameters"),
        rows=tuple((name, kind, f"{size:,}") for name, kind, size in layers),
        numeric=frozenset({"parameters"}),
        notes=(f"Built by {code}, and trained for {epochs} in batches of {row.batch_size:,}.",),
        values=tuple((None, None, size) for _, _, size in layers),
    )


def networks(run: StoredRun, results: Sequence[Result]) -> Document:
    found = architectures(run, results)
    return Document(
        sections=(*map(own_table, own_networks(results)), *map(layer_table, found))
        or (Section(notes=("This run has no network.",)),),
        data={"run": run.header.id, "layers": [layer for a in found for layer in a.layers]},
        records="layers",
    )

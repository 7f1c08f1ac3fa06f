"""The kinds of model. Each says what it can do, so that callers need not ask which kind it is."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, get_args

# Adam's decay rates. Keras and MXNet round them to float32, so every backend gets those values.
BETA_1 = 0.8999999761581421
BETA_2 = 0.9990000128746033

LARGEST = {"epochs": 1_000_000, "batch_size": 10**9, "width": 65_536, "layers": 1_000}
_MOST_WEIGHTS = 250_000_000  # between hidden layers; with Adam they take 4 GB

Input = Literal["arrays", "features", "frame"]
Loss = Literal["squared", "half-squared", "absolute", "huber"]
Optimizer = Literal["adam", "sgd", "adamw"]


@dataclass(frozen=True)
class Pickled:
    """An object that the Python API was given."""

    data: bytes
    python: str | None = None  # if it holds bytecode, the only version that can run that


class Model:
    """What every kind declares. The defaults are those of a model that trains itself."""

    kind: str  # its key in a study file
    trained_by: ClassVar[str]  # its word in an adapter's `trains`
    has_loops: ClassVar[bool] = False  # our loops train it, in float32, and validate each epoch
    takes_weights: ClassVar[bool] = False  # it starts from weights that every backend is given
    one_pass: ClassVar[bool] = False  # its throughput counts each row once
    # The further fields that may name code, each with the words that it takes instead.
    takes_code: ClassVar[dict[str, tuple[str, ...]]] = {}

    # A kind that lets the user set one of these has it as a field.
    code: str | None = None
    python: str | None = None
    requirements: tuple[str, ...] = ()
    gpu_requirements: tuple[str, ...] = ()
    input: Input = "arrays"
    epochs: int | None = None
    batch_size: int | None = None
    early_stopping: int | None = None
    neural: bool = False
    search: dict[str, Any]  # by setting: a list of choices, or a table with `low` and `high`

    def __post_init__(self) -> None:
        if not 0 <= (self.early_stopping or 0) <= LARGEST["epochs"]:
            raise ValueError(f"early_stopping must be from 0 to {LARGEST['epochs']:,}")

    @property
    def keywords(self) -> dict[str, Any]:
        """Its `params`, if it is of a kind that has them."""
        return dict(getattr(self, "params", {}))

    @property
    def codes(self) -> dict[str, str]:
        """Each field that names code, with its value."""
        words = {"code": (), **self.takes_code}
        return {k: v for k in words if (v := getattr(self, k)) and v not in words[k]}


@dataclass(frozen=True, kw_only=True)
class LoopModel(Model):
    """The settings of our loops."""

    has_loops = True
    neural = True

    loss: str = "squared"
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    epsilon: float = 1e-7  # not for SGD
    momentum: float = 0.0  # SGD only
    weight_decay: float = 0.0  # times each weight and bias, added to its gradient, except in AdamW
    epochs: int = 50
    batch_size: int = 32
    early_stopping: int = 0  # the patience in epochs; 0 is off
    search: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("epochs", "batch_size", "learning_rate", "epsilon"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be above 0")
        for name in ("momentum", "weight_decay"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1")
        for name in ("epochs", "batch_size"):
            if getattr(self, name) > LARGEST[name]:
                raise ValueError(f"{name} must be at most {LARGEST[name]:,}")

    @property
    def loss_scale(self) -> float:
        return 0.5 if self.loss == "half-squared" else 1.0


@dataclass(frozen=True, kw_only=True)
class Network(LoopModel):
    """Dense layers, each followed by the activation and dropout, then one linear output."""

    trained_by = "networks"
    takes_weights = True

    kind: Literal["network"] = "network"
    hidden: tuple[int, ...]
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    dropout: float = 0.0
    init: Literal["glorot", "he", "uniform"] = "glorot"
    init_scale: float = 0.1  # the bound of `uniform`
    loss: Literal["squared", "half-squared", "absolute"] = "squared"
    optimizer: Literal["adam", "sgd"] = "adam"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.init_scale < math.inf:
            raise ValueError("init_scale must be above 0")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be at least 0 and below 1")
        if not all(1 <= units <= LARGEST["width"] for units in self.hidden):
            raise ValueError(f"every hidden layer needs from 1 to {LARGEST['width']:,} units")
        if len(self.hidden) > LARGEST["layers"] or self.parameters(0) > _MOST_WEIGHTS:
            raise ValueError(
                f"a network may have at most {LARGEST['layers']:,} hidden layers and "
                f"{_MOST_WEIGHTS:,} weights between them"
            )

    def layers(self, n_features: int) -> list[tuple[int, int]]:
        """Each layer's inputs and outputs, the output layer included."""
        sizes = [n_features, *self.hidden, 1]
        return [(sizes[i], sizes[i + 1]) for i in range(len(sizes) - 1)]

    def parameters(self, n_features: int) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.layers(n_features))


@dataclass(frozen=True, kw_only=True)
class KerasModel(LoopModel):
    """The user's `build`, which returns a `keras.Model`."""

    trained_by = "keras"
    takes_code: ClassVar[dict[str, tuple[str, ...]]] = {"callbacks": ()}

    kind: Literal["keras"] = "keras"
    code: str = field()
    python: str | None = None
    requirements: tuple[str, ...] = ()
    loss: Loss = "squared"
    optimizer: Optimizer = "adam"
    callbacks: str | None = None
    params: dict[str, Any] = field(default_factory=dict)  # for `build`


@dataclass(frozen=True, kw_only=True)
class TorchModel(LoopModel):
    """The user's `build` or class, which gives a `torch.nn.Module`."""

    trained_by = "torch"
    takes_code: ClassVar[dict[str, tuple[str, ...]]] = {
        "loss": get_args(Loss),
        "optimizer": get_args(Optimizer),
    }

    kind: Literal["torch"] = "torch"
    code: str = field()
    python: str | None = None
    requirements: tuple[str, ...] = ()
    params: dict[str, Any] = field(default_factory=dict)  # for `build`
    clip_grad_norm: float | None = None
    scheduler_interval: Literal["epoch", "step"] = "epoch"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clip_grad_norm is not None and not 0 < self.clip_grad_norm < math.inf:
            raise ValueError("clip_grad_norm must be above 0")


@dataclass(frozen=True, kw_only=True)
class Estimator(Model):
    """A scikit-learn estimator: a class, an instance, or a function that returns one."""

    trained_by = "baselines"
    one_pass = True

    kind: Literal["estimator"] = "estimator"
    code: str = field()
    python: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()
    gpu_requirements: tuple[str, ...] = ()  # in place of those; with none, it stays on the CPU
    input: Input = "arrays"
    early_stopping: int | None = None  # the patience in rounds; None leaves it to `params`
    neural: bool = False  # it counts as a network, and not as a baseline
    search: dict[str, Any] = field(default_factory=dict)

    @property
    def estimator(self) -> str:
        """Adapters know the code by its key in a study file."""
        return self.code


@dataclass(frozen=True, kw_only=True)
class TrainFunction(Model):
    """The user's `fit(X, y)`, which returns a callable or an object with `predict`."""

    trained_by = "functions"

    kind: Literal["train"] = "train"
    code: str = field()
    python: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()
    input: Input = "arrays"
    neural: bool = False
    search: dict[str, Any] = field(default_factory=dict)


KINDS: dict[str, type[Model]] = {
    kind.kind: kind for kind in (Network, KerasModel, TorchModel, Estimator, TrainFunction)
}

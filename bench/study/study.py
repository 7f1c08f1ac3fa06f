"""The cases and settings to run, in the shape of a study file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from backends.models import LARGEST, Model, Pickled
from bench.core.limits import Limit
from bench.core.tree import Tree
from bench.study.dataset import Dataset

_LARGEST = LARGEST | {
    "repeats": 10_000,
    "folds": 1_000,
    "tune": 100_000,
    "threads": 10**6,
    "rows": 10**12,
}


def _flag(help: str, default: Any = (), item: type = str) -> Any:
    return field(default=default, metadata={"help": help, "item": item})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The `[run]` table. Each field is also a flag; an empty list means the default."""

    dataset: tuple[str, ...] = _flag("default: bike,spend,horsepower; see `list`")
    model: tuple[str, ...] = _flag("default: own,tanh-dropout,linear,mean; `all` for every one")
    backend: tuple[str, ...] = _flag("NAME, NAME==VERSION, NAME@PYTHON or FILE.py:CLASS")
    loop: tuple[Literal["stock", "tuned", "compiled"], ...] = _flag(
        "stock, tuned or compiled; default: tuned and a sample of stock, "
        "or stock and tuned for --keras and --torch"
    )
    device: tuple[str, ...] = _flag("cpu (default), gpu, cuda:N or auto", ("cpu",))
    precision: tuple[Literal["float32", "tf32", "bf16"], ...] = _flag(
        "float32 (default), tf32 or bf16", ("float32",)
    )
    threads: tuple[int, ...] = _flag("default: 1", (1,), int)
    batch_size: tuple[int, ...] = _flag("replaces each network's", item=int)
    width: tuple[int, ...] = _flag("replaces the width of every hidden layer", item=int)
    rows: tuple[int, ...] = _flag("rows to draw from each dataset, or generate", item=int)
    files: tuple[str, ...] = _flag("ignored files and folders that your code needs in a gate")
    epochs: int | None = _flag("replaces each network's", None, int)
    early_stopping: int | None = _flag("patience in epochs or rounds; 0 is off", None, int)
    folds: int | None = _flag("cross-validate: test each row once, in this many trials", None, int)
    repeats: int | None = _flag(
        "seeds per case; default: 5, or with --folds 1 round of them", None, int
    )
    tune: int | None = _flag("try this many settings of each model, on validation rows", None, int)
    seed: int = _flag("the first seed; default: 0", 0, int)
    timeout: float | None = _flag("end a trial that takes more seconds", None, float)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, tuple):  # a name given twice is still one case
                object.__setattr__(self, name, tuple(dict.fromkeys(value)))
            if name in ("device", "precision", "threads") and not value:
                raise ValueError(f"{name} needs a value")
            for number in value if isinstance(value, tuple) else [value]:
                if name in _LARGEST and number is not None and not 1 <= number <= _LARGEST[name]:
                    bound = "1 or more" if number < 1 else f"at most {_LARGEST[name]:,}"
                    raise ValueError(f"{name.replace('_', '-')} must be {bound}")
        if self.folds == 1:
            raise ValueError("folds must be 2 or more")
        most = 2**31 // (self.folds or 1) - _LARGEST["repeats"]
        if not 0 <= self.seed <= most:
            raise ValueError(f"seed must be from 0 to {most}")
        if not 0 <= (self.early_stopping or 0) <= _LARGEST["epochs"]:
            raise ValueError(f"early-stopping must be from 0 to {_LARGEST['epochs']:,}")
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise ValueError("timeout must be a positive number of seconds")

    @property
    def seeds(self) -> range:
        """With K folds, seed s is fold s % K of round s // K."""
        folds, repeats = self.folds or 1, self.repeats or (1 if self.folds else 5)
        return range(self.seed * folds, (self.seed + repeats) * folds)


def model_table(model: Model) -> dict[str, Any]:
    """A model as a study file has it, where the key of its code says what kind it is."""
    table: dict[str, Any] = msgspec.to_builtins(model)
    del table["kind"]
    return {model.kind if key == "code" else key: value for key, value in table.items()}


@dataclass(frozen=True, kw_only=True)
class Study:
    """Settings, with the datasets and models that the study defines beside the built-in ones."""

    run: Settings = field(default_factory=Settings)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()

    # Not part of a study file.
    file: Path | None = None
    tree: Tree = field(default_factory=Tree)
    objects: dict[str, Pickled] = field(default_factory=dict)  # by the code that names them
    frames: dict[str, Any] = field(default_factory=dict)  # in place of datasets' files, by name
    test_frame: Any = None

    def document(self) -> dict[str, Any]:
        parts = {"run": self.run, "datasets": self.datasets, "limits": self.limits}
        models = {name: model_table(model) for name, model in self.models.items()}
        return {**msgspec.to_builtins(parts), "models": models}

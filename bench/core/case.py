"""A case, and the axes along which cases differ."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any

from msgspec import Struct

from backends.models import Model
from bench.core.scaling import Scaling

type Value = str | int


@dataclass(frozen=True)
class Axis:
    wording: str = "{}"  # a value as a sentence has it
    noun: str = ""  # where that is not its name
    selects: bool = False  # a limit, or `history`, can pick cases by it
    swept: bool = False  # throughput is drawn along it
    per_worker: bool = False  # a worker is started for one value, which it finds in BENCH_NAME
    changes_errors: bool = True
    of_loops: bool = False  # it does not apply to a model that trains itself
    usual: Value | None = None  # goes without saying in a title


def _axis(*args: Any, **keywords: Any) -> Any:
    return field(metadata={"axis": Axis(*args, **keywords)})


_PLACEMENT = {"per_worker": True, "changes_errors": False}  # where and how a model is trained


@dataclass(frozen=True, kw_only=True)
class Coordinates:
    """The table of axes. Each is an attribute of `Case`, and a field of every row of output."""

    dataset: str = _axis(selects=True)
    model: str = _axis(selects=True)
    backend: str = _axis(selects=True, **_PLACEMENT)
    loop: str = _axis("{} loop", selects=True, of_loops=True, **_PLACEMENT)
    device: str = _axis(selects=True, **_PLACEMENT)
    precision: str = _axis(per_worker=True, of_loops=True, usual="float32")
    threads: int = _axis("{} threads", swept=True, **_PLACEMENT)
    batch_size: int | None = _axis("batch {}", "batch size", swept=True)
    epochs: int | None = _axis("{} epochs")
    width: int | None = _axis("width {}", swept=True)
    rows: int | None = _axis("{} rows", swept=True)


AXES: dict[str, Axis] = {f.name: f.metadata["axis"] for f in fields(Coordinates)}
SELECTORS = tuple(name for name, axis in AXES.items() if axis.selects)
WORKER_AXES = tuple(name for name, axis in AXES.items() if axis.per_worker)
SWEPT = {name: axis.noun or name for name, axis in AXES.items() if axis.swept}


class Case(Struct, frozen=True, kw_only=True):
    """One thing to measure, with every setting resolved."""

    dataset: str
    model: str
    backend: str = ""  # as named, less any folder: "torch", "jax==0.5.0", "mine.py:Mine"
    loop: str = "stock"  # which, for a model that trains itself, means its own
    device: str = "cpu"  # or "cuda:N"
    precision: str = "float32"
    threads: int = 1
    definition: Model
    scaling: Scaling = Scaling()
    rows: int | None = None  # set by a sweep over rows
    width: int | None = None  # set by a sweep over widths
    tune: int | None = None  # how many settings each trial tries
    checksum: str = ""  # of the data and of every setting that decides the split and the arrays

    @property
    def batch_size(self) -> int | None:
        return self.definition.batch_size

    @property
    def epochs(self) -> int | None:
        return self.definition.epochs

    @property
    def coordinates(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in AXES}

    @property
    def own_code(self) -> str | None:
        """Code that may import anything, and so shares its process with no other."""
        code = self.definition.code
        return None if code is None or code.startswith("sklearn.") else code

    @property
    def is_own_network(self) -> bool:
        return self.definition.has_loops and not self.definition.takes_weights

    @property
    def worker(self) -> Hashable:
        """Equal for the cases that share a process."""
        placement = (getattr(self, name) for name in WORKER_AXES)
        return *placement, self.definition.requirements, self.definition.python, self.own_code

    def picked_by(self, selector: str) -> set[str]:
        """The words that pick this case: "jax" picks "jax==0.5.0", and "gpu" any GPU."""
        value: str = getattr(self, selector)
        if selector == "backend":
            return {value, value.partition("==")[0].partition("@")[0]}
        return {value, "gpu", "cuda"} if selector == "device" and value != "cpu" else {value}

"""The cases and settings to run, in the shape of a study file."""

from dataclasses import dataclass, field
from typing import Literal

from backends.models import Baseline, Network
from bench.study.dataset import Dataset
from bench.study.limits import Limit


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The `[run]` table. Each field is also a flag; an empty list means the default."""

    dataset: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    loop: tuple[Literal["stock", "tuned", "compiled"], ...] = ("tuned",)
    device: tuple[str, ...] = ("cpu",)
    threads: tuple[int, ...] = (1,)
    batch_size: tuple[int, ...] = ()
    width: tuple[int, ...] = ()
    rows: tuple[int, ...] = ()
    epochs: int | None = None
    repeats: int = 5
    seed: int = 0
    timeout: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, tuple):  # a name given twice is still one case
                object.__setattr__(self, name, tuple(dict.fromkeys(value)))
        for name in ("loop", "device", "threads"):
            if not getattr(self, name):
                raise ValueError(f"{name} needs a value")
        for name in ("threads", "batch_size", "width", "rows", "epochs", "repeats"):
            value = getattr(self, name)
            if value is not None and min(value or [1] if isinstance(value, tuple) else [value]) < 1:
                raise ValueError(f"{name.replace('_', '-')} must be 1 or more")
        if not 0 <= self.seed <= 2**31 - self.repeats:
            raise ValueError(f"seed must be from 0 to {2**31 - self.repeats}")
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise ValueError("timeout must be a positive number of seconds")

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.repeats)


@dataclass(frozen=True, kw_only=True)
class Study:
    """Settings, with the datasets and models that the study defines beside the built-in ones."""

    run: Settings = Settings()
    datasets: dict[str, Dataset] = field(default_factory=dict)
    models: dict[str, Network | Baseline] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()

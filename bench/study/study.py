"""The cases and settings to run, in the shape of a study file."""

from dataclasses import dataclass, field

from backends.models import Baseline, Network
from bench.study.dataset import Dataset
from bench.study.limits import Limit


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The `[run]` table. Each field is also a flag; an empty list means the default."""

    dataset: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    loop: tuple[str, ...] = ("tuned",)
    device: tuple[str, ...] = ("cpu",)
    threads: tuple[int, ...] = (1,)
    batch_size: tuple[int, ...] = ()
    width: tuple[int, ...] = ()
    rows: tuple[int, ...] = ()
    epochs: int | None = None
    repeats: int = 5
    seed: int = 0
    timeout: float | None = None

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

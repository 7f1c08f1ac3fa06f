"""The lines of a run file. They keep raw values; statistics are derived on reading."""

from typing import Any, Literal

from msgspec import Struct

from backends.models import Baseline, Network
from bench.core.scaling import Scaling
from bench.study.limits import Limit

FORMAT = 1

Status = Literal["ok", "diverged", "failed", "timeout", "unavailable"]


class Machine(Struct, frozen=True, kw_only=True):
    """Hardware, never a host name: hosted CI runners of one kind share a history."""

    name: str  # equal names mean alike machines; `--machine` overrides it
    cpu: str
    cores: int
    gpu: str | None = None
    system: str = ""


class Case(Struct, frozen=True, kw_only=True):
    """One thing to measure, with every setting resolved."""

    dataset: str
    model: str
    backend: str  # as the user named it, less any folder: "torch", "jax==0.5.0", "mine.py:Mine"
    loop: str  # a baseline's is "stock": its library's own `fit`
    device: str  # "cpu" or "cuda:N"
    threads: int
    network: Network | None = None  # exactly one of these two is set
    baseline: Baseline | None = None
    scaling: Scaling = Scaling()
    rows: int | None = None  # set by a sweep over rows
    width: int | None = None  # set by a sweep over widths
    checksum: str = ""  # of the data and of every setting that decides the split and the arrays


class Header(Struct, frozen=True, kw_only=True, tag="header"):
    """The first line."""

    format: int
    id: str
    name: str | None = None
    created: str  # ISO 8601, UTC
    product: str  # this package's version
    commit: str | None = None  # of the working folder's git repository
    command: str  # reproduces the run
    study: dict[str, Any]  # in the shape of a study file
    limits: tuple[Limit, ...] = ()
    machine: Machine
    jobs: int = 1  # trials that ran side by side on one machine
    seeds: tuple[int, ...]
    cases: tuple[Case, ...]  # other records name a case by its place here


class Versions(Struct, frozen=True, kw_only=True, tag="versions"):
    """What a backend's worker found in its environment."""

    backend: str
    device: str
    machine: Machine
    requirements: tuple[str, ...] = ()  # those of the baseline that it was started for
    version: str  # the framework's
    packages: dict[str, str]  # always "python" and "numpy"; "adapter" is its source's checksum


class Trial(Struct, frozen=True, kw_only=True, tag="trial", omit_defaults=True):
    """One training of a case with one seed. Measurements are present when `status` is "ok"."""

    case: int
    seed: int
    status: Status
    reason: str | None = None
    machine: str  # a `Machine.name`
    n_train: int = 0  # rows fitted, which for a baseline include the validation rows
    n_validation: int = 0
    n_test: int = 0
    n_features: int = 0
    setup_s: float | None = None  # only on a trial that had to build the regressor
    train_s: float | None = None
    train_cpu_s: float | None = None
    calibration_s: float | None = None
    calibration_cpu_s: float | None = None
    predict_s: float | None = None  # all test rows in one call
    predict_latency_s: float | None = None  # one row
    evaluation_s: float | None = None  # all validating and predicting
    peak_rss_mb: float | None = None
    peak_gpu_mb: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None  # None too where the test rows' target is constant
    losses: tuple[float, ...] = ()  # per epoch, in the scaled target's units
    validation_losses: tuple[float, ...] = ()


class Predictions(Struct, frozen=True, kw_only=True, tag="predictions"):
    """At most 1,000 test rows of one trial of a case, in the target's own units."""

    case: int
    seed: int
    true: tuple[float, ...]
    predicted: tuple[float, ...]

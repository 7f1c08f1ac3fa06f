"""The one interface through which anything is trained, and how a trial is made of its answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace as with_fields

from backends.messages import Failure, Loaded, Pause, Ready, Train, Trained
from backends.models import Pickled
from bench.core.case import Case
from bench.core.records import Machine, Predictions, Versions
from bench.core.tree import Tree
from bench.core.trial import Trial
from bench.preparing.split import Split
from bench.running.progress import Progress
from bench.stats.errors import errors_of
from bench.study.backend import Backend

type OnPause = Callable[[Pause], None]

_KEPT_PREDICTIONS = 1000
_REASON_LENGTH = 600


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """What workers are started from, and where."""

    backends: Mapping[str, Backend]
    machine: Machine
    tree: Tree = field(default_factory=Tree)
    objects: Mapping[str, Pickled] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # that a private copy gets, though it would leave them out
    pinned: tuple[Versions, ...] = ()  # environments to build again as they were
    timeout_s: float | None = None
    cores: tuple[int, ...] = ()  # empty for any
    job: int = 0  # picks among the GPUs


@dataclass(frozen=True)
class Started:
    """How a worker's start went."""

    reply: Ready | Failure
    python: Path | None = None
    own_environment: str = ""  # why that is not the user's Python


class Executor(Protocol):
    """Trains one thing at a time. A failure is an answer, never an exception."""

    deployment: Deployment

    def start(self, cases: Iterable[Case]) -> None:
        """Start, in the background, the workers that these cases need."""

    def started(self, case: Case) -> Started:
        """Waits until no worker is still starting."""

    def train(self, case: Case, request: Train, on_pause: OnPause) -> Trained | Failure: ...

    def kill(self) -> None:
        """End the workers at once. Another thread may be waiting in `train`."""

    def close(self) -> None: ...


type OpenExecutor = Callable[[Deployment, Progress], Executor]


@dataclass(frozen=True)
class Job:
    """A trial that is yet to be made."""

    index: int
    case: Case
    seed: int
    split: Split
    stock: Case | None = None  # the same in the stock loop, where that is to be sampled


@dataclass(frozen=True)
class Measurement:
    """All that one trial gave."""

    trial: Trial
    versions: Versions | None = None  # unless the worker never started
    loaded: Loaded | None = None
    predictions: Predictions | None = None
    predicted: Any = None  # for every test row, in the target's units
    profile: Mapping[str, float] = field(default_factory=dict)


def one_line(reason: str) -> str:
    reason = " ".join(reason.split())
    if len(reason) <= _REASON_LENGTH:
        return reason
    return (
        reason[:_REASON_LENGTH].rpartition(" ")[0] + " …"
    )  # half an address could not be scrubbed


def _rounded(values: Iterable[float], digits: int) -> tuple[float, ...]:
    return tuple(float(f"{value:.{digits}g}") for value in values)


def versions_of(executor: Executor, case: Case, loaded: Loaded | None = None) -> Versions | None:
    started, deployment = executor.started(case), executor.deployment
    if not isinstance(started.reply, Ready):
        return None
    backend, loaded = deployment.backends[case.backend], loaded or started.reply.loaded
    packages = loaded.packages
    return Versions(
        backend=case.backend,
        device=case.device,
        machine=deployment.machine,
        requirements=case.definition.requirements,
        python=case.definition.python,
        code=case.own_code,
        version=backend.version_in(packages)
        or packages["python" if backend.built_in else "adapter"],
        packages=packages,
        sources={deployment.tree.name_of(file): digest for file, digest in loaded.files.items()},
        own_environment=started.own_environment,
        overridden=started.reply.overridden,
    )


def measure(
    executor: Executor, job: Job, on_pause: OnPause = lambda pause: None, **options: Any
) -> Measurement:
    """Train, and score the predictions. `options` are further fields of `Train`."""
    case, split = job.case, job.split
    rows: dict[str, Any] = {name: getattr(split, name) for name in ("x_fit", "y_fit", "x_test")}
    if case.definition.has_loops:
        rows = {name: np.ascontiguousarray(array, np.float32) for name, array in rows.items()}
    rows |= {"n_train": split.n_train, "columns": split.columns}
    request = Train(case=job.index, model=case.definition, seed=job.seed, **rows)
    reply = executor.train(case, replace(request, **options), on_pause)
    trial = Trial(
        case=job.index, seed=job.seed, status="ok", machine=executor.deployment.machine.name
    )
    if isinstance(reply, Failure):
        failed = with_fields(trial, status=reply.status, reason=one_line(reply.reason))
        return Measurement(failed, versions_of(executor, case))
    trial = with_fields(
        trial,
        n_train=reply.n_train,
        n_validation=reply.n_validation,
        n_test=len(split.y_test),
        n_features=reply.n_features,
        metrics=reply.metrics,
        epoch_s=_rounded(reply.epoch_s, 5),
        losses=_rounded(reply.losses, 5),
        validation_losses=_rounded(reply.validation_losses, 5),
        validation_errors=_rounded(reply.validation_errors, 5),
        calls=reply.calls,
        tuned_params=reply.chosen or None,
        layers=tuple((name, kind, size) for name, kind, size in reply.layers),
    )
    versions = versions_of(executor, case, reply.loaded)
    found = Measurement(trial, versions, reply.loaded, profile=reply.profile)
    return found if reply.predicted is None else _scored(found, split, reply.predicted)


def _scored(found: Measurement, split: Split, scaled: Any) -> Measurement:
    trial = found.trial
    with np.errstate(over="ignore", invalid="ignore"):
        predicted = split.restore(scaled)
        errors = errors_of(split.y_test, predicted)
    if not np.isfinite(errors["rmse"]):
        reason = "predictions overflow when unscaled"
        return replace(
            found, trial=with_fields(trial, status="diverged", reason=reason, metrics={})
        )
    kept = slice(None, None, -(-len(predicted) // _KEPT_PREDICTIONS))
    return replace(
        found,
        trial=with_fields(trial, metrics=trial.metrics | errors),
        predictions=Predictions(
            case=trial.case,
            seed=trial.seed,
            true=_rounded(split.y_test[kept], 9),
            predicted=_rounded(predicted[kept], 9),
        ),
        predicted=predicted,
    )

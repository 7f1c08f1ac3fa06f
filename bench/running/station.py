"""A set of workers of which one at a time is measured."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import TracebackType
from typing import Self

import msgspec
import numpy as np

from backends.models import Baseline, Network
from backends.wire import Arrays, Message
from bench.analysis.metrics import errors_of
from bench.data.split import Split
from bench.running.progress import SILENT, Progress
from bench.running.seat import Seat
from bench.running.worker import Launch
from bench.store.privacy import scrubbed
from bench.store.records import Case, Machine, Predictions, Trial, Versions
from bench.study.backend import Backend
from bench.study.devices import find_gpu

_KEPT_PREDICTIONS = 1000
_REASON_LENGTH = 400
START_UP_NETWORK = Network(hidden=(4,), dropout=0.5, epochs=1, batch_size=8)

_Key = tuple[str, str, str, int, tuple[str, ...]]


def _key(case: Case) -> _Key:
    requirements = case.baseline.requirements if case.baseline else ()
    return case.backend, case.loop, case.device, case.threads, requirements


def _arrays(case: Case, split: Split) -> Arrays:
    names = ("x_train", "y_train", "x_validation", "y_validation", "x_test")
    if case.network:
        return {name: np.ascontiguousarray(getattr(split, name), np.float32) for name in names}
    return {  # a baseline has no use for validation rows, so it fits on those too
        "x_train": np.concatenate([split.x_train, split.x_validation]),
        "y_train": np.concatenate([split.y_train, split.y_validation]),
        "y_validation": np.empty(0),
        "x_test": split.x_test,
    }


def _rounded(values: Iterable[float], digits: int) -> tuple[float, ...]:
    return tuple(float(f"{value:.{digits}g}") for value in values)


def reason_of(reply: Message) -> str:
    """One line, fit to be stored."""
    reason = scrubbed(" ".join(reply["reason"].split()))
    return reason if len(reason) <= _REASON_LENGTH else f"{reason[: _REASON_LENGTH - 1]}…"


class Station:
    """One worker per backend, loop, device and thread count. `job` picks among the GPUs."""

    def __init__(
        self,
        backends: Mapping[str, Backend],
        machine: Machine,
        progress: Progress = SILENT,
        *,
        timeout_s: float | None = None,
        cores: tuple[int, ...] = (),
        job: int = 0,
    ) -> None:
        self._backends, self._machine, self._progress = backends, machine, progress
        self._timeout_s, self._cores, self._job = timeout_s, cores, job
        self._seats: dict[_Key, Seat] = {}
        self._killed = False
        self.predictions: Predictions | None = None  # of the last trial, if it was ok

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()

    def kill(self) -> None:
        """End the workers at once. Another thread may be measuring."""
        self._killed = True
        for seat in list(self._seats.values()):
            seat.kill()

    def close(self) -> None:
        self.kill()
        for seat in self._seats.values():
            seat.close()

    def launch(self, cases: Iterable[Case]) -> None:
        """Start, side by side, the workers that these cases need and that are not running."""
        wanted: dict[_Key, dict[str, Network | Baseline]] = {}
        for case in cases:
            if _key(case) not in self._seats:
                model = case.baseline or START_UP_NETWORK
                wanted.setdefault(_key(case), {})[repr(model)] = model
        for key, models in wanted.items():
            backend, loop, device, threads, requirements = key
            launch = Launch(
                backend=self._backends[backend].needing(requirements),
                loop=loop,
                threads=threads,
                cores=self._cores,
                start_up=list(models.values()),
            )
            if device != "cpu":
                launch = replace(launch, gpu=find_gpu(device, self._job).uuid)
            self._seats[key] = Seat(launch, self._progress, self._timeout_s)
        if self._killed:
            self.kill()

    def wait(self) -> None:
        for seat in self._seats.values():
            seat.wait()

    def seat(self, case: Case) -> Seat:
        """The case's seat, once no worker is still starting."""
        self.launch([case])
        self.wait()
        return self._seats[_key(case)]

    @property
    def versions(self) -> list[Versions]:
        found = {}
        for (backend, _, device, _, requirements), seat in self._seats.items():
            if packages := seat.greeting.get("packages"):
                found[backend, device, requirements] = Versions(
                    backend=backend,
                    device=device,
                    machine=self._machine,
                    requirements=requirements,
                    version=packages.get(seat.launch.backend.package, packages["adapter"]),
                    packages=packages,
                )
        return list(found.values())

    def ask(
        self,
        case: Case,
        request: Message,
        arrays: Arrays,
        on_epoch: Callable[[int], None] = lambda epoch: None,
    ) -> tuple[Message, Arrays]:
        """Have the case's worker train on these arrays, as they are."""
        seat = self.seat(case)
        if not (worker := seat.wait()):
            return seat.greeting, {}
        request = {**request, "model": msgspec.to_builtins(request["model"])}
        return worker.ask(request, arrays, timeout_s=self._timeout_s, on_epoch=on_epoch)

    def measure(
        self,
        index: int,
        case: Case,
        seed: int,
        split: Split,
        on_epoch: Callable[[int], None] = lambda epoch: None,
    ) -> Trial:
        arrays, self.predictions = _arrays(case, split), None
        model = case.network or case.baseline
        request = {"case": index, "seed": seed, "shuffle": True, "model": model}
        reply, returned = self.ask(case, request, arrays, on_epoch)
        known: Message = {
            "case": index,
            "seed": seed,
            "machine": self._machine.name,
            "n_train": len(arrays["y_train"]),
            "n_validation": len(arrays["y_validation"]),
            "n_test": len(split.y_test),
            "n_features": split.x_train.shape[1],
        }
        if reply["status"] != "ok":
            return Trial(**known, status=reply["status"], reason=reason_of(reply))
        with np.errstate(over="ignore", invalid="ignore"):
            predicted = split.restore(returned["predicted"])
            errors = errors_of(split.y_test, predicted)
        if not np.isfinite(errors.rmse):
            return Trial(**known, status="diverged", reason="predictions overflow when unscaled")
        kept = slice(None, None, -(-len(predicted) // _KEPT_PREDICTIONS))
        self.predictions = Predictions(
            case=index,
            seed=seed,
            true=_rounded(split.y_test[kept], 9),
            predicted=_rounded(predicted[kept], 9),
        )
        losses: Message = {n: _rounded(reply[n], 5) for n in ("losses", "validation_losses")}
        return Trial(**known, **reply | losses, rmse=errors.rmse, mae=errors.mae, r2=errors.r2)

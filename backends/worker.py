"""A long-lived process that loads one adapter and measures the trials it is sent."""

import gc
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import queue
import shutil
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import IO, Any

import numpy as np

from backends import wire
from backends.models import Baseline, Network
from backends.process import confined
from backends.protocol import Regressor, Task
from backends.trial import Adapter, Diverged, Start, measure, set_up
from backends.wire import Arrays, Message

_REPORT_EVERY_S = 0.5


def _model(fields: dict[str, Any]) -> Network | Baseline:
    if "estimator" in fields:
        return Baseline(**fields)
    return Network(**{**fields, "hidden": tuple(fields["hidden"])})


def _failure(error: BaseException) -> Message:
    if isinstance(error, Diverged):
        return {"status": "diverged", "reason": str(error)}
    traceback.print_exception(error)
    return {"status": "failed", "reason": f"{type(error).__name__}: {error}"}


def _load(path: Path, name: str) -> Adapter:
    if path.parent != Path(__file__).parent / "adapters":
        sys.path.append(str(path.parent))  # a user's adapter may import its neighbours
    spec = importlib.util.spec_from_file_location("_adapter", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    adapter: Adapter = getattr(module, name)
    return adapter


def _packages(names: list[str]) -> dict[str, str]:
    found = {"python": platform.python_version(), "numpy": np.__version__}
    for name in names:
        for distribution in importlib.metadata.distributions(name=name):
            found.setdefault(name, distribution.version)
    return found


class Worker:
    def __init__(self, config: Message, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._config = config
        self._replies = replies
        self._inbox: queue.SimpleQueue[tuple[Message, Arrays]] = queue.SimpleQueue()
        self._cores = config["threads"] if config["device"] == "cpu" else None
        self._case: object = None
        self._regressor: Regressor | None = None
        self._reported = 0.0
        threading.Thread(target=self._listen, args=[requests], daemon=True).start()

    def _listen(self, requests: IO[bytes]) -> None:
        """The pipe closes however the coordinator ends, and this process ends with it."""
        try:
            while True:
                self._inbox.put(wire.receive(requests))
        finally:
            shutil.rmtree(self._config["scratch"], ignore_errors=True)
            os.killpg(0, signal.SIGKILL)

    def _task(self, model: Network | Baseline, x: Any, shuffle: bool = True) -> Task[Any]:
        return Task(
            model=model,
            n_rows=x.shape[0],
            n_features=x.shape[1],
            loop=self._config["loop"],
            device=self._config["device"],
            shuffle=shuffle,
        )

    def _start_up(self) -> Message:
        """Import, and train on a few rows, so that no case is charged for one-off work."""
        path = Path(self._config["path"])
        gc.disable()  # a framework's import makes many objects and little garbage
        self._adapter = _load(path, self._config["class"])
        for model in map(_model, self._config["start_up"]):
            x = np.random.RandomState(0).rand(16, 3)
            x = x.astype(np.float32) if isinstance(model, Network) else x
            task = self._task(model, x)
            try:
                with confined(self._cores):  # JAX sizes its thread pool by the cores it has now
                    regressor, _ = set_up(
                        self._adapter, task, Start.seeded(task, 0), x, x[:, 0].copy()
                    )
                    regressor.predict(x)
            except Exception:
                if task.device == "gpu":
                    raise
                # On the CPU this may be one model's fault, which its own trials will report.
        gc.freeze()  # so that the collection before each trial skips the framework's objects
        gc.enable()
        return {
            "status": "ok",
            "packages": _packages(self._config["packages"])
            | {"adapter": hashlib.sha256(path.read_bytes()).hexdigest()[:8]},
            "epsilon_before_correction": getattr(self._adapter, "epsilon_before_correction", False),
        }

    def _report(self, epoch: int) -> None:
        if time.monotonic() - self._reported > _REPORT_EVERY_S:
            wire.send(self._replies, {"epoch": epoch})
            self._inbox.get()  # the coordinator draws its progress while the clock is stopped
            self._reported = time.monotonic()

    def _trial(self, request: Message, arrays: Arrays) -> tuple[Message, Arrays]:
        data = dict(arrays)
        task = self._task(_model(request["model"]), data["x_train"], request["shuffle"])
        start = Start.seeded(task, request["seed"])
        if "orders" in data:  # verification dictates the start
            weights = [array for name, array in data.items() if name.startswith("weight")]
            start = Start(weights, data["orders"], request["seed"])
        setup_s = None
        if self._regressor is None or self._case != (request["case"], task):
            self._regressor = None
            gc.collect()
            self._regressor, setup_s = set_up(
                self._adapter, task, start, data["x_train"], data["y_train"]
            )
            self._case = (request["case"], task)
        self._reported = time.monotonic()
        figures, predicted = measure(self._regressor, task, start, data, self._report)
        return {"status": "ok", "setup_s": setup_s, **figures}, {"predicted": predicted}

    def serve(self) -> None:
        try:
            wire.send(self._replies, self._start_up())
        except Exception as error:
            wire.send(self._replies, _failure(error))
        while True:
            request, arrays = self._inbox.get()
            try:
                with confined(self._cores):
                    reply, arrays = self._trial(request, arrays)
            except Exception as error:
                reply, arrays, self._regressor = _failure(error), {}, None
            wire.send(self._replies, reply, arrays)


def main() -> None:
    config = json.loads(sys.argv[-1])
    # The channel moves to private descriptors, out of reach of whatever a framework prints.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        Worker(config, requests, replies).serve()
    except BrokenPipeError:
        threading.Event().wait()  # the coordinator is gone, and the listening thread cleans up
    except SystemExit as stop:  # an adapter's; a normal exit would wait on the listening thread
        os._exit(stop.code if isinstance(stop.code, int) else 1)

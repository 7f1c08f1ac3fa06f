"""A long-lived process that loads one adapter and measures the trials it is sent."""

import contextlib
import gc
import os
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from backends import code, provenance, wire
from backends.messages import Failure, Loaded, Pause, Ready, StartUp, Train, Trained
from backends.models import Model, Network
from backends.process import confined
from backends.protocol import Adapter, Unsupported
from backends.redaction import without_params
from backends.setting import Setting, setting_of
from backends.trial import Diverged, SetUp, measure, set_up

_REPORT_EVERY_S = 0.5
_FIRST_NETWORK = Network(hidden=(4,), dropout=0.5, epochs=1, batch_size=8)


def _failure(error: BaseException, models: Sequence[Model]) -> Failure:
    if isinstance(error, Diverged | Unsupported):
        return Failure("diverged" if isinstance(error, Diverged) else "unavailable", str(error))
    traceback.print_exception(error)
    reason = code.explain(error, partial(without_params, models=models))
    return Failure("failed", reason, bad_request=isinstance(error, code.CannotLoad))


class Worker:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], setup: StartUp) -> None:
        self._requests, self._replies, self._setup = requests, replies, setup
        self._kept: tuple[object, SetUp] | None = None  # with the case and task that it is of
        self._reported = 0.0
        self._loaded: tuple[int, Loaded] | None = None

    def _cores_for(self, models: Sequence[Model]) -> int | None:
        """Our loops compute on as many threads as they are told to. Confining them would stall a
        framework's helpers, such as the input pipeline of `fit`."""
        is_free = self._setup.device == "gpu" or any(model.has_loops for model in models)
        return None if is_free else self._setup.threads

    def _open_search_path(self) -> None:
        # A cache would litter the user's folders, and misses an edit made within the second.
        sys.dont_write_bytecode = True
        code.installed[:] = map(Path, self._setup.installed)
        sys.path[:0] = folders = [*self._setup.installed, *self._setup.search_path]
        # A Python that the training starts is to find the same code.
        inherited = os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
        os.environ.update(PYTHONPATH=inherited, PYTHONDONTWRITEBYTECODE="1")

    def _load_adapter(self) -> Adapter:
        path = Path(self._setup.adapter_file)
        if provenance.is_users(str(path)):
            self._open_search_path()
            sys.path.append(str(path.parent))  # it may import its neighbours
        try:
            module = code.import_file(path, "_adapter")
        except ModuleNotFoundError as error:
            if any(model.python for model in self._setup.models):
                raise Unsupported(f"the model's Python has no {error.name}") from error
            raise
        adapter: Adapter = getattr(module, self._setup.adapter_class)
        return adapter

    def _load_models(self) -> None:
        setup = self._setup
        self._open_search_path()
        namesakes = {Path(folder, "backends").resolve() for folder in setup.search_path}
        if any(map(Path.is_dir, namesakes - {Path(__file__).resolve().parent})):
            for name in [name for name in sys.modules if name.partition(".")[0] == "backends"]:
                del sys.modules[name]  # the user's package has the name, and ours is all loaded
        code.receive(setup.objects)
        for model in setup.models:
            with contextlib.suppress(Exception):  # that model's own trials will report it
                for source in model.codes.values():
                    code.load(source)

    def _train_first_network(self) -> None:
        x = np.random.RandomState(0).rand(16, 3).astype(np.float32)
        rows: dict[str, Any] = {"x_fit": x, "y_fit": x[:, 0].copy(), "n_train": 16, "x_test": x}
        setting = self._setting(Train(case="", model=_FIRST_NETWORK, seed=0, **rows))
        try:
            set_up(setting, self._adapter).regressor.predict(x)
        except Exception:
            if self._setup.device == "gpu":
                raise
            # On the CPU this may be one model's fault, which its own trials will report.

    def _start_up(self) -> Ready | Failure:
        """Built-in networks share a worker, so none is charged for its one-off work."""
        given = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        gc.disable()  # a framework's import makes many objects and little garbage
        self._adapter = adapter = self._load_adapter()
        if self._setup.device == "gpu" and getattr(adapter, "is_cpu_build", lambda: False)():
            return Failure("failed", "it is a build for CPUs only", cpu_build=True)
        overridden = {k: now for k, v in given.items() if v not in (now := os.environ.get(k, v))}
        on_gpu = self._setup.device == "gpu"  # where it also shows whether this build works
        if any(m.takes_weights or (m.has_loops and on_gpu) for m in self._setup.models):
            self._train_first_network()
        with confined(self._cores_for(self._setup.models)):
            self._load_models()
        gc.freeze()  # so that the collection before each trial skips the framework's objects
        gc.enable()
        return Ready(
            loaded=self._what_is_loaded(),
            overridden=overridden,
            epsilon_before_correction=getattr(adapter, "epsilon_before_correction", False),
        )

    def _what_is_loaded(self) -> Loaded:
        if not self._loaded or self._loaded[0] != len(sys.modules):
            packages = provenance.packages(self._setup.packages)
            packages["adapter"] = provenance.checksum_as_loaded(self._setup.adapter_file)
            files, entries = provenance.users_files(), tuple(code.entry_files.values())
            loaded = Loaded(packages=packages, files=files, entry_files=entries)
            self._loaded = len(sys.modules), loaded
        return self._loaded[1]

    def _report(self, request: Train, pause: Pause) -> None:
        due = not request.shares_core and time.monotonic() - self._reported > _REPORT_EVERY_S
        if due or pause.stage != "training":
            wire.send(self._replies, pause)
            wire.receive(self._requests)
            self._reported = time.monotonic()

    def _setting(self, request: Train) -> Setting:
        return setting_of(request, self._setup.loop, self._setup.device, self._setup.threads)

    def _train(self, request: Train) -> Trained:
        setting = self._setting(request)
        key = request.case, setting.task, request.searching
        if not self._kept or self._kept[0] != key:
            self._kept = None
            gc.collect()
            self._kept = key, set_up(setting, self._adapter)
        ready = self._kept[1]
        self._kept = key, replace(ready, metrics={})
        trained = measure(setting, ready, partial(self._report, request))
        return replace(trained, loaded=self._what_is_loaded())

    def serve(self) -> None:
        reply: Ready | Trained | Failure
        try:
            reply = self._start_up()
        except Exception as error:
            reply = _failure(error, self._setup.models)
        while True:
            wire.send(self._replies, reply)
            request = wire.receive(self._requests)
            try:
                with confined(self._cores_for([request.model])):
                    reply = self._train(request)
            except Exception as error:
                reply, self._kept = _failure(error, [request.model]), None
            del request  # so that two large tables are never held at once


def main() -> None:
    # The channel moves to private descriptors, out of reach of whatever a framework prints.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    del sys.argv[1:]  # the user's code may parse its arguments as it is imported
    try:
        Worker(requests, replies, wire.receive(requests)).serve()
    except SystemExit as stop:  # the user's; a normal exit would wait for their threads and pools
        os._exit(stop.code if isinstance(stop.code, int) else 1)
    except (BrokenPipeError, EOFError):  # the coordinator is gone
        os._exit(0)

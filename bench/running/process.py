"""The coordinator's end of one worker process."""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backends.messages import Failure, Pause, Ready, StartUp, Train, Trained
from backends.models import Model
from backends.redaction import without_params
from backends.wire import receive, send
from bench.core.shipped import BACKENDS
from bench.core.tree import Tree
from bench.running.endings import ending, tail
from bench.running.executor import OnPause
from bench.running.kept import Kept
from bench.running.watch import Watch
from bench.study.backend import Backend

# Loads `backends` by its location, because a search path would bring our packages along.
BOOT = """
import importlib.util, os, sys
folder, cores = sys.argv[1:3]
if cores and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, map(int, cores.split(",")))
if sys.version_info < (3, 10):
    sys.exit("a worker needs Python 3.10 or newer")
spec = importlib.util.spec_from_file_location("backends", folder + "/__init__.py")
sys.modules["backends"] = importlib.util.module_from_spec(spec)
"""
_WORKER = f"{BOOT}from backends.worker import main; main()"
THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PJRT_NPROC",  # JAX's
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Unasked, JAX and TensorFlow each take nearly all of a GPU's memory, which other workers need.
_SHARING_A_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}
_GRACE_S = 2.0
_PIPE_BYTES = 2**19  # with the usual 64 KiB, a large table's time goes to switching processes


@dataclass(frozen=True, kw_only=True)
class Launch:
    """Everything that a worker is started with."""

    backend: Backend
    start_up: StartUp
    axes: Mapping[str, str]  # an adapter may need these before it imports its framework
    folder: Path  # to work in
    tree: Tree
    gpu: str | None = None  # its UUID
    cores: tuple[int, ...] = ()  # empty for any


def _environment(python: Path, launch: Launch) -> dict[str, str]:
    environment = _SHARING_A_GPU | dict(os.environ)
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask's nanny sets it, and it slows training
    # At 0, NVIDIA's libraries use no TF32. A model that trains itself chooses its own precision.
    if launch.axes["precision"] == "tf32":
        environment.pop("NVIDIA_TF32_OVERRIDE", None)
    elif any(model.has_loops for model in launch.start_up.models):
        environment["NVIDIA_TF32_OVERRIDE"] = "0"
    if launch.gpu and python not in (launch.backend.python, Path(sys.executable)):
        # MXNet does not look for CUDA's wheels, and the others would prefer the system's CUDA.
        folders = sorted(python.parents[1].glob("lib/*/site-packages/nvidia/*/lib"))
        paths = [*map(str, folders), environment.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    return (
        environment
        | dict.fromkeys(THREAD_VARIABLES, str(launch.start_up.threads))
        | {"CUDA_VISIBLE_DEVICES": launch.gpu or "", "PWD": str(launch.folder)}
        | {f"BENCH_{name.upper()}": value for name, value in launch.axes.items()}
    )


class WorkerProcess:
    """A worker that died or was ended answers too, with a `Failure` that gives the reason."""

    def __init__(self, python: Path, launch: Launch) -> None:
        self.python, self._start_up = python, launch.start_up
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        # Our own interpreter keeps the user's search path, which may be where the framework is.
        isolation = "-P" if str(python) == sys.executable else "-I"
        self._kept = Kept(
            [python, isolation, "-c", _WORKER, BACKENDS, ",".join(map(str, launch.cores))],
            _environment(python, launch),
            cwd=launch.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._process = self._kept.process
        assert self._process.stdin
        with contextlib.suppress(AttributeError, OSError):  # only Linux can, and within a quota
            fcntl.fcntl(self._process.stdin, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start_up(self, timeout_s: float | None) -> Ready | Failure:
        reply: Ready | Failure = self._ask(self._start_up, timeout_s, lambda pause: None)
        return reply

    def train(
        self, request: Train, timeout_s: float | None, on_pause: OnPause
    ) -> Trained | Failure:
        watch = Watch(self._process.pid, states=request.shares_core)

        def watching(pause: Pause) -> None:
            if pause.stage == "finished":
                watch.stop()
            on_pause(pause)
            if pause.stage == "starting":
                watch.start()

        try:
            reply: Trained | Failure = self._ask(request, timeout_s, watching)
        finally:
            watch.stop()
        if isinstance(reply, Failure):
            return reply
        metrics = dict(reply.metrics)
        if request.shares_core:
            metrics["train_s"] = metrics["train_cpu_s"] + reply.asleep_s * watch.blocked_share
        if "peak_rss_mb" in metrics:
            metrics["peak_rss_mb"] = max(metrics["peak_rss_mb"], watch.peak_mb)
        return replace(reply, metrics=metrics)

    def _ask(self, request: StartUp | Train, timeout_s: float | None, on_pause: OnPause) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.kill()

        timer = threading.Timer(timeout_s or 0, expire)
        if timeout_s:
            timer.start()
        try:
            send(requests, request)
            while isinstance(reply := receive(replies), Pause):
                on_pause(reply)
                send(requests, reply)
            return reply
        except EOFError, BrokenPipeError:
            if expired.is_set():
                self._process.wait()
                return Failure("timeout", f"not done after {timeout_s:g} s")
            models = request.models if isinstance(request, StartUp) else [request.model]
            return Failure("failed", self._last_words(models))
        finally:
            timer.cancel()

    def _last_words(self, models: Sequence[Model]) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S)
        self.kill()
        code = self._process.wait()
        if code == -signal.SIGKILL:
            return "the worker was killed, perhaps for lack of memory"
        return f"the worker {ending(code, without_params(tail(self._log), models), n_lines=1)}"

    def kill(self) -> None:
        self._kept.kill()

    def close(self) -> None:
        self._kept.close()
        self._log.close()

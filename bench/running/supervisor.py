"""Keeping one worker running: finding its interpreter, starting it and replacing it."""

import sys
import threading
from dataclasses import replace
from pathlib import Path

from backends.messages import Failure, Ready, Train, Trained
from bench.core.errors import BenchError, Unavailable
from bench.running import environments
from bench.running.executor import OnPause, Started
from bench.running.precision import require_precision
from bench.running.process import Launch, WorkerProcess
from bench.running.progress import Progress
from bench.running.projects import with_projects
from bench.study.devices import gpus

NOT_INSTALLED = "its first run will install"

_START_UP_S = 300.0  # on top of a trial's time limit, where there is one
_ENDED = Failure("failed", "its worker could not be started")


class Supervisor:
    """Starts its worker in the background. After `join`, `started` says how that went."""

    def __init__(
        self, launch: Launch, progress: Progress, timeout_s: float | None, install: bool
    ) -> None:
        self._launch, self._progress, self._install = launch, progress, install
        self._timeout_s = timeout_s
        self._gpu = next((gpu for gpu in gpus() if gpu.uuid == launch.gpu), None)
        self.started = Started(_ENDED)
        self._process: WorkerProcess | None = None
        self._killed = False
        self._lock = threading.Lock()
        self._starting = threading.Thread(target=self._start, daemon=True)
        self._starting.start()

    def _spawn(self, python: Path) -> Ready | Failure:
        with self._lock:
            if self._killed:
                return _ENDED
            if self._process:
                self._process.close()
            process = self._process = WorkerProcess(python, self._launch)
        return process.start_up(self._timeout_s and self._timeout_s + _START_UP_S)

    def _in_own_environment(self, why: str) -> Started:
        backend = environments.like_here(self._launch.backend)
        device: environments.Device = self._gpu or "cpu"
        choice = environments.choice_for(backend, device)
        if not self._install and not environments.built(backend, device):
            needs = ", ".join(choice.builds or choice.ways[-1]) or "numpy"
            size = f" (about {choice.gb:.2g} GB to download)" if choice.gb else ""
            return Started(Failure("unavailable", f"{NOT_INSTALLED} {needs}{size}"))
        python = environments.build(backend, device, self._progress)
        why += "".join(f"; {build}" for build in choice.builds if self._gpu)
        return Started(self._spawn(python), python, why)

    def _first_start(self) -> Started:
        """A framework that is here and does not work is a failure. No other stands in for it."""
        backend, sites = with_projects(self._launch.backend, self._launch.tree)
        start_up = replace(self._launch.start_up, installed=sites)
        self._launch = replace(self._launch, backend=backend, start_up=start_up)
        require_precision(self._launch.axes["precision"], backend, self._gpu)
        if backend.python:
            return Started(self._spawn(backend.python), backend.python)
        if lacking := environments.lacking(backend):
            return self._in_own_environment(f"this Python lacks {', '.join(lacking)}")
        reply = self._spawn(python := Path(sys.executable))
        if isinstance(reply, Failure) and reply.cpu_build:
            return self._in_own_environment(f"this Python's {backend.package} is a CPU build")
        return Started(reply, python)

    def _start(self) -> None:
        try:
            started = self._first_start()
        except (BenchError, OSError) as error:
            started = Started(
                Failure("unavailable" if isinstance(error, Unavailable) else "failed", str(error))
            )
        reply = started.reply
        if isinstance(reply, Failure) and not (NOT_INSTALLED in reply.reason or reply.bad_request):
            where = "cannot use the GPU" if self._launch.gpu else "cannot start"
            cause = self._launch.tree.as_the_users(reply.reason)
            reason = f"{self._launch.backend.label} {where}: {cause}"
            started = replace(started, reply=replace(reply, reason=reason))
        self.started = started

    def join(self) -> None:
        self._starting.join()

    def train(self, request: Train, on_pause: OnPause) -> Trained | Failure:
        """A worker that has died is replaced first."""
        if isinstance(self.started.reply, Ready) and self._process and not self._process.alive:
            self.started = replace(self.started, reply=self._spawn(self._process.python))
        if isinstance(self.started.reply, Failure):
            return self.started.reply
        assert self._process
        return self._process.train(request, self._timeout_s, on_pause)

    def kill(self) -> None:
        with self._lock:
            self._killed = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        self.kill()
        if self._process:
            self._starting.join(1)  # it stops reading once the worker is dead
            self._process.close()

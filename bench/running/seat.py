"""Keeping one worker running: finding its interpreter, starting it and replacing it."""

import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from backends.wire import Message
from bench.core.errors import BenchError, Unavailable
from bench.running import environments
from bench.running.progress import Progress
from bench.running.worker import Launch, Worker

_START_UP_S = 300.0  # on top of a trial's time limit, where there is one


class _Absent(Exception):
    """The environment is not built, and is not to be."""


class Seat:
    """Starts its worker in the background. `greeting` then has versions, or why it cannot run."""

    def __init__(
        self, launch: Launch, progress: Progress, timeout_s: float | None, *, install: bool = True
    ) -> None:
        self._install = install
        self.launch = launch
        self.greeting: Message = {"status": "failed", "reason": "its worker could not be started"}
        self.worker: Worker | None = None
        self._progress = progress
        self._timeout_s = timeout_s and timeout_s + _START_UP_S
        self._closed = False
        self._lock = threading.Lock()
        self._starting = threading.Thread(target=self._start, daemon=True)
        self._starting.start()

    def _interpreters(self) -> Iterator[Path]:
        backend, device = self.launch.backend, self.launch.device
        if backend.python:
            yield backend.python
            return
        if environments.is_here(backend):
            yield Path(sys.executable)
            if not backend.abilities.imports and device == "cpu":
                return  # the same requirements would fail the same way elsewhere
        if not self._install and not environments.built(backend, device):
            needs = ", ".join(backend.requirements_on(device))
            raise _Absent(f"its first run will install {needs}")
        yield environments.build(backend, device, self._progress)

    def _greet(self, python: Path) -> Message:
        with self._lock:
            if self._closed:
                return self.greeting
            if self.worker:
                self.worker.close()
            worker = self.worker = Worker(python, self.launch)
        return worker.ask(None, timeout_s=self._timeout_s)[0]

    def _start(self) -> None:
        status, reasons = "failed", []
        try:
            for python in self._interpreters():
                if (greeting := self._greet(python))["status"] == "ok" or self._closed:
                    self.greeting = greeting
                    return
                reasons.append(greeting["reason"])
                # A framework that is installed and will not start cannot run on this platform.
                status = "unavailable" if self.launch.backend.built_in else "failed"
        except _Absent as absent:
            self.greeting = {"status": "absent", "reason": "; ".join([*reasons, str(absent)])}
            return
        except (BenchError, OSError) as error:
            reasons.append(str(error))
            status = "unavailable" if isinstance(error, Unavailable) else "failed"
        where = "cannot use the GPU" if self.launch.gpu else "cannot start"
        reason = f"{self.launch.backend.label} {where}: {'; '.join(dict.fromkeys(reasons))}"
        self.greeting = {"status": status, "reason": reason}

    def wait(self) -> Worker | None:
        """The worker, replaced if it has died, or None if it cannot run."""
        self._starting.join()
        if self.greeting["status"] == "ok" and self.worker and not self.worker.alive:
            self.greeting = self._greet(self.worker.python)
        return self.worker if self.greeting["status"] == "ok" and not self._closed else None

    def kill(self) -> None:
        with self._lock:
            self._closed = True
            if self.worker:
                self.worker.kill()

    def close(self) -> None:
        self.kill()
        if self.worker:
            self._starting.join(1)  # it stops reading once the worker is dead
            self.worker.close()

"""Finding every process that a command started, even after the command is gone."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

FAULTY = Path(__file__).with_name("faulty.py")
SMALL = ("--dataset", "horsepower", "--model", "own", "--epochs", "2")


def faulty(*names):
    return "--backend", ",".join(f"{FAULTY}:{name}" for name in names)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def _heed_signals():
    """Under `nohup` or in the background, the tests' own process ignores these."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Family:
    """Processes that inherit one mark in their environment."""

    def __init__(self, **variables):
        self.mark = secrets.token_hex(8)
        self.environment = {**os.environ, "TEST_FAMILY": self.mark, **variables}

    def start(self, folder, *arguments, module="bench", **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        streams["preexec_fn"] = _heed_signals
        command = [sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.Popen(command, cwd=folder, env=self.environment, text=True, **streams)

    def alive(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TEST_FAMILY") == self.mark:
                    found.append(process)
        return found

    def workers(self):
        found = []
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                if "backends.worker" in "".join(process.cmdline()[:4]):
                    found.append(process)
        return found

    def kill(self):
        for process in self.alive():
            with contextlib.suppress(psutil.Error):
                process.kill()

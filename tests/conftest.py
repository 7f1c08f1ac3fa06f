import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

pytest_plugins = ["pytester"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)["rows"]


@pytest.fixture
def cli(tmp_path):
    """Runs `python -m bench` in an empty folder, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "bench", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(autouse=True)
def outside_xdist(monkeypatch):
    """A pytest that a test starts would take itself for an xdist worker, and time nothing."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)

"""No process, semaphore or temporary folder outlives a run."""

import json
import signal
from pathlib import Path

import pytest
from support.processes import Family, until

pytestmark = pytest.mark.slow

TRAINING = """\
import multiprocessing, os, signal, sys, tempfile, time
from pathlib import Path

def start():
    global held
    held = multiprocessing.get_context("fork").Pool(2), multiprocessing.get_context("spawn").Lock()
    if not os.fork():
        os.setsid()
        time.sleep(600)
    tempfile.mkdtemp()
    Path(os.environ["SEMAPHORE"]).write_text(held[1]._semlock.name)

def exiting(X, y):
    start()
    sys.exit(3)

def killed(X, y):
    start()
    os.kill(os.getpid(), signal.SIGKILL)

def hanging(X, y):
    start()
    time.sleep(600)
"""


@pytest.fixture
def start(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "t.py").write_text(TRAINING)
    family = Family(TMPDIR=str(scratch), SEMAPHORE=str(told := tmp_path / "semaphore"))

    def run(name):
        options = ("--dataset", "horsepower", "--repeats", 1, "--format", "json")
        command = family.start(tmp_path, "run", "--train", f"t.py:{name}", *options)
        until(lambda: told.exists() and told.read_text())
        return command

    try:
        yield run
        until(lambda: not family.alive(), 30)
    finally:
        family.kill()
    assert not list(scratch.iterdir())
    assert not Path(f"/dev/shm/sem.{told.read_text()[1:]}").exists()


@pytest.mark.parametrize(("name", "reason"), [("exiting", "status 3"), ("killed", "was killed")])
def test_a_training_that_dies_beside_its_pool_is_failed_at_once(start, name, reason):
    row = json.loads(start(name).communicate(timeout=120)[0])["rows"][0]
    assert (row["status"], reason in row["reason"]) == ("failed", True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_the_command_ends_all_that_it_started(start, number):
    command = start("hanging")
    command.send_signal(number)
    assert "Traceback" not in command.communicate(timeout=120)[1]
    assert command.returncode == (-number if number == signal.SIGKILL else 128 + number)

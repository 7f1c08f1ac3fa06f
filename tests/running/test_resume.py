import os
import random
import re
import shlex
import shutil
import signal
import time

import pytest
from support.processes import FAULTY, SMALL, Family, faulty, until

from bench.core.trial import Trial
from bench.store.run import read_run

pytestmark = pytest.mark.slow

LONG = ("run", *SMALL, *faulty("Slow", "Steady"), "--repeats", 40)


def stored(folder):
    paths = list((folder / "results").glob("*.jsonl"))
    return [r for r in read_run(paths[0]).records if isinstance(r, Trial)] if paths else []


def errors(trials):
    return {(t.case, t.seed): t.metrics["rmse"] for t in trials if t.status == "ok"}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    Family().start(folder, *LONG).communicate()
    found = errors(stored(folder))
    assert len(found) == 80
    assert len(set(found.values())) == 40
    return found


def test_killing_the_coordinator_loses_nothing_and_leaves_nothing(tmp_path, cli, uninterrupted):
    chance, family, again = random.Random(0), Family(TMPDIR=str(tmp_path)), ()
    for _ in range(3):
        before = stored(tmp_path)
        command = family.start(tmp_path, *LONG, *again)
        until(lambda before=before: len(stored(tmp_path)) > len(before))
        time.sleep(chance.uniform(0, 0.3))
        seen = stored(tmp_path)
        command.kill()
        command.communicate()
        until(lambda: not family.alive(), 10)
        assert stored(tmp_path)[: len(seen)] == seen
        again = ("--resume", "latest")
    assert not list(tmp_path.glob("bench-*"))
    assert cli(*LONG, *again).status == 0
    assert len(stored(tmp_path)) == 80  # none was repeated
    assert errors(stored(tmp_path)) == uninterrupted


def test_a_killed_worker_is_replaced_and_its_trial_retried(tmp_path, cli, uninterrupted):
    family = Family()
    command = family.start(tmp_path, *LONG)
    until(lambda: stored(tmp_path))
    for worker in family.workers():
        worker.kill()
    command.communicate()
    assert len(errors(stored(tmp_path))) >= 78
    assert cli(*LONG, "--resume", "latest").status == 0
    assert errors(stored(tmp_path)) == uninterrupted


def test_ctrl_c_prints_what_is_done_and_how_to_go_on(tmp_path, cli, uninterrupted):
    family = Family()
    command = family.start(tmp_path, *LONG, start_new_session=True)
    until(lambda: len(stored(tmp_path)) > 3)
    os.killpg(command.pid, signal.SIGINT)
    out, err = command.communicate()
    assert command.returncode == 130
    assert "Traceback" not in err
    assert "RMSE" in out
    assert not family.alive()
    assert all(trial.status == "ok" for trial in stored(tmp_path))
    assert cli(*shlex.split(re.search("python -m bench (.*)", err)[1])).status == 0
    assert errors(stored(tmp_path)) == uninterrupted


def test_resuming_retries_failures_and_refuses_changes(tmp_path, cli):
    adapter, table = tmp_path / "mine.py", tmp_path / "t.csv"
    shutil.copy(FAULTY, adapter)
    rows = "x,y\n" + "".join(f"{i * 7 % 13}.5,{i % 9}.25\n" for i in range(60))
    table.write_text(rows)
    study = ("--data", "t.csv", "--target", "y", "--model", "own", "--backend", "mine.py:Raising")
    assert cli("run", *study, "--name", "first").status == 1

    refused = cli("run", *study, "--epochs", 3, "--resume", "first")
    assert (refused.status, "epochs was 2000 and is now 3" in refused.err) == (2, True)
    table.write_text(rows + "1.5,2.25\n")
    refused = cli("run", "--resume", "first")
    assert (refused.status, "the data of t" in refused.err) == (2, True)
    table.write_text(rows)
    adapter.write_text(FAULTY.read_text() + "# changed\n")
    refused = cli("run", "--resume", "first")
    assert (refused.status, "adapter was" in refused.err) == (2, True)
    shutil.copy(FAULTY, adapter)

    done = cli("run", "--resume", "first", "--format", "json", env={**os.environ, "MENDED": "1"})
    assert (done.status, done.rows[0]["trials"]) == (0, 5)


def test_two_runs_share_a_folder(tmp_path, uninterrupted):
    for command in [Family().start(tmp_path, *LONG) for _ in range(2)]:
        command.communicate()
    runs = [read_run(path) for path in (tmp_path / "results").glob("*.jsonl")]
    assert [errors(run.trials) for run in runs] == [uninterrupted] * 2

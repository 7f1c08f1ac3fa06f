import json
from pathlib import Path

import pytest
from support.processes import SMALL, Family, faulty, until


def test_each_fault_is_a_row_with_its_reason_and_the_rest_finish(cli, tmp_path):
    names = ["Steady", "Noisy", "Crashing", "Exiting", "Raising", "Diverging", "Columnar"]
    done = cli("run", *SMALL, *faulty(*names, "Misplaced"), "--repeats", 2, "--format", "json")
    rows = {row["backend"].split(":")[1]: row for row in done.rows}
    assert done.status == 1
    assert rows["Steady"]["status"] == rows["Noisy"]["status"] == "ok"
    assert rows["Steady"]["rmse"] == rows["Noisy"]["rmse"]
    expected = {
        "Crashing": ("failed", "Segmentation fault"),
        "Exiting": ("failed", "status 3"),
        "Raising": ("failed", "OSError"),
        "Diverging": ("diverged", "nan in epoch 1"),
        "Columnar": ("failed", "not a vector"),
        "Misplaced": ("failed", "on the gpu, not the cpu"),
    }
    for name, (status, words) in expected.items():
        assert rows[name]["status"] == status
        assert words in rows[name]["reason"]
    assert rows["Crashing"]["trials"] == 1  # the second seed ran in a new worker

    (stored,) = (tmp_path / "results").glob("*.jsonl")
    for private in ("hunter2", "secret", str(Path(__file__).parents[2]), str(tmp_path)):
        assert private not in stored.read_text()


@pytest.mark.slow
def test_a_timeout_ends_the_trial_and_what_it_started(tmp_path):
    family = Family()
    arguments = (*SMALL, *faulty("Hanging"), "--repeats", 2, "--timeout", 2, "--format", "json")
    command = family.start(tmp_path, "run", *arguments)
    (row,) = json.loads(command.communicate()[0])["rows"]
    assert (command.returncode, row["status"], row["trials"]) == (1, "timeout", 1)
    until(lambda: not family.alive(), 10)


def test_an_adapter_that_does_not_import_fails_with_the_error(cli, tmp_path):
    (tmp_path / "broken.py").write_text("import no_such_framework\nclass Mine: ...\n")
    done = cli("run", *SMALL, "--backend", "broken.py:Mine", "--format", "json")
    assert (done.status, done.rows[0]["status"]) == (1, "failed")
    assert "no_such_framework" in done.rows[0]["reason"]


@pytest.mark.frameworks
def test_a_real_divergence_is_caught(cli, tmp_path):
    (tmp_path / "s.toml").write_text(
        '[models.hot]\nhidden = [32]\noptimizer = "sgd"\nlearning_rate = 50\nepochs = 20\n'
    )
    arguments = ("--dataset", "bike", "--backend", "torch,sklearn", "--repeats", 1)
    done = cli("run", "s.toml", *arguments, "--format", "json")
    assert done.status == 1
    statuses = {row["model"]: row["status"] for row in done.rows}
    assert statuses == {"hot": "diverged", "linear": "ok", "mean": "ok"}


def test_an_unusable_results_folder_is_refused_before_training(cli, tmp_path):
    (tmp_path / "taken").write_text("a file")
    done = cli("run", *SMALL, *faulty("Steady"), "--results", "taken/runs")
    assert done.status == 2
    assert "Cannot store the run" in done.err
    assert "Training" not in done.err


@pytest.mark.slow
def test_a_disk_that_fills_keeps_the_stored_trials(cli, tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    arguments = ("run", *SMALL, *faulty("Steady"), "--repeats", 100, "--format", "json")
    done = cli(*arguments, preexec_fn=small_disk)
    assert done.status == 2
    assert "Cannot store the run" in done.err
    assert 0 < cli("show", "--format", "json").rows[0]["trials"] < 100
    assert cli(*arguments, "--resume", "latest").rows[0]["trials"] == 100

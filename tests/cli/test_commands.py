import json
import subprocess
import sys

import pytest

from bench.cli.main import COMMANDS, main

FIELDS = """dataset model backend version loop device status reason trials rmse mae mse r2
    adjusted_r2 train_s setup_s train_rows_per_s predict_rows_per_s predict_latency_s peak_rss_mb
    n_train n_validation n_test n_features parameters"""


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("rnu", '"run"'),
        ("run --datset bike", '"--dataset"'),
        ("run --dataset bkie", '"bike"'),
        ("run --dataset friedman:many", "friedman:10000"),
        ("run --model liner", '"linear"'),
        ("run --backend pytorch", '"torch"'),
        ("run --backend scikit-learn", '"sklearn"'),
        ("run --backend jax==new", "not a version"),
        ("run --backend torch@nowhere/python", "no Python interpreter"),
        ("run --backend mine.py:Mine", "mine.py"),
        ("run --backend sklearn --model wide", "sklearn trains baselines"),
        ("run --backend mxnet --loop compiled", "stock, tuned"),
        ("run --loop tunned", '"tuned"'),
        ("run --device cpuu", '"cpu"'),
        ("run --format markdwn", '"markdown"'),
        ("run --repeats 0", "1 or more"),
        ("run --epochs 0", "1 or more"),
        ("run --seed -1", "seed must be"),
        ("run --batch-size x", "whole numbers"),
        ("run --threads 9999", "Try --threads"),
        ("run --jobs 9999", "Try --jobs"),
        ("run --test-size 2", "test_size"),
        ("run --data sales.csv --target y", "sales.csv"),
        ("run missing.toml", "missing.toml"),
        ("run --resume latest", "no run"),
        ("show", "holds no runs"),
    ],
)
def test_a_bad_request_exits_2_with_the_way_out(command, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [*(f"{name} --help" for name in COMMANDS), "list"])
def test_help_and_list_import_nothing_heavy(command, tmp_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "bench", *command.split()]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bench.cli.main" in imported
    assert not imported & {"numpy", "pandas", "scipy", "matplotlib"}


def test_a_run_is_shown_and_listed_by_its_name(cli):
    arguments = ("--dataset", "friedman:300", "--backend", "sklearn", "--format", "json")
    every = cli("run", *arguments, "--model", "all", "--dry-run").rows
    assert {"boosting", "xgboost"} < {row["model"] for row in every}
    models = ("--model", "linear,mean,boosting")
    ran = cli("run", *arguments, *models, "--repeats", 2, "--name", "mine")
    assert ran.status == 0
    assert [row["model"] for row in ran.rows] == ["linear", "mean", "boosting"]
    assert all(set(FIELDS.split()) <= row.keys() and row["n_train"] == 240 for row in ran.rows)
    assert cli("show", "mine", "--format", "json").out == ran.out
    listed = {(row["kind"], row["name"]) for row in cli("list", "--format", "json").rows}
    assert {("run", json.loads(ran.out)["run"]), ("backend", "jax"), ("dataset", "bike")} <= listed


def test_doctor_installs_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    done = cli("doctor", "--backend", "sklearn,jax==0.4.31", "--format", "json")
    sklearn, jax = (row for row in done.rows if row["device"] == "cpu")
    assert (sklearn["status"], sklearn["interpreter"]) == ("ok", sys.executable)
    assert jax["status"] == "absent"
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--model own,linear --backend jax", "linear has no case"),
        ("--model own --backend jax --loop tuned,compiled", "The compiled loop has no case"),
    ],
)
def test_what_was_asked_for_and_cannot_run_is_named(capsys, flags, warning):
    assert main(["run", "--dry-run", "--dataset", "bike", *flags.split()]) == 0
    assert warning in capsys.readouterr().err

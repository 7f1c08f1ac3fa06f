import json
import os
import sys

import pytest
from support.runs import case, simulate, store

from bench.analysis.summary import results_of
from bench.cli.main import main

FAILED = (case("mxnet"), {"status": "failed", "reason": "it's <gone>"})


def export(run, *arguments):
    return main(["export", str(run.path), *map(str, arguments)])


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    return pytest.importorskip("mlflow")


@pytest.mark.slow
def test_mlflow_gets_each_row_once_however_often_it_is_exported(mlflow, tmp_path, capsys):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    begun = store(simulate([(case(), lambda s: {} if s < 2 else None), FAILED]), tmp_path / "a")
    assert export(begun, "--mlflow", uri) == 0
    client = mlflow.MlflowClient(uri)
    place = [client.get_experiment_by_name("tabular-bench").experiment_id]
    first = {run.info.run_id for run in client.search_runs(place)}
    assert export(begun, "--mlflow", uri) == 0
    assert {run.info.run_id for run in client.search_runs(place)} == first

    resumed = store(simulate([(case(), {}), FAILED]), tmp_path / "b")
    assert export(resumed, "--mlflow", uri) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "Sent 1 row to MLflow; 1 already there."
    failed, done = sorted(client.search_runs(place), key=lambda run: run.info.status)
    assert (failed.info.status, failed.data.params["reason"]) == ("FAILED", "it's <gone>")
    result = results_of(resumed)[0]
    assert (done.data.params["trials"], done.data.params["learning_rate"]) == ("5", "0.001")
    assert "learning_rate" not in done.data.metrics
    assert done.data.metrics["rmse"] == result.row.rmse
    history = client.get_metric_history(done.info.run_id, "validation_loss")
    assert {m.step: m.value for m in history} == dict(
        enumerate(result.curve("validation_losses"), 1)
    )

    assert export(store(simulate([FAILED], rng=1), tmp_path / "c"), "--mlflow", uri) == 0
    assert len(client.search_runs(place)) == 3


def test_a_store_that_cannot_be_opened_is_a_bad_request(mlflow, tmp_path, capsys):
    run = store(simulate([FAILED]), tmp_path)
    assert export(run, "--mlflow", f"sqlite:///{run.path}/inside.db") == 2
    assert "MLflow did not take the run" in capsys.readouterr().err


def test_without_mlflow_the_error_names_the_extra(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert export(store(simulate([FAILED]), tmp_path), "--mlflow", "sqlite:///unused.db") == 2
    assert "[mlflow]" in capsys.readouterr().err
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"  # set before any import of it


def test_pytest_benchmark_gets_the_training_times(tmp_path):
    run = store(simulate([(case(), {"train_s": 2.0})], noise=0), tmp_path)
    assert export(run, "--pytest-benchmark", tmp_path / "out.json") == 0
    (benchmark,) = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
    assert benchmark["stats"]["median"] == 2


def test_export_needs_a_destination(tmp_path, capsys):
    assert export(store(simulate([FAILED]), tmp_path)) == 2
    assert "--mlflow" in capsys.readouterr().err

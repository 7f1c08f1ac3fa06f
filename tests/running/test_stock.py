import pytest
from support.fake import Fake

import bench
from backends.messages import Failure
from bench.analysis.summary import summarise
from bench.running.runner import Context, run_study
from bench.study.load import load_study


def sampled(tmp_path, stock, **options):
    """The rows of a run whose tuned trials take 20 epochs, and its calls of the stock loop."""
    fake = Fake(lambda call: stock if call.request.stop_after else {"epochs_trained": 20})
    study = load_study(**{"dataset": "bike", "model": "own,linear", "repeats": 2} | options)
    run = run_study(study, Context(results=tmp_path, open_executor=fake.open))
    return summarise(run), [call for call in fake.calls if call.request.stop_after]


def test_the_first_epoch_counts_once_and_the_others_stand_for_the_rest(tmp_path):
    rows, calls = sampled(tmp_path, {"epoch_s": [5.0, 1.0, 3.0, 99.0]})
    assert {row.backend: row.stock_train_s for row in rows} == {
        **dict.fromkeys(["keras", "torch", "mxnet"], 5 + 19 * 2),
        "sklearn": None,
    }
    assert [call.case.loop for call in calls] == ["stock"] * 6


def test_a_large_table_is_sampled_on_some_rows_and_scaled_to_all(tmp_path):
    options = {"dataset": "friedman:125000", "model": "relu-100x3", "backend": "torch"}
    (row,), calls = sampled(tmp_path, {"epoch_s": [1.0] * 3}, **options)
    assert {call.request.x_fit.shape[0] for call in calls} == {400 * 50}
    assert row.stock_train_s == pytest.approx(20 * 80_000 / 20_000)


@pytest.mark.parametrize("loop", ["tuned", "stock,tuned"])
def test_naming_the_loops_leaves_the_sample_out(tmp_path, loop):
    rows, calls = sampled(tmp_path, {}, loop=loop)
    assert (calls, {row.stock_train_s for row in rows}) == ([], {None})


def test_a_stock_loop_that_fails_costs_only_the_estimate(tmp_path):
    rows, _ = sampled(tmp_path, Failure("failed", "boom"))
    assert {(row.status, row.stock_train_s) for row in rows} == {("ok", None)}


@pytest.mark.frameworks
@pytest.mark.parametrize("backend", ["keras", "torch", "mxnet", "jax"])
def test_sampling_a_real_framework_leaves_the_errors_as_they_are(tmp_path, backend):
    study = {"dataset": "bike", "model": "tanh-dropout", "epochs": 4, "repeats": 2}
    (ours,), (plain,) = (
        bench.run(backend=backend, loop=loop, results=tmp_path, progress=False, **study).rows
        for loop in (None, "tuned")
    )
    assert ours.stock_train_s > 0
    assert (ours.rmse, ours.epochs_trained) == (plain.rmse, 4)

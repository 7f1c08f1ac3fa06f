"""The boosters and RealMLP, in the environments that they ship with."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.runs import case, simulate

import bench
from bench.analysis.summary import results_of
from bench.gate.compare import compare_runs
from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.study.load import load_study

SCRIPT = Path(__file__).parents[2] / "scripts" / "benchmark_boosters.py"
NATIVE = {
    "xgboost": "Booster.inplace_predict",
    "lightgbm": "Booster.predict",
    "catboost": "predict(array)",
    "realmlp": "predict",
}
SAME_PREDICTIONS = """
import sys, numpy as np, pandas as pd
from backends.sklearn.adapter import SklearnRegressor
from backends.inputs import Inputs
from backends.models import Estimator
from backends.protocol import Task

random = np.random.RandomState(0)
x = pd.DataFrame({"a": pd.Categorical(random.randint(3, 9, 300)), "b": random.rand(300)})
y = x.a.astype(int) % 2 + x.b + random.normal(0, 0.3, 300)
x.loc[::9, "b"] = np.nan
# Patience that is given as the library's own parameter counts too.
model = Estimator(code=sys.argv[1], params={"learning_rate": 0.3, "early_stopping_rounds": 5})
regressor, rounds = SklearnRegressor(Task(model=model, n_rows=300, inputs=Inputs(2))), []
regressor.reset((), 0)
assert regressor.takes_validation
regressor.fit(x[:200], y[:200], (), lambda **error: rounds.append(error), (x[200:], y[200:]))
assert 5 < len(rounds) < 60
usual, native = regressor.prediction_calls(x).values()
np.testing.assert_allclose(native(), usual(), rtol=1e-6)
"""


def untidy_plan(model):
    random = np.random.RandomState(0)
    town, area = random.choice([*"abcdef", None], 400), random.rand(400)
    table = pd.DataFrame(
        {
            "id": np.arange(400),
            'town ["x"]': town,
            "area": np.where(random.rand(400) < 0.05, np.nan, area),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.randint(0, 9, 400), "D"),
            "price": np.exp(np.isin(town, [*"ace"]) + area + random.normal(0, 0.1, 400)),
        }
    )
    params = {"n_epochs": 20, "batch_size": 32} if model == "realmlp" else {"learning_rate": 0.3}
    study = {"models": {"m": {"base": model, "params": params, "early_stopping": 5}}}
    return make_plan(load_study(study, data=table, target="price", log_target=0.0, model="m"))


def test_features_are_the_other_models_with_categories_and_gaps_kept():
    x = untidy_plan("xgboost").job(0, 0).split.x_fit.to_pandas()
    assert x.x0.nunique() == 7  # not the identifier
    assert x.dtypes.x0 == "category"
    assert [*x.columns[x.isna().any()]] == ["x1"]


@pytest.mark.frameworks
@pytest.mark.slow
@pytest.mark.parametrize("model", NATIVE)
def test_it_validates_each_round_on_our_rows_and_can_be_cut_short(model):
    plan = untidy_plan(model)
    with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
        part = measure(pool, plan.job(0, 0), stop_after=2).trial
        whole, again = (measure(pool, plan.job(0, 0)).trial for _ in range(2))
        python, code = pool.started(plan.cases[0]).python, plan.cases[0].definition.code
    if model != "realmlp":
        subprocess.run([python, "-c", SAME_PREDICTIONS, code], cwd=SCRIPT.parents[1], check=True)
    assert 0 < min(whole.epoch_s) < sum(whole.epoch_s) < whole.metrics["train_s"]
    assert len(part.epoch_s) == 2, part.reason
    assert (whole.n_train, whole.n_validation, whole.calls[1]) == (256, 64, NATIVE[model])
    assert whole.metrics["r2"] == again.metrics["r2"] > 0.8
    errors = whole.validation_errors
    assert len(errors) == whole.metrics["epochs_trained"] <= np.argmin(errors) + 7
    assert whole.metrics["validation_error"] == pytest.approx(min(errors), rel=1e-3)


@pytest.mark.frameworks
@pytest.mark.slow
def test_each_booster_gives_the_error_of_a_plain_script():
    command = [sys.executable, SCRIPT, "--dataset", "horsepower", "--repeats", "1"]
    assert subprocess.check_output(command, text=True).count("True") == 3


@pytest.mark.frameworks
@pytest.mark.slow
def test_keras_names_both_of_its_calls(tmp_path):
    options = {"dataset": "bike", "model": "own", "backend": "keras", "epochs": 1, "repeats": 1}
    (row,) = bench.run(**options, results=tmp_path, progress=False).rows
    assert (row.predict_usual_call, row.predict_call) == ("model(x)", "traced function")
    assert row.predict_usual_latency_s


def test_time_to_target_ends_at_the_first_epoch_within_5_percent():
    def curve(*errors):
        by_epoch = {"validation_errors": errors, "epoch_s": (1.0,) * len(errors)}
        return by_epoch | {"validation_error": errors[-1], "train_s": len(errors)}

    entries = [(case(), curve(3, 1.06, 1.04, 2)), (case(model="other"), curve(3, 3, 3, 3, 1))]
    assert [r.row.time_to_target_s for r in results_of(simulate(entries, noise=0))] == [3, 5]


def test_throughput_at_another_batch_size_is_not_judged():
    before, after = {"predict_s": 1e-3}, {"predict_s": 5e-3, "predict_rows": 735}
    assert not compare_runs(*(simulate([(case(), t)]) for t in (before, after))).finding

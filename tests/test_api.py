import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.running.environments import cache_dir

CACHE = cache_dir()

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_frame_is_run_loaded_and_compared(tmp_path):
    random = np.random.RandomState(0)
    frame = pd.DataFrame({"size": random.rand(200), "shop": random.choice(["a", "b"], 200)})
    frame["price"] = 3 * frame["size"] + (frame.shop == "a") + 0.1 * random.randn(200)
    options = {"target": "price", "backend": "sklearn", "repeats": 3, "results": tmp_path}
    run = bench.run(data=frame, name="first", **options)
    assert run.ok
    assert run.summary().set_index("model").rmse["linear"] == pytest.approx(0.1, rel=0.3)
    assert run.trials().groupby("model").seed.apply(list).tolist() == [[0, 1, 2]] * 2
    assert bench.load("first", results=tmp_path).rows == run.rows

    frame.to_parquet(tmp_path / "data.parquet")
    verdicts = bench.compare(run, bench.run(data=tmp_path / "data.parquet", **options)).summary()
    assert verdicts[verdicts.metric == "rmse"].verdict.tolist() == ["same", "same"]


def test_a_wrong_option_names_the_right_one():
    with pytest.raises(bench.BenchError, match='"repeats"'):
        bench.run(repeets=2)


@pytest.mark.frameworks
def test_an_estimator_gets_its_own_requirements(tmp_path):
    rows = bench.run(EXAMPLES / "xgboost.toml", repeats=1, results=tmp_path).rows
    errors = {row.model: row.rmse for row in rows}
    assert errors["xgboost"] < errors["mean"] / 2


@pytest.mark.frameworks
def test_the_fixture_times_training_alone(pytester, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(CACHE))  # pytester moves the home folder
    pytester.makepyfile("""
        import pytest
        from bench.pytest_plugin import cases

        @pytest.mark.benchmark(group="mine")
        @pytest.mark.parametrize("case", cases(dataset="bike", backend="sklearn", repeats=3))
        def test_all(benchmark_training, case):
            assert benchmark_training(case).trials == 3

        def test_one(benchmark_training):
            benchmark_training(dataset="bike", model="own", backend="torch", epochs=2)
    """)
    result = pytester.runpytest_subprocess("--benchmark-only", "--benchmark-json=out.json")
    result.assert_outcomes(passed=3)
    timed = json.loads((pytester.path / "out.json").read_text())["benchmarks"]
    assert [entry["group"] for entry in timed] == ["mine", "mine", "bike relu-100x3"]
    for entry in timed:
        assert entry["stats"]["median"] == pytest.approx(entry["extra_info"]["train_s"])
        assert all(entry["extra_info"][name] > 0 for name in ("rmse", "mae", "train_rows_per_s"))

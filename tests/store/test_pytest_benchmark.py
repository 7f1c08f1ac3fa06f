import json
import subprocess
import sys

import pytest
from support.gate import run, verdicts
from support.runs import case

from bench.core.errors import BenchError
from bench.gate.compare import compare_runs
from bench.store.pytest_benchmark import read, to_json


def python(folder, *arguments):
    return subprocess.check_output([sys.executable, "-m", *arguments], cwd=folder, text=True)


def scaled(path, factor):
    document = json.loads(path.read_text())
    for benchmark in document["benchmarks"]:
        for name in ("min", "q1", "median", "q3", "max"):
            benchmark["stats"][name] *= factor
    (copy := path.with_name("scaled.json")).write_text(json.dumps(document))
    return read(copy)


def test_its_own_files_are_judged_however_short_the_call(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_sum(benchmark):\n    benchmark(sum, range(999))")
    python(tmp_path, "pytest", "--benchmark-json=it.json", "--benchmark-max-time=0.01")
    base = read(tmp_path / "it.json")
    stats = json.loads((tmp_path / "it.json").read_text())["benchmarks"][0]["stats"]
    assert [trial.metrics["train_s"] for trial in base.trials] == stats["data"]
    slower = scaled(tmp_path / "it.json", 200)
    assert len(slower.trials) == 1  # its rounds are unknown, and none is made up
    (row,) = compare_runs(base, slower).rows
    assert (row.model, row.verdict, row.ratio) == (
        "test_sum",
        "worse",
        pytest.approx(200, rel=0.01),
    )


def test_an_export_opens_in_pytest_benchmark(tmp_path):
    (tmp_path / "run.json").write_bytes(to_json(run(0, [case(), case("keras")])))
    table = python(tmp_path, "pytest_benchmark", "compare", "run.json")
    assert "train[bike, net, keras, tuned loop]" in table


@pytest.mark.parametrize("fields", [{"train_s": 1.5, "rmse": 120.0}, {"status": "failed"}])
def test_an_export_is_judged_as_its_run_is(tmp_path, fields):
    base, new = run(0, seeds=4), run(1, seeds=4, **fields)
    (path := tmp_path / "new.json").write_bytes(to_json(new))
    assert compare_runs(base, read(path)).rows == compare_runs(base, new).rows


def test_figures_that_another_tool_rewrote_are_believed(tmp_path):
    (path := tmp_path / "run.json").write_bytes(to_json(run(0)))
    assert verdicts(compare_runs(read(path), scaled(path, 2))) == {"train_s": "worse"}


@pytest.mark.parametrize("text", ["", "[]", '{"benchmarks": [{"name": "a"', '{"rows": []}'])
def test_other_json_is_refused_by_name(tmp_path, text):
    (path := tmp_path / "odd.json").write_text(text)
    with pytest.raises(BenchError, match=r"odd\.json is not pytest-benchmark's JSON"):
        read(path)

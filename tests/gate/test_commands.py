"""The gates end to end. Faults are gross, so that no verdict here depends on the machine's load."""

import zipfile

import pytest
from support.gate import SMALL, adapter, run
from support.project import Project
from support.runs import case, store


def verdicts(output):
    return {row["metric"]: row["verdict"] for row in output["rows"]}


@pytest.mark.slow
def test_ab_finds_a_sleep_and_lost_epochs_between_two_files_of_one_name(bench, tmp_path):
    old = adapter(tmp_path / "old" / "line.py")
    new = adapter(tmp_path / "new" / "line.py", sleep_s=0.05, share=0.1)
    status, output = bench("ab", old, new, *SMALL, "--max-seconds", 1, "--results", "kept")
    assert (status, verdicts(output)["train_s"], verdicts(output)["rmse"]) == (1, "worse", "worse")
    assert output["changed"][0].startswith("adapter ")
    assert bench("show", next(tmp_path.glob("kept/ab/*.jsonl")))[0] == 0


@pytest.mark.slow
def test_ab_measures_a_real_backend_against_itself(bench):
    status, output = bench("ab", "sklearn", "sklearn", "--dataset", "horsepower", "--model", "mean")
    (row,) = (row for row in output["rows"] if row["metric"] == "rmse")
    assert (status, row["ratio"], row["verdict"], output["changed"]) == (0, 1, "same", [])


@pytest.mark.slow
def test_ab_refuses_a_side_that_loads_the_others_files(bench, tmp_path, monkeypatch):
    old, new = (
        adapter(tmp_path / side / "line.py", block="import pace") for side in ("old", "new")
    )
    (tmp_path / "new" / "pace.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "new"), prepend=":")  # as an editable install
    assert bench("ab", old, new, *SMALL)[0] == 2
    assert f"The base side loaded {tmp_path}/new/pace.py" in bench.errors


@pytest.mark.slow
def test_ab_tells_git_bisect_to_skip_a_broken_commit_and_to_stop_for_a_broken_base(bench, tmp_path):
    good, broken = adapter(tmp_path / "a.py"), adapter(tmp_path / "b.py", crash=True)
    assert bench("ab", good, broken, *SMALL, "--git-bisect")[0] == 125
    assert bench("ab", good, "absent.py:Line", *SMALL, "--git-bisect")[0] == 125
    assert bench("ab", "absent.py:Line", good, *SMALL, "--git-bisect")[0] == 255
    assert bench("ab", good, "absent.py:Line", *SMALL)[0] == 2
    assert bench("ab", good, good, "--datset", "bike", "--git-bisect")[0] == 255
    assert bench("ab", good, good, "--git-bisect", "--epochs", "many")[0] == 255


def _wheel(folder, name, version, source, requires=""):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}_tiny.py", source)
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.mark.slow
def test_bisect_builds_releases_and_skips_one_that_does_not_install(bench, tmp_path, monkeypatch):
    import numpy

    (wheels := tmp_path / "wheels").mkdir()
    # Every environment gets NumPy. This one borrows ours, so that nothing is downloaded.
    _wheel(wheels, "numpy", "2.0", "")
    with zipfile.ZipFile(next(wheels.iterdir()), "a") as wheel:
        wheel.writestr("borrowed.pth", numpy.__path__[0].removesuffix("numpy"))
    for minor, share in enumerate([1, 1, 1, 1, 0.1]):
        _wheel(
            wheels,
            "pace",
            f"1.{minor}",
            f"SHARE = {share}",
            "Requires-Dist: absent\n" * (minor == 2),
        )
    settings = {"PIP_FIND_LINKS": wheels, "PIP_NO_INDEX": 1, "BENCH_CACHE_DIR": tmp_path / "cache"}
    settings["PIP_QUIET"] = 1
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    for name in ("UV_FIND_LINKS", "UV_CONSTRAINT", "PIP_CONSTRAINT"):
        monkeypatch.delenv(name, raising=False)
    block = '# /// script\n# dependencies = ["pace"]\n# ///\nimport pace_tiny'
    subject = adapter(tmp_path / "line.py", block=block, share="pace_tiny.SHARE")
    status, output = bench("bisect", subject, "1.0", "1.4", *SMALL, "--max-seconds", 0.1)
    assert (status, output["first_bad"], output["last_good"]) == (1, "1.4", "1.3")
    assert [row["result"] for row in output["rows"]] == ["skipped", "good", "bad"]


def test_compare_writes_a_comment_with_the_worst_first_and_names_as_text(bench, tmp_path):
    cases = [case(dataset=name) for name in ("a", "b", "x|<b>")]
    store(run(0, cases, header={"commit": "a" * 12}), tmp_path / "results")
    store(run(1, cases, header={"commit": "b" * 12}, train_s=1.5), tmp_path / "results")
    status, text = bench("compare", "run-0", "latest", format="markdown")
    assert status == 1 and text.startswith("### Worse in 3 of 3 cases: run-1 against run-0")
    assert "commit aaaaaaaa → bbbbbbbb" in text and r"x\|\<b\>" in text


def test_compare_does_not_call_unlike_runs_free_of_regressions(bench, tmp_path):
    for number, epochs in enumerate([10, 20]):
        store(run(number, case(epochs=epochs)), tmp_path / "results")
    status, text = bench("compare", "run-0", "run-1", format="table")
    assert status == 0 and text.startswith("Not fully compared") and "epochs 10 → 20" in text
    assert bench("compare", "run-0", "run-1", "--strict")[0] == 1


def test_history_reads_around_damaged_files_and_names_them(bench, tmp_path):
    results = tmp_path / "results"
    paths = [store(run(n, train_s=1.0 + (n >= 5)), results).path for n in range(10)]
    paths[0].write_bytes(paths[0].read_bytes().replace(b'"trial"', b'"trail"', 1))
    paths[9].write_bytes(paths[9].read_bytes().rpartition(b'"losses"')[0])
    status, text = bench("history", format="table")
    assert status == 0 and "9 runs" in text and "Change at run run-5" in text
    assert "run-0.jsonl" in bench.errors
    values = bench("history", "--backend", "torch")[1]["rows"][0]["values"]
    assert [round(value) for value in values.values()] == [1] * 4 + [2] * 5
    assert bench("history", "--backend", "troch")[0] == 2
    assert 'Did you mean "torch"' in bench.errors


@pytest.mark.slow
def test_max_seconds_ends_a_hung_trial(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.gate.measure._LEAST_PATIENCE_S", 0)
    project = Project(tmp_path)
    project.helper(sleep_s=600)
    status, output = bench("check", "study.toml", "--base", "HEAD", "--max-seconds", 1.5)
    assert status == 1 and "timeout: not done after 3 s" in output["rows"][0]["reason"]

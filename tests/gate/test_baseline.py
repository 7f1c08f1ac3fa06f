"""`check` without `--base`. Changes are gross, so that no verdict depends on the load."""

import shutil
from pathlib import Path

import pytest
from support.gate import SMALL, adapter
from support.project import STUDY, Project
from support.tables import houses

from bench.running import environments
from bench.store.folder import read_folder
from bench.study.backend import parse_backend

pytestmark = pytest.mark.slow

CHECK = ("check", "study.toml", "--max-seconds", 0.01)


def verdicts(output):
    return {row["metric"]: row["verdict"] for row in output["rows"]}


@pytest.mark.parametrize("git", [True, False])
def test_the_baseline_is_run_again_on_any_machine_and_moves_only_when_accepted(
    bench, tmp_path, git
):
    project = Project(tmp_path, git=git)
    assert bench(*CHECK, "--strict")[0] == 1  # it judged nothing, and is kept all the same
    assert bool(list(tmp_path.glob("results/*.source"))) != git
    project.helper(ridge=1e5, sleep_s=0.05)
    for machine in ("one", "another"):
        status, output = bench(*CHECK, "--machine", machine)
        assert (status, verdicts(output)["rmse"], verdicts(output)["train_s"]) == (
            1,
            "worse",
            "worse",
        )
    assert bench(*CHECK, "--accept", "--machine", "one")[0] == 0
    assert verdicts(bench(*CHECK, "--machine", "another")[1])["rmse"] == "same"
    assert all(run.ok for run in read_folder(tmp_path / "results")[0])


def test_neither_new_data_nor_a_new_name_lets_a_loss_in(bench, tmp_path):
    project = Project(tmp_path, git=False)
    table = (
        STUDY.replace("horsepower", "houses")
        + '[datasets.houses]\nfile = "h.csv"\ntarget = "price"\n'
    )
    project.write("study.toml", table)
    houses(200).to_csv(tmp_path / "h.csv", index=False)
    assert bench(*CHECK)[0] == 0
    project.helper(ridge=1e5)
    houses(300, seed=1).to_csv(tmp_path / "h.csv", index=False)
    assert verdicts(bench(*CHECK)[1])["rmse"] == "worse"
    project.write("study.toml", table.replace("mine", "ours"))
    assert verdicts(bench(*CHECK)[1])["rmse"] == "worse"
    project.write("study.toml", STUDY.replace("mine", "ours"))
    assert [bench(*CHECK, "--strict")[0] for _ in range(2)] == [1, 1]
    assert sum(bool(run.baseline) for run in read_folder(tmp_path / "results")[0]) == 1


def test_a_baseline_that_cannot_be_rebuilt_still_judges_errors(bench, tmp_path):
    project = Project(tmp_path, git=False)
    bench(*CHECK)
    shutil.rmtree(next(tmp_path.glob("results/*.source")))
    project.helper(ridge=1e5)
    status, output = bench(*CHECK)
    assert (status, verdicts(output)["rmse"], verdicts(output)["train_s"]) == (
        1,
        "worse",
        "inconclusive",
    )
    assert output["notes"][0].startswith("Times were not judged")


def test_accepting_mends_neither_a_failure_nor_a_budget(bench, tmp_path):
    project = Project(tmp_path, git=False)
    project.write("study.toml", STUDY + "[[limits]]\nmax = { rmse = 1 }\n")
    assert bench(*CHECK, "--accept")[0] == 1
    project.write("study.toml", STUDY)
    project.write("src/pkg/helper.py", "1 / 0")
    assert bench(*CHECK, "--accept")[0] == bench(*CHECK)[0] == 1
    assert not any(run.baseline for run in read_folder(tmp_path / "results")[0])


def test_an_adapter_outside_the_working_folder_is_kept_too(bench, tmp_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "line.py"
    command = ("check", "--backend", adapter(path), *SMALL, "--max-seconds", 0.01)
    assert bench(*command)[0] == 0
    (tmp_path / "results" / "foreign.jsonl").write_text("not a run")
    adapter(path, sleep_s=0.05)
    assert verdicts(bench(*command)[1])["train_s"] == "worse"
    assert "foreign.jsonl" in bench.errors


@pytest.mark.frameworks
def test_a_history_of_format_1_is_rebuilt_from_its_accepted_run(bench, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "store/format_1/history", tmp_path / "results")
    accepted = max(tmp_path.glob("results/*")).stem
    study = "--dataset horsepower --epochs 3 --repeats 3 --model linear --backend sklearn"
    _, output = bench("check", *study.split(), "--max-seconds", 0.01)
    (row,) = (row for row in output["rows"] if row["metric"] == "rmse")
    assert (accepted in output["base"], row["verdict"]) == (True, "same")


def test_a_baseline_gets_its_exact_packages_but_never_a_namesake_of_a_private_one():
    loaded = {"python": "3.10.4", "adapter": "abc", "torch": "2.9.1+cpu", "numpy": "2.1.0"}
    backend = environments.as_it_was(
        parse_backend("torch"), loaded | {"ours": "1.0 (not from an index)"}
    )
    assert backend.requirements_on("cpu") == ("torch==2.9.1+cpu", "numpy==2.1.0")
    assert backend.requires_python == "==3.10.*"


@pytest.mark.frameworks
def test_a_baseline_keeps_its_old_package_when_the_requirement_moves(bench, tmp_path):
    project = Project(tmp_path, git=False)
    project.write("src/pkg/__init__.py", "import six")
    project.write("study.toml", STUDY + 'requirements = "six==1.15.0"\n')
    bench(*CHECK)
    assert "Both sides shared one environment." in bench(*CHECK)[1]["notes"]
    project.write("study.toml", STUDY + 'requirements = "six==1.14.0"\n')
    assert "six 1.15.0 → 1.14.0" in bench(*CHECK)[1]["changed"]


def test_a_copy_of_the_source_takes_its_settings_along_but_no_password(bench, tmp_path):
    project = Project(tmp_path, git=False)
    project.write("src/pkg/ridge.json", "1")
    project.write("src/pkg/login.yaml", "password: SECRET")
    project.write(
        "src/pkg/helper.py",
        "from pathlib import Path\nPath(__file__).with_name('login.yaml').read_text()\n"
        "RIDGE, SLEEP_S = float(Path(__file__).with_name('ridge.json').read_text()), 0\n",
    )
    bench(*CHECK)
    kept = (path for path in tmp_path.glob("results/**/*") if path.is_file())
    assert not any("SECRET" in path.read_text() for path in kept)
    project.write("src/pkg/ridge.json", "1e5")
    output = bench(*CHECK)[1]
    assert (verdicts(output)["rmse"], output["new"]) == ("worse", "the working tree")

"""`check` without `--base`. Changes are gross, so that no verdict depends on the load."""

import shutil
import tarfile
from pathlib import Path

import pytest
from support.gate import SMALL, adapter
from support.project import STUDY, TRAIN, Project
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


def test_a_baseline_that_cannot_be_rebuilt_lets_no_slowdown_through(bench, tmp_path):
    project = Project(tmp_path, git=False)
    bench(*CHECK)
    next(tmp_path.glob("results/*.tar.zst")).write_bytes(b"damaged")
    project.helper(sleep_s=0.5)
    status, output = bench(*CHECK)
    assert (status, verdicts(output)["train_s"]) == (1, "worse")
    assert output["notes"][0].startswith("The baseline cannot be rebuilt")
    status, output = bench(*CHECK, "--machine", "another")
    assert (status, verdicts(output)["train_s"]) == (1, "inconclusive")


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


@pytest.mark.parametrize("git", [True, False])
def test_a_snapshot_has_every_file_but_the_ignored_ones(bench, tmp_path, git):
    project = Project(tmp_path, git=git)
    project.write(".gitignore", "creds.json\n")
    project.write("src/pkg/creds.json", "SECRET")
    project.write("conf/h.json", "1")
    project.write(
        "src/pkg/helper.py",
        "open('src/pkg/creds.json').close()\nRIDGE, SLEEP_S = float(open('conf/h.json').read()), 0",
    )
    project.write("study.toml", STUDY + 'params = { note = "SECRET text" }\n')
    project.write("src/pkg/train.py", TRAIN.replace("epochs=1", "epochs=1, note=None"))
    command = (*CHECK, "--files", "src/pkg/creds.json")
    assert bench(*command)[0] == 0
    with tarfile.open(next(tmp_path.glob("results/*.tar.zst"))) as archive:
        names = {Path(member.name).name for member in archive if member.isfile()}
    assert names - {".gitignore"} == {
        "__init__.py",
        "train.py",
        "helper.py",
        "study.toml",
        "h.json",
    }
    project.write("conf/h.json", "1e5")
    project.write("study.toml", STUDY)  # the baseline's own file still has the text
    output = bench(*command)[1]
    assert (verdicts(output)["rmse"], output["base"][:12]) == ("worse", "the baseline")
    assert not any("SECRET" in path.read_text() for path in tmp_path.glob("results/*.jsonl"))


@pytest.mark.frameworks
def test_a_baseline_kept_by_release_0_2_is_rebuilt(bench, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "store/format_2/results", tmp_path / "results")
    project = Project(tmp_path, git=False)
    project.write("src/pkg/train.py", TRAIN.replace("epochs=1", "epochs=1, note=None"))
    project.helper(ridge=1e5)
    status, output = bench(*CHECK)
    assert (status, verdicts(output)["rmse"], output["base"][:12]) == (1, "worse", "the baseline")

"""`--base`, in real repositories. Changes are gross, so that no verdict depends on the load."""

import pytest
from support.project import STUDY, Project
from support.tables import houses

import bench as api

pytestmark = pytest.mark.slow

QUICK = ("--study", "study.toml", "--max-seconds", 0.01)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def verdicts(output):
    return {row["metric"]: row["verdict"] for row in output["rows"]}


def test_each_side_runs_its_own_helper_though_the_package_is_editable(bench, project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "src"), prepend=":")
    commit = project.git("rev-parse", "HEAD")
    project.helper(ridge=1e5)
    status, output = bench("check", "--base", "main", "--machine", "new", *QUICK)
    assert (status, verdicts(output)["rmse"]) == (1, "worse")
    assert output["base"] == f"main ({commit[:8]})" and commit[:8] in output["new"]
    assert output["changed"] == ["src/pkg/helper.py"]
    assert "Both sides shared one environment." in output["notes"]


def test_each_side_reads_its_own_study_file_and_the_profile_names_the_function(bench, project):
    project.helper(sleep_s=0.01)
    project.commit()
    project.write("study.toml", STUDY + "params = { epochs = 20 }\n")
    status, output = bench("ab", "--base", "HEAD", *QUICK)
    assert (status, verdicts(output)["train_s"], verdicts(output)["rmse"]) == (1, "worse", "same")
    assert output["hotspots"][0]["function"] == "fit (train.py)"


def test_a_broken_import_is_worse_and_mending_it_proves_nothing(bench, project):
    project.write("src/pkg/helper.py", "import no_such_module\n")
    status, output = bench("check", "--base", "HEAD", *QUICK)
    assert status == 1 and "src/pkg/helper.py, line 1" in output["rows"][0]["reason"]
    project.commit()
    project.helper()
    assert not api.check("study.toml", base="HEAD", strict=True, progress=False).ok


def test_a_new_study_file_and_a_new_model_are_handled(bench, project):
    project.write(
        "new.toml",
        STUDY.replace('"mine"', '["mine", "twin"]') + '[models.twin]\ntrain = "pkg.train:fit"\n',
    )
    status, output = bench("ab", "--base", "HEAD", "--study", "new.toml", "--max-seconds", 0.01)
    assert (status, len({row["case"] for row in output["rows"]})) == (0, 2)
    project.write(
        "study.toml",
        STUDY.replace('"mine"', '["mine", "odd"]') + '[models.odd]\ntrain = "pkg.train:odd"\n',
    )
    status, output = bench("ab", "--base", "HEAD", *QUICK)
    assert [(r["model"], r["verdict"]) for r in output["rows"] if r["metric"] == "status"] == [
        ("odd", "worse")
    ]


def test_a_side_that_can_only_reach_the_working_tree_is_refused(bench, project, monkeypatch):
    project.write("lib/extra.py", "")
    project.write(
        "src/pkg/__init__.py", f"import sys\nsys.path.append('{project.folder}/lib')\nimport extra"
    )
    project.commit()
    assert bench("ab", "--base", "HEAD", *QUICK)[0] == 2
    assert "lib/extra.py, which is not its own" in bench.errors


def test_a_shallow_clone_gets_the_command_that_fetches_the_base(bench, project, monkeypatch):
    project.git("branch", "release")
    project.commit()
    project.git("clone", "--depth=1", f"file://{project.folder}", "clone")
    monkeypatch.chdir(project.folder / "clone")
    assert bench("check", "--base", "origin/release", *QUICK)[0] == 2
    project.git("-C", "clone", *bench.errors.partition("with: git ")[2].split())
    assert verdicts(bench("check", "--base", "origin/release", *QUICK)[1])["rmse"] == "same"


def test_bisect_names_the_first_bad_commit_and_goes_around_a_broken_one(bench, project):
    good = project.git("rev-parse", "HEAD")
    project.commit()
    project.write("src/pkg/helper.py", "syntax error")
    project.commit()
    project.helper()
    last_good = project.commit()
    project.write("study.toml", STUDY.replace("mine", "ours"))
    project.helper(ridge=1e5)
    first_bad = project.commit()
    project.write("study.toml", STUDY.replace("mine", "renamed"))
    project.commit()
    project.commit()
    status, output = bench("bisect", "--base", good, *QUICK)
    assert (status, output["first_bad"], output["last_good"]) == (1, first_bad, last_good)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("ab --base nowhere", 'no commit "nowhere"'),
        ("ab torch --base HEAD", "two backends, or --base"),
        ("check --base HEAD --accept", "Leave one out"),
        ("check --threshold 5", "0.1 for 10%"),
        ("bisect --base HEAD", "No commit lies between"),
    ],
)
def test_a_bad_request_says_why(bench, project, arguments, words):
    assert bench(*arguments.split())[0] == 2
    assert words in bench.errors


def test_a_model_that_changes_its_kind_is_compared_and_a_loosened_limit_comes_first(bench, project):
    project.write("study.toml", STUDY + "[[limits]]\nmax = { rmse = 20 }\n")
    project.commit()
    loose = "[[limits]]\nthreshold = { rmse = 0.5 }\n"
    mean = 'estimator = "sklearn.dummy.DummyRegressor"'
    project.write("study.toml", STUDY.replace('train = "pkg.train:fit"', mean) + loose)
    status, text = bench("check", "--base", "HEAD", *QUICK, format="markdown")
    first, _, rest = text.partition("### Worse")
    assert status == 1 and "| RMSE" in rest and "vanished" not in rest
    assert "threshold of 2.0% for RMSE becomes 50%" in first and "20 for RMSE is removed" in first


def test_the_change_that_adds_the_gate_lists_no_packages_and_no_limit(bench, project):
    project.write("src/pkg/new.py", "import pandas\nfrom pkg.train import fit\n")
    options = ("--train", "pkg.new:fit", "--dataset", "horsepower")
    status, output = bench("check", "--base", "HEAD", *options)
    assert (status, verdicts(output), output["changed"]) == (0, {"status": "inconclusive"}, [])
    assert not any("limit" in note for note in output["notes"])


def test_each_side_prepares_the_data_by_its_own_settings(bench, project):
    table = '[datasets.houses]\nfile = "h.csv"\ntarget = "price"\n'
    project.write("study.toml", study := STUDY.replace("horsepower", "houses") + table)
    houses(200).to_csv(project.folder / "h.csv", index=False)
    project.commit()
    project.write("study.toml", study + 'drop = ["area"]\n')
    assert verdicts(bench("check", "--base", "HEAD", *QUICK)[1])["rmse"] == "worse"
    project.write("study.toml", study + "split_seed = 3\n")
    output = bench("check", "--base", "HEAD", *QUICK)[1]
    assert [row["ratio"] for row in output["rows"] if row["metric"] == "rmse"] == [1]
    assert "The base got the new side's split for houses." in output["notes"]

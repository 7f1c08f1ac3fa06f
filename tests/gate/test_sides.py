"""Each side has files and packages of its own. The `bench` fixture watches the user's folder."""

import shutil

import pytest
from support.project import STUDY, TRAIN, Project
from support.wheels import write_wheel

from bench.running.checkout import write_commit, write_working_tree

pytestmark = pytest.mark.slow

CHECK = ("check", "study.toml", "--base", "HEAD", "--max-seconds", 0.01)
CACHING = """\
import joblib
import numpy as np
from pkg import train

@joblib.Memory(".cache", verbose=0).cache
def weights(X, y):
    return train.fit(X, y)(np.eye(X.shape[1]))

def fit(X, y):
    np.save("model.npy", weights(X, y))
    saved = np.load("model.npy")
    return lambda X: X @ saved
"""
# A build backend that adds a generated module, as a compiler would.
BUILDER = """\
import pathlib, subprocess, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    version = subprocess.getoutput("git describe --tags --abbrev=0")
    pathlib.Path("litter").touch()
    with zipfile.ZipFile(f"{folder}/pkg-1-py3-none-any.whl", "w") as wheel:
        for file in pathlib.Path("src/pkg").glob("*.py"):
            wheel.write(file, f"pkg/{file.name}")
        ridge = open("ridge").read()
        wheel.writestr("pkg/helper.py", f"import widget\\nRIDGE, SLEEP_S = {ridge}, 0")
        head = f"Metadata-Version: 2.1\\nName: pkg\\nVersion: {version}\\n"
        wheel.writestr("pkg-1.dist-info/METADATA", head + "Requires-Dist: widget\\n")
        wheel.writestr("pkg-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nTag: py3-none-any\\n")
        wheel.writestr("pkg-1.dist-info/RECORD", "")
    return "pkg-1-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "builder"\nbackend-path = ["."]\n'


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def verdicts(output):
    return {row["metric"]: row["verdict"] for row in output["rows"]}


def test_neither_an_ignored_file_nor_a_cache_is_shared(bench, project):
    project.write(".gitignore", ".cache\nmodel.npy\n")
    project.write("src/pkg/caching.py", CACHING)
    project.write("study.toml", STUDY.replace("pkg.train", "pkg.caching"))
    project.commit()
    project.write("model.npy", "a week of training")
    project.write(".cache/joblib/.gitignore", "*")
    project.helper(ridge=1e5)
    assert verdicts(bench(*CHECK)[1])["rmse"] == "worse"


def test_an_estimator_reads_the_working_folder_and_cannot_write_there(bench, project):
    project.write("model.npy", "a week of training")
    project.write(
        "saving.py",
        "from sklearn.linear_model import Ridge\nclass Saving(Ridge):\n    def fit(self, X, y):\n"
        "        open('study.toml').close(), open('model.npy', 'w').close()\n"
        "        return super().fit(X, y)\n",
    )
    options = ("--dataset", "horsepower", "--repeats", 1)
    assert bench("run", "--estimator", "saving.py:Saving", *options)[0] == 0


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("data/look up.txt", "open('data/look up.txt').close()"),
        ("src/pkg/_version.py", "from pkg import _version"),
    ],
)
def test_a_side_that_lacks_an_ignored_file_says_how_to_name_it(bench, project, name, needs):
    project.write(".gitignore", "data/\n_version.py\n")
    project.write("src/pkg/train.py", f"{needs}\n{TRAIN}")
    project.write(name, "")
    project.commit()
    status, output = bench(*CHECK)
    assert (status, output["verdict"]) == (1, "broken")
    line = f'files = ["{name}"]'
    assert line in output["rows"][0]["reason"]
    project.write("study.toml", STUDY.replace("[run]", f"[run]\n{line}"))
    assert verdicts(bench(*CHECK)[1])["rmse"] == "same"


@pytest.mark.frameworks
def test_each_side_builds_its_own_project_with_its_own_settings_for_uv(
    bench, project, tmp_path_factory, monkeypatch
):
    wheels = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        write_wheel(wheels, "widget", version)
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels), prepend=" ")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    (project.folder / "src/pkg/helper.py").unlink()
    project.write("builder.py", BUILDER)
    project.write("ridge", "1")
    project.write("pyproject.toml", PYPROJECT)
    by_file = STUDY.replace("pkg.train:", "src/pkg/train.py:")
    project.write("study.toml", by_file + 'requirements = ["."]\n')
    project.commit()
    project.git("tag", "1")
    project.write("ridge", "1e5")
    override = '[tool.uv]\noverride-dependencies = ["widget==1.0"]\n'
    project.write("pyproject.toml", PYPROJECT + override)
    output = bench(*CHECK)[1]
    assert verdicts(output).get("rmse") == "worse", output
    assert output["changed"] == ["pkg/helper.py", "widget 2.0 → 1.0"]


def test_a_submodule_is_fetched_at_the_base_where_the_clone_is_shallow(tmp_path):
    inner, outer = Project(tmp_path / "inner"), Project(tmp_path / "outer")
    local = ("-c", "protocol.file.allow=always")
    outer.git(*local, "submodule", "add", f"file://{inner.folder}", "lib")
    base = outer.commit()
    inner.helper(ridge=2)
    inner.commit()
    outer.git("-C", "lib", "pull", "--quiet")
    outer.commit()
    options = ("--depth=2", "--recurse-submodules", "--shallow-submodules")
    outer.git(*local, "clone", *options, f"file://{outer.folder}", clone := tmp_path / "clone")
    write_commit(clone, base, tmp_path / "base")
    write_working_tree(clone, tmp_path / "new")
    found = [(tmp_path / side / "lib/src/pkg/helper.py").read_text() for side in ("base", "new")]
    assert found == ["RIDGE, SLEEP_S = 1, 0\n", "RIDGE, SLEEP_S = 2, 0\n"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_only_the_lfs_files_that_the_working_tree_has_are_downloaded(tmp_path, monkeypatch):
    origin, clone = Project(tmp_path / "origin"), tmp_path / "clone"
    origin.git("lfs", "install", "--local")
    origin.git("lfs", "track", "*.bin")
    for version in ("old", "new"):
        origin.write("used.bin", f"{version} weights")
        origin.write("unused.bin", f"{version} video")
        origin.commit()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
        origin.git("clone", f"file://{origin.folder}", clone)
    origin.git("-C", clone, "lfs", "install", "--local")
    origin.git("-C", clone, "lfs", "pull", "--include", "used.bin")
    write_commit(clone, origin.git("rev-parse", "HEAD~"), base := tmp_path / "base")
    assert (base / "used.bin").read_text() == "old weights"
    assert (base / "unused.bin").read_text().startswith("version https://")

"""An object from Python reaches a worker that can load it, or is refused."""

import shutil
import subprocess
import sys

import pytest
from support.tables import houses

import bench

pytestmark = pytest.mark.slow

OLDER = shutil.which("python3.11")
needs_older = pytest.mark.skipif(not OLDER, reason="needs Python 3.11")


def run(tmp_path, **options):
    return bench.run(data=houses(), target="price", repeats=1, results=tmp_path, **options)


@needs_older
def test_bytecode_is_not_sent_to_another_python(tmp_path):
    with pytest.raises(bench.BenchError, match=r'needs Python 3\.11.*train="FILE\.py:NAME"'):
        run(tmp_path, train=lambda X, y: lambda X: X[:, 0], python=OLDER)
    assert not list(tmp_path.iterdir())


def test_an_object_that_cannot_be_pickled_is_refused(tmp_path):
    with (tmp_path / "log").open("w") as log, pytest.raises(bench.BenchError, match="be sent"):
        run(tmp_path, train=lambda X, y: log.write("x"))


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_a_function_may_use_lazy_imports(tmp_path):
    script = """
lazy import numpy as np
lazy from statistics import fmean
import bench
def fit(X, y):
    return lambda X: np.full(len(X), fmean(y))
assert bench.run(train=fit, dataset="horsepower", repeats=1).ok
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@needs_older
@pytest.mark.frameworks
def test_a_model_trains_on_the_python_that_it_names(cli, tmp_path):
    (tmp_path / "m.py").write_text(
        "import sys\nassert sys.version_info[:2] == (3, 11)\n"
        "def fit(X, y):\n    return lambda X: X[:, 0]\n"
    )
    options = ("--python", OLDER, "--requirements", "numpy", "--dataset", "horsepower")
    row = cli("run", "--train", "m.py:fit", *options, "--repeats", 1, "--format", "json").rows[0]
    assert (row["model"], row["status"]) == ("fit", "ok")

"""Environments are really built, by uv, from wheels that the tests write."""

import os
import zipfile

import pytest
from support.processes import FAULTY, SMALL, Family

from bench.core.errors import Unavailable
from bench.running import environments
from bench.running.progress import SILENT
from bench.study.backend import parse_backend


def write_wheel(folder, name, version):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def adapter(tmp_path, monkeypatch):
    (wheels := tmp_path / "wheels").mkdir()
    write_wheel(wheels, "bench_test_widget", "1.0")
    write_wheel(wheels, "bench_test_widget", "2.0")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_FIND_LINKS", f"{wheels} {os.environ.get('PIP_FIND_LINKS', '')}")
    (path := tmp_path / "mine.py").write_text(
        '# /// script\n# dependencies = ["bench-test-widget"]\n# ///\n'
        "import importlib.util, bench_test_widget\n"
        'assert not importlib.util.find_spec("bench") and not importlib.util.find_spec("pandas")\n'
        + FAULTY.read_text()
    )
    return f"{path}:Steady"


def test_two_first_runs_share_one_isolated_environment(adapter, tmp_path):
    arguments = ("run", *SMALL, "--backend", f"{adapter}==1.0", "--format", "csv")
    commands = [Family().start(tmp_path, *arguments) for _ in range(2)]
    outputs = [command.communicate() for command in commands]
    assert [command.returncode for command in commands] == [0, 0], outputs
    assert all(",1.0," in out for out, _ in outputs)
    assert sum("once only" in err for _, err in outputs) == 1


def test_a_half_built_environment_is_built_again(adapter, monkeypatch):
    backend, real = parse_backend(adapter), environments.uv

    def interrupted(*arguments, **options):
        if arguments[0] == "pip":
            raise KeyboardInterrupt
        return real(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(environments, "uv", interrupted)
        environments.build(backend, "cpu", SILENT)
    assert environments.built(backend, "cpu") is None
    python = environments.build(backend, "cpu", SILENT)
    assert list(python.parents[1].glob("lib/*/site-packages/bench_test_widget.py"))
    assert len(list(python.parents[2].glob("*/pyvenv.cfg"))) == 2  # one folder, and its link


def test_a_release_that_does_not_exist_is_unavailable(adapter):
    with pytest.raises(Unavailable, match=r"bench-test-widget==3\.0"):
        environments.build(parse_backend(f"{adapter}==3.0"), "cpu", SILENT)


def test_a_missing_python_excuses_only_a_default_backend(cli, tmp_path, monkeypatch):
    import bench
    from bench.study import cases

    (path := tmp_path / "old.py").write_text(
        '# /// script\n# requires-python = "==3.99.*"\n# ///\nclass Old: ...\n'
    )
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    done = cli("run", *SMALL, "--backend", f"{path}:Old", "--format", "json")
    assert (done.status, done.rows[0]["status"]) == (1, "unavailable")
    assert "Install that Python" in done.rows[0]["reason"]

    monkeypatch.setattr(cases, "DEFAULT_BACKENDS", (f"{path}:Old", "sklearn"))
    run = bench.run(dataset="bike", model="own,mean", repeats=1, results=tmp_path)
    assert [row.status for row in run.rows] == ["unavailable", "ok"]
    assert run.ok


def test_gpu_builds_keep_the_default_version():
    keras, torch = parse_backend("keras"), parse_backend("torch==2.9.1")
    version = keras.requirements[1].split("==")[1]
    assert keras.requirements_on("gpu")[1] == f"tensorflow[and-cuda]=={version}"
    assert torch.requirements_on("gpu") == ("torch===2.9.1",)
    assert torch.requirements_on("cpu") == ("torch==2.9.1",)

"""Environments are really built, by uv, from wheels that the tests write."""

import contextlib
import http.server
import os
import shutil
import socket
import tarfile
import threading

import pytest
from packaging.tags import platform_tags
from support.processes import FAULTY, SMALL, Family, until
from support.wheels import write_wheel

from bench.core.errors import BenchError
from bench.running import environments
from bench.running.progress import SILENT
from bench.running.resolution import pythons_for
from bench.study.backend import parse_backend
from bench.study.builds import Target
from bench.study.devices import Gpu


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_second_environment_borrows_the_bytecode_of_the_same_releases(adapter):
    one, other = (
        environments.build(parse_backend(f"{adapter}=={version}"), "cpu", SILENT).parents[1]
        for version in ("1.0", "2.0")
    )
    shared = {}
    for name in ("numpy/__pycache__/version", "__pycache__/bench_test_widget"):
        (first,), (second,) = (e.glob(f"lib/*/site-packages/{name}.*.pyc") for e in (one, other))
        shared[first.name.partition(".")[0]] = first.samefile(second)
    assert shared == {"version": True, "bench_test_widget": False}


def first_row(cli, backend, *arguments):
    done = cli("run", *SMALL, "--repeats", 1, "--backend", backend, *arguments, "--format", "json")
    return done.status, done.rows[0]["status"], done.rows[0]["reason"]


def test_a_release_that_does_not_exist_fails(cli, adapter, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    *outcome, reason = first_row(cli, f"{adapter}==3.0")
    assert outcome == [1, "failed"]
    assert "bench-test-widget==3.0" in reason


def test_a_release_for_other_platforms_is_unavailable(cli, adapter, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    write_wheel(tmp_path / "wheels", "bench_test_widget", "3.0", "py3-none-win_amd64")
    assert first_row(cli, f"{adapter}==3.0")[:2] == (1, "unavailable")


@contextlib.contextmanager
def index(monkeypatch, answer):
    """A package index on the loopback address, which `answer` speaks for."""
    methods = {"do_GET": answer, "log_message": lambda *arguments: None}
    handler = type("Handler", (http.server.BaseHTTPRequestHandler,), methods)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        use_index(monkeypatch, server.server_port)
        try:
            yield
        finally:
            server.shutdown()


def use_index(monkeypatch, port):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://me:hunter2@127.0.0.1:{port}/simple")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def test_an_index_that_refuses_is_a_failure(cli, adapter, monkeypatch):
    with index(monkeypatch, lambda request: request.send_error(401)):
        *outcome, reason = first_row(cli, adapter)
    assert outcome == [1, "failed"]
    assert "401" in reason
    assert "hunter2" not in reason


def test_no_network_is_a_failure(cli, adapter, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_index(monkeypatch, deaf.getsockname()[1])
        *outcome, reason = first_row(cli, adapter)
    assert outcome == [1, "failed"]
    assert "connect" in reason.lower()


def test_a_killed_command_leaves_no_uv_running(adapter, tmp_path, monkeypatch):
    asked, over = threading.Event(), threading.Event()
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "600")
    with index(monkeypatch, lambda request: (asked.set(), over.wait())):
        family = Family()
        try:
            with family.start(tmp_path, "run", *SMALL, "--backend", adapter) as command:
                until(asked.is_set)
                running = {process.name() for process in family.alive()}
                command.kill()
            assert "uv" in running
            until(lambda: not family.alive(), 20)
        finally:
            over.set()
            family.kill()


@pytest.fixture
def installed(adapter, tmp_path, monkeypatch):
    """The framework's module in this Python, and an adapter that measures any version of it."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", f"{site}:{os.environ.get('PYTHONPATH', '')}")
    (path := tmp_path / "mine.py").write_text(
        '# /// script\n# dependencies = ["bench-test-widget"]\n'
        '# [tool.bench]\n# imports = ["bench_test_widget"]\n# ///\n'
        f"import bench_test_widget as widget\n{FAULTY.read_text()}\n"
        "class Placed(Steady):\n"
        "    is_cpu_build = staticmethod(lambda: hasattr(widget, 'CPU_ONLY'))\n"
        "    def device(self): return self.task.device\n"
    )
    return site / "bench_test_widget.py", f"{path}:Placed"


@pytest.mark.slow
def test_a_framework_that_does_not_import_fails_and_is_not_replaced(cli, installed):
    module, backend = installed
    environments.build(parse_backend(backend), "cpu", SILENT)  # a working one lies ready
    module.write_text("raise ImportError('undefined symbol: frob')")
    *outcome, reason = first_row(cli, backend)
    assert outcome == [1, "failed"]
    assert "undefined symbol: frob" in reason
    doctor = cli("doctor", "--backend", backend, "--format", "json")
    assert (doctor.status, doctor.rows[0]["status"]) == (1, "failed")
    assert "undefined symbol: frob" in doctor.rows[0]["reason"]


@pytest.mark.slow
def test_a_cpu_build_is_replaced_only_for_a_gpu(cli, installed, nvidia_smi, tmp_path):
    module, backend = installed
    module.write_text("CPU_ONLY = True")
    nvidia_smi("One")
    assert first_row(cli, backend)[:2] == (0, "ok")
    assert not (tmp_path / "cache" / "environments").exists()
    done = cli("run", *SMALL, "--repeats", 1, "--backend", backend, "--device", "gpu", "--details")
    assert done.status == 0
    assert "bench-test-widget is a CPU build" in " ".join(done.out.split())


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

    shutil.copy(FAULTY, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cases, "DEFAULT_BACKENDS", ("old.py:Old", "faulty.py:Steady"))
    run = bench.run(dataset="bike", model="own", epochs=1, repeats=1, results=tmp_path)
    assert {row.status for row in run.rows} == {"unavailable", "ok"}
    assert run.ok


@pytest.mark.slow
def test_a_python_with_a_wheel_is_taken_before_a_source_build(adapter, tmp_path):
    try:
        environments.uv("python", "find", "--no-python-downloads", "3.11")
    except BenchError:
        pytest.skip("needs Python 3.11")
    wheels, name = tmp_path / "wheels", "bench_test_widget"
    write_wheel(wheels, name, "3.0", f"cp311-cp311-{next(iter(platform_tags()))}")
    (source := tmp_path / f"{name}-3.0").mkdir()
    (source / "PKG-INFO").write_text(f"Metadata-Version: 2.2\nName: {name}\nVersion: 3.0\n")
    (source / "setup.py").write_text("raise SystemExit('a compiler is needed')")
    with tarfile.open(wheels / f"{source.name}.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    python = environments.build(parse_backend(f"{adapter}==3.0"), "cpu", SILENT)
    assert list(python.parents[1].glob(f"lib/python3.11/*/{name}.py"))


def test_mxnet_never_gets_a_python_that_a_worker_refuses():
    assert pythons_for(parse_backend("mxnet"), "3.15") == ["3.11", "3.10"]


@pytest.fixture
def torch_wheels(tmp_path, monkeypatch):
    """Builds an environment from empty wheels with these versions, and gives the one it took."""

    def build(gpu, *versions, **variables):
        (wheels := tmp_path / "wheels").mkdir()
        for name, version in [("numpy", "2.0"), *(("torch", version) for version in versions)]:
            write_wheel(wheels, name, version)
        defaults = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "BENCH_CACHE_DIR": tmp_path}
        for name, value in (defaults | variables).items():
            monkeypatch.setenv(name, str(value))
        python = environments.build(parse_backend("torch==2.13.0"), gpu, SILENT)
        return next(python.parents[1].glob("lib/*/*/torch-*")).stem.removeprefix("torch-")

    return build


@pytest.mark.skipif(Target.platform != "linux-x86_64", reason="other platforms have other builds")
@pytest.mark.parametrize(
    ("driver", "offered", "taken"),
    [
        (None, ["", "+cpu", "+cu126"], "+cpu"),
        (None, [""], ""),
        (580, ["", "+cpu"], ""),
        (580, ["", "+cpu", "+cu126"], "+cu126"),
        (550, ["", "+cpu", "+cu126", "+cu130"], "+cu126"),
    ],
)
def test_pytorch_s_build_is_taken_from_the_user_s_own_wheels(torch_wheels, driver, offered, taken):
    gpu = Gpu("GPU-0", "T4", driver, 7.5) if driver else "cpu"
    assert torch_wheels(gpu, *(f"2.13.0{tag}" for tag in offered)) == f"2.13.0{taken}"


def test_an_extra_index_is_searched_beside_the_main_one(adapter, tmp_path, monkeypatch):
    """As PyTorch's indexes do, it holds a package that is needed, in another version."""
    (page := tmp_path / "extra" / "bench-test-widget").mkdir(parents=True)
    (main := tmp_path / "main" / "bench-test-widget").mkdir(parents=True)
    (numpy := tmp_path / "main" / "numpy").mkdir()
    for folder, version in ((page, "7.0"), (main, "8.0"), (numpy, "2.0")):
        write_wheel(folder, folder.name.replace("-", "_"), version)
        (wheel,) = folder.iterdir()
        (folder / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    monkeypatch.setenv("UV_DEFAULT_INDEX", main.parent.as_uri())
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", page.parent.as_uri())
    monkeypatch.delenv("PIP_FIND_LINKS")
    for version in ("7.0", "8.0"):
        python = environments.build(parse_backend(f"{adapter}=={version}"), "cpu", SILENT)
        assert list(python.parents[1].glob(f"lib/*/*/bench_test_widget-{version}.dist-info"))

"""`--pytest` and `--command`, on a team's repository."""

import pytest
from support.project import Project

import bench as api
from bench.core.errors import BenchError
from bench.gate.work.kinds import take_work

LIBRARY = """
def total(n):
    return sum(range(n * {work})) // {work} ** 2 > 0

def steady(n):
    return sorted(range(n))
"""
BENCHMARKS = """
import pytest
from pkg import library

@pytest.fixture
def size():
    return 2000

@pytest.mark.benchmark(group="sums", disable_gc=True)
@pytest.mark.parametrize("times", [1])
def test_total(benchmark, size, times):
    benchmark.extra_info["size"] = size
    assert benchmark(library.total, n=size * times)
    assert benchmark.stats.stats.mean > 0

def test_decorated(benchmark):
    @benchmark
    def result():
        return library.steady(1)
    assert result == [0]

def test_pedantic(benchmark, record):
    def setup():
        record.append("setup")
        return (5000,), {}
    options = {"setup": setup, "teardown": record.append, "rounds": 19, "warmup_rounds": 1}
    assert len(benchmark.pedantic(library.steady, **options)) == 5000
    assert record == ["setup", 5000] * 20

def test_iterations(benchmark):
    calls = []
    def call(n):
        calls.append(n)
        return library.steady(n)
    assert benchmark.pedantic(call, (500,), rounds=2, iterations=1001)[-1] == 499
    assert len(calls) == 2003  # the last is for the result

def test_no_benchmark():
    raise AssertionError
"""
QUICKLY = ("--threshold", "0.5", "--max-seconds", "0.01")


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("src/pkg/library.py", LIBRARY.format(work=1))
    project.write("pytest.ini", "[pytest]\naddopts = --benchmark-skip -n 2 -x\n")
    project.commit()
    return project


def verdicts(data):
    return {row["model"]: row["verdict"] for row in data["rows"]}


@pytest.mark.slow
def test_an_unchanged_suite_finds_the_slower_function_and_no_other(bench, project):
    project.write("benchmarks/test_speed.py", BENCHMARKS)
    project.write(
        "benchmarks/conftest.py",
        "import pytest\nrecord = pytest.fixture(lambda: [], name='record')",
    )
    project.write("src/pkg/library.py", LIBRARY.format(work=4))
    status, data = bench("check", "--base", "main", "--pytest", "benchmarks", *QUICKLY)
    found = verdicts(data)
    assert (status, found.pop("test_total[1]")) == (1, "worse")
    assert len(found) == 3 and set(found.values()) <= {"same", "inconclusive"}
    row = data["rows"][0]
    assert (row["dataset"], row["backend"], row["metric"]) == (
        "benchmarks/test_speed.py",
        "pytest",
        "train_s",
    )
    assert data["hotspots"][0]["function"] == "total (library.py)"


LONG_ROUNDS = """
import time

def test_long(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(time.sleep(0.07)), rounds=4)
    with open({log!r}, "a") as log:
        print(len(calls), file=log)
"""


@pytest.mark.slow
def test_long_rounds_run_as_written_and_then_fewer_times(bench, project, tmp_path_factory):
    log = tmp_path_factory.mktemp("outside") / "rounds"
    project.write("benchmarks/test_speed.py", LONG_ROUNDS.format(log=str(log)))
    bench("check", "--base", "main", "--pytest", "benchmarks", *QUICKLY)
    rounds = log.read_text().split()
    assert set(rounds) == {"4", "1"} and len(rounds) == 8


TROUBLED = """
import os, time, pytest
from pkg import helper

NEW = helper.RIDGE == 2

def test_crashes(benchmark):
    benchmark(lambda: NEW and os._exit(3))

def test_hangs(benchmark):
    benchmark(lambda: NEW and time.sleep(99))

def test_fails(benchmark):
    assert not benchmark(lambda: NEW)

def test_is_new(benchmark):
    benchmark(lambda: 1 / NEW)

@pytest.mark.skipif(NEW, reason="not today")
def test_is_skipped(benchmark):
    benchmark(int)

def test_is_broken(benchmark):
    benchmark(lambda: 1 / 0)

def test_is_fine(benchmark):
    benchmark(sorted, range(500))
"""


@pytest.mark.slow
def test_trouble_in_one_test_neither_stalls_nor_shifts_the_others(bench, project):
    project.write("bench/test_troubled.py", TROUBLED)
    project.write("bench/test_unloadable.py", "from pkg.helper import RIDGE\nassert RIDGE == 1")
    project.write("bench/test_never_loads.py", "import absent_module")
    project.write("bench/__init__.py", "")  # which hides our own package
    project.helper(ridge=2)
    status, data = bench("ab", "--base", "main", "--pytest", "bench", "--timeout", "1.5", *QUICKLY)
    (never,) = (row for row in data["rows"] if "never" in row["dataset"])
    data["rows"].remove(never)
    found = verdicts(data)
    assert never["verdict"] == "broken"
    assert found.pop("test_is_fine") in ("same", "inconclusive")
    worse = ("test_crashes", "test_hangs", "test_fails", "collection")
    assert (status, found) == (1, dict.fromkeys(worse, "worse") | {"test_is_broken": "broken"})
    assert data["added"] == ["bench/test_troubled.py::test_is_new"]
    assert (
        "Skipped, though the base runs it: bench/test_troubled.py::test_is_skipped."
        in data["notes"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ("--base", "main", "--pytest", "src"),
            "selects no test that uses the `benchmark` fixture",
        ),
        (("--base", "main", "--pytest", "src --no-such"), "unrecognized arguments"),
        (("--base", "main", "--command", "no-such-program"), 'there is no "no-such-program"'),
        (("--base", "main", "--command", "true", "--epochs", "3"), "--epochs is for a study"),
        (("--command", "true"), "Give --base REF"),
    ],
)
def test_a_bad_request_is_named(bench, project, arguments, message):
    assert bench("check", *arguments)[0] == 2
    assert message in bench.errors


def test_a_command_is_split_as_a_shell_would_and_nothing_is_expanded():
    assert take_work({"command": "A=1 x 'a b' \"$c;\" d\\&"}).words == (
        "env",
        "A=1",
        "x",
        "a b",
        "$c;",
        "d&",
    )
    for text in ("a && b", "a > log", "a $HOME", "a 'b"):
        with pytest.raises(BenchError):
            take_work({"command": text})


SCRIPT = """
import os, subprocess, sys
from pkg.helper import RIDGE

assert not os.path.exists("model.pt")
open("model.pt", "w").close()
child = f"data = b'x' * {RIDGE * 30_000_000}; import time; time.sleep(0.1); sum(data[:10**7])"
subprocess.run([sys.executable, "-S", "-c", child], check=True)
"""


@pytest.mark.slow
def test_a_commands_children_count_and_each_run_has_its_own_files(bench, project):
    project.write("train.py", SCRIPT)
    project.commit()
    project.helper(ridge=9)
    status, data = bench(
        "check", "--base", "main", "--command", "python train.py", "--max-seconds", "0.01"
    )
    found = {row["metric"]: (row["verdict"], row["backend"]) for row in data["rows"]}
    assert (status, found) == (1, dict.fromkeys(("train_s", "peak_rss_mb"), ("worse", "command")))


def test_a_command_that_fails_is_a_finding_with_the_end_of_its_output(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("train.py", "from pkg.helper import RIDGE\nassert RIDGE == 1, 'too much ridge'")
    project.commit()
    project.helper(ridge=2)
    found = api.check(base="main", command="python train.py", progress=False)
    assert not found.ok and "too much ridge" in " ".join(found.table().split())


@pytest.mark.slow
def test_bisect_runs_todays_benchmarks_on_each_commit(bench, project):
    good = project.commit()
    project.write("src/pkg/library.py", LIBRARY.format(work=4))
    bad = project.commit()
    project.commit()
    test = "from pkg.library import total\ndef test_total(benchmark):\n    benchmark(total, 2000)"
    project.write("test_today.py", test)
    status, data = bench("bisect", "--base", good, "--pytest", "test_today.py", *QUICKLY)
    assert (status, data["first_bad"]) == (1, bad)

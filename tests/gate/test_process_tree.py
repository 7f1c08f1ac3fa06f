"""A side's costs are those of all its threads and processes. CPU time holds under any load."""

import sys
from contextlib import closing

import pytest

from bench.running.executor import measure
from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.study.load import load_study

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")]

CODE = """\
import multiprocessing, subprocess, sys, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

def work(seconds=0.3):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))

def hoard():
    held = bytearray(b"x" * 300 * 2**20)
    time.sleep(1)

def in_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start(), child.join()

def _check_gradients():
    import statistics
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        statistics.stdev(range(50))

POOL = ProcessPoolExecutor(1)
WAYS = {
    "here": work,
    "thread": lambda: ThreadPoolExecutor(1).submit(work).result(),
    "child": lambda: in_child(work),
    "lasting pool": lambda: POOL.submit(work).result(),
    "sleep in a thread": lambda: ThreadPoolExecutor(1).submit(time.sleep, 0.3).result(),
    "memory": lambda: in_child(hoard),
    "checks": lambda: (WAYS["thread"](), _check_gradients()),
}

def fit(X, y, way):
    WAYS[way]()
    return lambda X: X[:, 0]
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    (file := tmp_path_factory.mktemp("code") / "ways.py").write_text(CODE)

    def plan(way):
        models = {"mine": {"train": f"{file}:fit", "params": {"way": way}}}
        return make_plan(load_study({"models": models}, model="mine", dataset="horsepower"))

    with closing(WorkerPool(plan("here").deployment(this_machine()))) as pool:
        yield lambda way, **more: measure(pool, plan(way).job(0, 0), shares_core=True, **more)


@pytest.mark.parametrize("way", ["here", "thread", "child", "lasting pool"])
def test_the_same_work_takes_the_same_time_wherever_it_runs(measured, way):
    metrics = measured(way).trial.metrics
    assert 0.299 < metrics["train_cpu_s"] < 0.36
    assert metrics["train_s"] < 0.5


def test_a_sleep_in_a_thread_is_blocked_time(measured):
    metrics = measured("sleep in a thread").trial.metrics
    assert metrics["train_cpu_s"] < 0.05 and metrics["train_s"] > 0.2


def test_a_childs_memory_counts(measured):
    usual, more = (measured(way).trial.metrics["peak_rss_mb"] for way in ("here", "memory"))
    assert 290 < more - usual < 630


def test_a_profile_names_the_users_functions_in_any_thread(measured):
    profile = measured("checks", profile=True).profile
    assert sorted(profile, key=profile.get)[-2:] == ["_check_gradients (ways.py)", "work (ways.py)"]

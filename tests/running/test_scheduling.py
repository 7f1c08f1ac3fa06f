import json
import os
import subprocess
from itertools import combinations

import pytest
from support.fake import Fake
from support.processes import SMALL, Family, faulty, until

from backends.messages import Failure
from bench.running.machine import usable_cores
from bench.running.runner import Context, run_study
from bench.store.run import read_run
from bench.study.load import load_study

two_cores = pytest.mark.skipif(len(usable_cores()) < 2, reason="needs two cores")


def epochs(log):
    lines = map(str.split, log.read_text().splitlines())
    return sorted((float(a), float(b), pid, cores, trim) for pid, cores, a, b, trim in lines)


def only_run(folder):
    (path,) = folder.glob("*.jsonl")
    return read_run(path)


def errors(run):
    return {
        (trial.case, trial.seed): (trial.status, trial.metrics.get("rmse")) for trial in run.trials
    }


def test_backends_take_turns_in_shuffled_order_on_one_executor(tmp_path):
    fake, study = Fake(), load_study(dataset="bike", model="own", loop="tuned", repeats=20)
    assert run_study(study, Context(results=tmp_path, open_executor=fake.open)).ok
    turns = [[call.case.backend for call in fake.calls[i : i + 3]] for i in range(0, 60, 3)]
    assert [call.request.seed for call in fake.calls] == sorted([*range(20)] * 3)
    assert all(sorted(turn) == ["keras", "mxnet", "torch"] for turn in turns)
    assert {turn[0] for turn in turns} == {"keras", "mxnet", "torch"}
    assert [executor.closed for executor in fake.executors] == [True]


@two_cores
def test_each_job_has_its_own_cores_and_no_trial_is_made_twice(tmp_path):
    fake, study = Fake(), load_study(dataset="bike", loop="tuned", repeats=7)
    run = run_study(study, Context(results=tmp_path, open_executor=fake.open), jobs=2)
    first, second = (set(executor.deployment.cores) for executor in fake.executors)
    assert first and second and not first & second
    assert len(fake.calls) == len(run.trials) == 8 * 7


def test_resuming_makes_only_what_is_missing_and_remembers_the_machine(tmp_path):
    study = load_study(dataset="bike", model="own", backend="torch", loop="tuned")
    broken = Fake(lambda call: Failure("failed", "boom") if call.request.seed == 3 else {})
    first = run_study(study, Context(results=tmp_path, machine="ci", open_executor=broken.open))
    fake = Fake()
    run = run_study(study, Context(open_executor=fake.open), resume=first.path)
    assert (first.ok, run.ok, [call.request.seed for call in fake.calls]) == (False, True, [3])
    assert {trial.machine for trial in run.trials} == {"ci"}


@pytest.mark.parametrize(("gone", "ok"), [({"mxnet"}, True), ({"keras", "torch", "mxnet"}, False)])
def test_a_run_that_trained_no_network_is_not_ok(tmp_path, gone, ok):
    fake = Fake(
        lambda call: Failure("unavailable", "no wheel") if call.case.backend in gone else {}
    )
    study = load_study(dataset="bike", repeats=1)
    assert run_study(study, Context(results=tmp_path, open_executor=fake.open)).ok == ok


@two_cores
@pytest.mark.slow
def test_a_training_function_has_one_core_and_a_framework_may_use_all(cli, tmp_path):
    log = tmp_path / "log"
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def fit(X, y):\n"
        "    assert len(os.sched_getaffinity(0)) == 1\n"
        "    return lambda X: X[:, 0]\n"
    )
    cli("run", "--dataset", "bike", "--train", "mine.py:fit", "--repeats", 1, "--results", "mine")
    assert only_run(tmp_path / "mine").ok
    cli("run", *SMALL, *faulty("Logged", "AlsoLogged"), env={**os.environ, "EPOCH_LOG": str(log)})
    assert [cores.count("+") + 1 for *_, cores, _ in epochs(log)] == [len(usable_cores())] * 20


@two_cores
@pytest.mark.slow
def test_jobs_run_side_by_side_on_their_own_cores(cli, tmp_path):
    log, study = tmp_path / "log", ("run", *SMALL, *faulty("Logged"), "--repeats", 8)
    cli(*study, "--jobs", 2, "--results", "two", env={**os.environ, "EPOCH_LOG": str(log)})
    together = [(a, b) for a, b in combinations(epochs(log), 2) if b[0] < a[1]]
    assert together
    assert all(a[3] != b[3] for a, b in together)
    cli(*study, "--results", "one", env={**os.environ, "EPOCH_LOG": str(log)})
    one, two = only_run(tmp_path / "one"), only_run(tmp_path / "two")
    assert (one.header.jobs, two.header.jobs) == (1, 2)
    assert errors(one) == errors(two)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on the loopback interface, each in a folder of its own."""
    family, file = Family(EPOCH_LOG=str(tmp_path / "log")), tmp_path / "scheduler.json"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    started = []
    for i, role in enumerate([("scheduler", "--port", 0), *[("worker", "--nthreads", 2)] * 2]):
        (folder := tmp_path / f"node{i}").mkdir()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        arguments = (*role, *local, "--scheduler-file", file)
        started.append(family.start(folder, *arguments, module="dask", **quiet))
    try:
        from distributed import Client

        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield family, address
    finally:
        family.kill()
        for process in started:
            process.wait()


@pytest.mark.frameworks
def test_a_dask_cluster_gives_the_same_errors_though_a_node_dies(cli, tmp_path, cluster):
    family, address = cluster
    backends = faulty("Logged")[1] + ",sklearn"
    study = ("run", *SMALL, "--model", "linear", "--backend", backends, "--repeats", 12)
    command = Family().start(tmp_path, *study, "--scheduler", address, "--results", "dask")
    until((tmp_path / "log").exists)
    listening = [c for p in family.alive() for c in p.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    family.workers()[0].parent().kill()
    _, err = command.communicate()
    assert command.returncode == 0, err
    until(lambda: not family.workers(), 30)
    assert {epoch[4] for epoch in epochs(tmp_path / "log")} == {"None"}

    cli(*study, "--results", "here", env=family.environment)
    remote, local = only_run(tmp_path / "dask"), only_run(tmp_path / "here")
    assert errors(remote) == errors(local)
    assert remote.header.jobs == 2
    assert address not in remote.path.read_text()

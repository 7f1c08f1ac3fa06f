import json
import os
import subprocess
from itertools import combinations, pairwise

import pytest
from support.processes import SMALL, Family, faulty, until

from bench.running.machine import usable_cores
from bench.running.plan import make_plan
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


def test_backends_take_turns_in_shuffled_order():
    plan = make_plan(load_study(dataset="bike", model="own", repeats=20))
    turns = [[case.backend for _, case in block.cases] for block in plan.blocks()]
    assert all(sorted(turn) == ["keras", "mxnet", "torch"] for turn in turns)
    assert {turn[0] for turn in turns} == {"keras", "mxnet", "torch"}


def test_one_worker_computes_at_a_time_on_one_core(cli, tmp_path):
    log = tmp_path / "log"
    cli("run", *SMALL, *faulty("Logged", "AlsoLogged"), env={**os.environ, "EPOCH_LOG": str(log)})
    logged = epochs(log)
    assert len(logged) == 20
    assert all(first[1] <= second[0] for first, second in pairwise(logged))
    assert all("+" not in cores for _, _, _, cores, _ in logged)


@two_cores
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


def test_a_dask_cluster_gives_the_same_errors_though_a_node_dies(cli, tmp_path, cluster):
    family, address = cluster
    backends = faulty("Logged")[1] + ",torch,sklearn"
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

"""The pool of workers, with supervisors that start nothing."""

from contextlib import closing
from unittest.mock import Mock

from bench.running.machine import this_machine
from bench.running.plan import make_plan
from bench.running.pool import WorkerPool
from bench.study.load import load_study


def test_a_worker_may_be_added_while_another_is_awaited(monkeypatch):
    plan = make_plan(load_study(dataset="bike", model="own", backend="keras,torch"))
    first, second = plan.cases
    supervisor = Mock(join=lambda: pool.start([second]))
    monkeypatch.setattr("bench.running.pool.Supervisor", lambda *arguments: supervisor)
    with closing(WorkerPool(plan.deployment(this_machine()))) as pool:
        assert pool.started(first) is supervisor.started
    assert supervisor.close.call_count == 2

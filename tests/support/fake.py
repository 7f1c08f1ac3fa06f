"""An executor that trains nothing and reads no clock, for tests of scheduling and of the gates."""

from dataclasses import dataclass

import numpy as np

from backends.messages import Failure, Loaded, Pause, Ready, Train, Trained
from bench.core.case import Case
from bench.running.executor import Started

_LOADED = Loaded(packages={"python": "3.11.7", "numpy": "2.0.0", "adapter": "fake"}, files={})


@dataclass(frozen=True)
class Call:
    process: int  # the executor's number
    case: Case
    request: Train


class Fake:
    """`answer` gives a call's `Failure`, or its metrics, with `epoch_s` and `error` if it likes."""

    def __init__(self, answer=lambda call: {}):
        self.answer, self.calls, self.executors = answer, [], []

    def open(self, deployment, progress):
        self.executors.append(_Executor(self, deployment, len(self.executors)))
        return self.executors[-1]


class _Executor:
    def __init__(self, fake, deployment, number):
        self.deployment, self.closed, self._fake, self._number = deployment, False, fake, number

    def start(self, cases):
        pass

    def started(self, case):
        return Started(Ready(loaded=_LOADED, overridden={}))

    def train(self, case, request, on_pause):
        self._fake.calls.append(call := Call(self._number, case, request))
        if isinstance(given := self._fake.answer(call), Failure):
            return given
        on_pause(Pause("starting"))
        on_pause(Pause("finished"))
        metrics = dict(given)
        epoch_s = tuple(metrics.pop("epoch_s", [0.01] * 10))[: request.stop_after]
        predicted = np.full(len(request.x_test), metrics.pop("error", 0.0))
        timed = {"train_s": sum(epoch_s), "train_cpu_s": sum(epoch_s)}
        whole = {"predict_s": 1e-3, "predict_latency_s": 1e-4, "peak_rss_mb": 300.0}
        return Trained(
            metrics=timed | ({} if request.stop_after else whole) | metrics,
            n_train=request.n_train,
            n_validation=len(request.y_fit) - request.n_train,
            n_features=request.x_test.shape[1],
            epoch_s=epoch_s,
            predicted=None if request.stop_after else predicted,
            profile={"step (model.py)": sum(epoch_s), "log (util.py)": 0.01}
            if request.profile
            else {},
            loaded=_LOADED,
        )

    def kill(self):
        pass

    def close(self):
        self.closed = True

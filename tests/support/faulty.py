"""Backends that misbehave, for tests of faults and scheduling."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


class Steady:
    """Predictions that depend on the data, the weights and the orders, at almost no cost."""

    def __init__(self, task):
        self.task = task

    def reset(self, weights, seed):
        self.seed, self.slope = seed, weights[0][:, 0]

    def fit(self, x, y, orders, on_epoch):
        for order in orders:
            self.level = y[order[:20]].mean()
            if len(orders) > 1:  # not while warming up
                self.epoch()
            on_epoch(self.loss())

    def epoch(self):
        pass

    def loss(self):
        return 1.0

    def predict(self, x):
        return self.level + x @ self.slope

    def synchronize(self):
        pass

    def device(self):
        return "cpu"


class Slow(Steady):
    def epoch(self):
        time.sleep(0.02)


class Logged(Steady):
    """Records when and on which cores each epoch ran."""

    def epoch(self):
        began = time.time()
        time.sleep(0.05)
        cores = "+".join(map(str, sorted(os.sched_getaffinity(0))))
        trim = os.environ.get("MALLOC_TRIM_THRESHOLD_")
        with Path(os.environ["EPOCH_LOG"]).open("a") as log:
            print(os.getpid(), cores, began, time.time(), trim, file=log)


class AlsoLogged(Logged):
    pass


class Noisy(Steady):
    def epoch(self):
        print('{"status": "failed", "arrays": []}', flush=True)
        os.write(1, b"\x93NUMPY\xff\n")


class Crashing(Steady):
    def epoch(self):
        if self.seed == 0:
            os.kill(os.getpid(), signal.SIGSEGV)


class Exiting(Steady):
    def epoch(self):
        sys.exit(3)


class Raising(Steady):
    def epoch(self):
        if not os.environ.get("MENDED"):
            raise OSError(f"no {Path.home()}/secret/key.txt at https://me:hunter2@example.test/x")


class Diverging(Steady):
    def loss(self):
        return np.nan


class Hanging(Steady):
    def epoch(self):
        if self.seed == 0:
            subprocess.run([sys.executable, "-c", "import time; time.sleep(600)"])


class Columnar(Steady):
    def predict(self, x):
        return super().predict(x)[:, None]


class Misplaced(Steady):
    def device(self):
        return "gpu"

"""PyTorch's adapter with a fault that `live` chooses, in the tuned loop without dropout only."""

import time

from backends.adapters.torch import TorchRegressor

FAULT, SIZE = "none", 0.0


class Subject(TorchRegressor):
    def __init__(self, task):
        super().__init__(task)
        self.fault = FAULT if task.loop == "tuned" and not task.model.dropout else "none"

    def fit(self, x, y, orders, on_epoch):
        if self.fault == "epochs":
            orders = orders[: max(1, round(SIZE * len(orders)))]
        began = time.process_time()

        def after_epoch(loss):
            nonlocal began
            extra_s = SIZE * (time.process_time() - began)
            until = time.process_time() + extra_s
            while self.fault == "work" and time.process_time() < until:
                pass
            if self.fault == "sleep":
                time.sleep(extra_s)
            on_epoch(loss)
            began = time.process_time()

        super().fit(x, y, orders, after_epoch)

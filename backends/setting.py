"""What a trial's stages have in common: its task, its rows and their order."""

import contextlib
from dataclasses import dataclass
from typing import Any

from backends import clock
from backends.code import load
from backends.frames import Frame, FrameColumn
from backends.inputs import Inputs, copied, rows_of
from backends.messages import Train
from backends.protocol import Orders, Regressor, Task
from backends.seeding import batch_orders


@dataclass(frozen=True)
class Setting:
    request: Train
    task: Task[Any]
    x: Any  # the training rows, then the validation rows, in the form that the model takes
    y: Any
    x_test: Any
    orders: Orders
    cores: int

    def new_clock(self) -> clock.Clock:
        return clock.Clock(alone=self.request.shares_core, cores=self.cores)

    def n_train(self, regressor: Regressor) -> int:
        """A model that trains itself and does not validate gets the validation rows too."""
        holds_out = self.task.model.has_loops or self.request.searching
        holds_out = holds_out or getattr(regressor, "takes_validation", False)
        return self.request.n_train if holds_out else len(self.y)

    @property
    def x_validation(self) -> Any:
        return rows_of(self.x, slice(self.request.n_train, None))

    def rows_for(
        self, regressor: Regressor, most: int | None = None
    ) -> tuple[Any, Any, dict[str, Any]]:
        """The `x`, `y` and keywords of `fit`. Rows that are needed again are copied."""
        n_train, keywords = self.n_train(regressor), {}
        if getattr(regressor, "takes_validation", False):
            held_out = slice(n_train, most and n_train + most)
            keywords["validation"] = tuple(copied(rows_of(a, held_out)) for a in (self.x, self.y))
        x, y = (rows_of(a, slice(min(n_train, most or n_train))) for a in (self.x, self.y))
        return (copied(x), copied(y), keywords) if most else (x, y, keywords)


def setting_of(request: Train, loop: str, device: str, cores: int) -> Setting:
    model = request.model
    x, x_test = (
        a.to_pandas() if isinstance(a, Frame) else a for a in (request.x_fit, request.x_test)
    )
    y: Any = request.y_fit
    if isinstance(request.x_fit, Frame):
        y = Frame((FrameColumn(name="y", values=y),)).to_pandas()["y"]
    inputs = Inputs(x.shape[1])
    if model.has_loops and model.code:
        with contextlib.suppress(Exception):  # the adapter will say what is wrong with the code
            inputs = Inputs.named_by(load(model.code), x.shape[1], request.columns)
        x, x_test = inputs.of(x), inputs.of(x_test)
    task = Task(
        model=model,
        n_rows=request.n_train if model.has_loops else len(y),
        inputs=inputs,
        loop=loop,
        device=device,
        shuffle=request.shuffle,
        verifying=request.verifying,
        dense_gradients=request.dense_gradients,
        rounds=request.rounds,
    )
    orders: Any = request.orders
    if orders is None:
        orders = batch_orders(model.epochs or 0, task.n_rows, request.seed)
    return Setting(request, task, x, y, x_test, orders, cores)

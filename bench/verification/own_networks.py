"""The user's own network has no reference, so its loops are compared with `stock`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace as with_fields

from backends.messages import Failure, Train
from backends.protocol import Array
from bench.core.case import Case
from bench.preparing.split import Split
from bench.running.executor import Executor
from bench.verification.check import BATCH, EPOCHS, N_ROWS, N_TEST, Check, deviation
from bench.verification.tolerances import TOLERANCES

SEEDS = 3  # rounding can switch a ReLU on one seed, but a fault shows on all

# A bias before a normalisation has no gradient but rounding error, which a small ε makes a step.
_SETTINGS: dict[str, Any] = {"epochs": EPOCHS, "batch_size": BATCH, "epsilon": 1e-3}
_STILL_RANDOM = Failure(
    "unavailable",
    "with dropout off, stock still trains differently each time, so none can match it",
)
_SPARSE = (
    "it agrees once an embedding's gradients are dense. On TensorFlow they are sparse, and Keras's "
    "optimisers square those of a repeated index before they add them up, which no loop changes"
)


class LoopComparison:
    """One model's cases, on rows of its dataset: random ones may be no input to an embedding."""

    def __init__(self, executor: Executor, cases: Sequence[Case], split: Split) -> None:
        self._executor = executor
        x, y, x_test = (np.asarray(a, np.float32) for a in (split.x_fit, split.y_fit, split.x_test))
        n_rows = min(N_ROWS, split.n_train)
        self._x, self._y, self._x_test = x[:n_rows], y[:n_rows], x_test[:N_TEST]
        held_out = slice(split.n_train, split.n_train + N_TEST)  # callbacks may watch these
        self._x_held, self._y_held, self._columns = x[held_out], y[held_out], split.columns
        backends = executor.deployment.backends
        self._stocks = {
            case.worker: with_fields(case, loop="stock")
            for case in cases
            if "stock" in backends[case.backend].abilities.loops
        }
        self._known: dict[Hashable, Array | Failure] = {}
        executor.start([*self._stocks.values(), *cases])

    def _predictions(
        self, case: Case, seed: int, *, again: bool = False, dense: bool = False
    ) -> Array | Failure:
        if (key := (case.worker, seed, again, dense)) not in self._known:
            # `stock` takes rows as they come. The others get them shuffled, and the way back.
            places = np.arange(len(self._y))
            if case.loop != "stock":
                np.random.RandomState(seed).shuffle(places)
            request = Train(
                case=case.model,
                model=replace(case.definition, **_SETTINGS),  # type: ignore[type-var]
                seed=seed,
                x_fit=np.concatenate([self._x[places], self._x_held]),
                y_fit=np.concatenate([self._y[places], self._y_held]),
                n_train=len(places),
                x_test=self._x_test,
                columns=self._columns,
                shuffle=False,
                verifying=True,
                dense_gradients=dense,
                orders=np.tile(places.argsort().astype(np.int32), (EPOCHS, 1)),
            )
            reply = self._executor.train(case, request, lambda pause: None)
            self._known[key] = reply if isinstance(reply, Failure) else np.asarray(reply.predicted)
        return self._known[key]

    def _standard(self, case: Case) -> Case | None:
        """A loop's own `stock`. For a `stock` loop it is the first one that trains, even itself."""
        own = [self._stocks[case.worker]] if case.worker in self._stocks else []
        alike = [stock for stock in self._stocks.values() if stock.precision == case.precision]
        candidates = own if own and case.loop != "stock" else alike
        return next(
            (c for c in candidates if not isinstance(self._predictions(c, 0), Failure)), None
        )

    def _distance(
        self, standard: Case, case: Case, seed: int, dense: bool = False
    ) -> float | Failure:
        expected = self._predictions(standard, seed, dense=dense)
        predicted = self._predictions(case, seed, again=case.worker == standard.worker, dense=dense)
        if isinstance(expected, Failure):
            return expected
        return predicted if isinstance(predicted, Failure) else deviation(expected, predicted)

    def check(self, case: Case) -> Check:
        blank = replace(Check.of(case, case.model), against=case.backend)
        if isinstance(trained := self._predictions(case, 0), Failure):
            return blank.ended_by(trained)
        if not (standard := self._standard(case)):
            return blank.ended_by(
                Failure("unavailable", "no stock loop trains it, to compare with")
            )
        blank, distances = replace(blank, against=standard.backend), []
        tolerance = TOLERANCES[case.precision].stock
        repeated = self._distance(standard, standard, 0)
        if isinstance(repeated, Failure) or repeated > tolerance:
            return blank.ended_by(repeated if isinstance(repeated, Failure) else _STILL_RANDOM)
        densities = (False, True) if standard.backend != case.backend else (False,)
        for dense, seed in product(densities, range(SEEDS)):
            if isinstance(distance := self._distance(standard, case, seed, dense), Failure):
                return blank.ended_by(distance)
            if distance <= tolerance:
                return replace(
                    blank, deviation=distance, ok=True, reason=_SPARSE if dense else None
                )
            distances.append(distance)
        reason = f"its predictions differ from those of {standard.backend}'s stock loop"
        return replace(blank, deviation=min(distances), reason=reason)

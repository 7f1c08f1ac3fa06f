"""Keras on any back end. Import this once the back end is chosen."""

import random
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import keras
import numpy as np

from backends.code import CodeError, explain, load
from backends.inference import Calls
from backends.keras import network
from backends.keras.loops import epochs, stock
from backends.keras.own_model import as_tensors, own_callbacks, own_model, switch_off_dropout
from backends.models import Network
from backends.own_networks import refuse, require_fresh, summary
from backends.precision import PRECISION, of_products
from backends.protocol import Array, OnEpoch, Orders, Task, Unsupported

epochs.report_fallback = refuse

_POLICY = "mixed_bfloat16" if PRECISION == "bf16" else "float32"


class KerasAdapter:
    epsilon_before_correction = True
    _tuned: Callable[..., Any]  # the back end's `train`

    def __init__(self, task: Task[Any]) -> None:
        # `clear_session` would also drop the optimised graphs, which a user's next model finds.
        sys.modules["keras.src.utils.naming"].reset_uids()
        keras.mixed_precision.set_global_policy(_POLICY)
        self._task, settings, self._gpu = task, task.model, task.device == "gpu"
        self._built_in = isinstance(settings, Network)
        self.takes_validation = "callbacks" in settings.codes
        model, self._row_shape = (
            (network.build(settings, task.n_features), (1,))
            if self._built_in
            else own_model(task, 0, alike=task.verifying)
        )
        self._model, self._decay = model, 0.0
        if not model.compiled:
            network.compile_as(model, settings)
            if settings.weight_decay and settings.optimizer != "adamw":
                self._decay = settings.weight_decay
                network.add_decay(model, self._decay)
        if model.run_eagerly and model.loss:  # on JAX, `fit` would trace the model to build these
            x, y = as_tensors(task.inputs.zeros(2)), keras.ops.ones((2, *self._row_shape))
            model.compute_loss(x, y, y)
            model.compute_metrics(x, y, y)
        if task.verifying:
            switch_off_dropout(model)
            model.optimizer.epsilon = settings.epsilon
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        # The learning rate is among these variables, so resetting cannot just zero them.
        self._fresh = [variable.numpy() for variable in model.optimizer.variables]

    @cached_property
    def _forward(self) -> Callable[[Any], Any]:
        try:
            return self._eager_forward if self._model.run_eagerly else self._traced_forward()
        except Exception as error:
            raise Unsupported(f"the model cannot be traced: {summary(explain(error))}") from error

    def _traced_forward(self) -> Callable[[Array], Any]:
        return self._eager_forward

    def _eager_forward(self, x: Array) -> Any:
        predicted = self._model(as_tensors(x), training=False)
        if PRECISION == "bf16":  # which NumPy does not have
            predicted = keras.ops.cast(predicted, "float32")
        return keras.ops.convert_to_numpy(predicted)

    def _seed(self, seed: int) -> None:
        keras.utils.set_random_seed(seed)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._seed(seed)
        model = self._model
        if self._built_in:
            model.set_weights(weights)
            draws = np.random.RandomState([seed, 4])
            for layer in model.layers:
                if isinstance(layer, keras.layers.Dropout):
                    layer.seed_generator.state.assign([draws.randint(2**31), 0])
        else:
            self._copy(own_model(self._task, seed, alike=True)[0])
        model.optimizer.set_weights(self._fresh)
        self._callbacks = own_callbacks(self._task.model.callbacks) if self.takes_validation else []

    def _copy(self, source: Any) -> None:
        """In place, so that nothing is traced again."""
        require_fresh(self._task, source.trainable_weights, self._model.trainable_weights)
        layers = source._flatten_layers(), self._model._flatten_layers()
        for new, layer in zip(*layers, strict=True):  # such as a count of steps
            vars(layer).update({k: v for k, v in vars(new).items() if type(v) is int})
        # When verifying, generators run on, so that training twice shows any other randomness.
        which = "weights" if self._task.verifying else "variables"
        metrics = {id(v) for each in (source, self._model) for v in each.metrics_variables}
        fresh, held = (
            [variable for variable in getattr(each, which) if id(variable) not in metrics]
            for each in (source, self._model)
        )
        for value, variable in zip(fresh, held, strict=True):
            variable.assign(value)
        if self._task.verifying:
            random.seed()
            np.random.seed()

    def fit(
        self, x: Any, y: Array, orders: Orders, on_epoch: OnEpoch, validation: Any = None
    ) -> None:
        def report(epoch: int, logs: dict[str, float]) -> None:
            if "loss" not in logs:
                message = 'the model\'s train_step must return a dict with the "loss"'
                raise CodeError(message, at=load(self._task.model.code))
            weights = self._model.trainable_weights if self._decay else []
            squares = sum(float(np.square(weight.numpy()).sum()) for weight in weights)
            on_epoch(logs["loss"] - self._decay / 2 * squares)  # less the L2 term

        task, shape = self._task, (-1, *self._row_shape)
        callbacks = [*self._callbacks, keras.callbacks.LambdaCallback(on_epoch_end=report)]
        options = {
            "epochs": len(orders),
            "batch_size": task.model.batch_size,
            "callbacks": callbacks,
        }
        if validation and len(validation[1]):
            options["validation_data"] = validation[0], validation[1].reshape(shape)
        if task.loop == "stock":
            try:
                stock.train(self._model, x, y.reshape(shape), shuffle=task.shuffle, **options)
            except Exception:
                _ = self._forward  # which says so, if tracing is what fails
                raise
        else:
            self._tuned(self._model, x, y.reshape(shape), shuffle=orders, **options)

    def predict(self, x: Array) -> Array:
        return np.asarray(self._forward(x), np.float32).reshape(-1)

    def precision(self) -> str:
        """A layer that was given a type of its own ignores the policy."""
        layers = (layer for layer in self._model._flatten_layers() if layer._trainable_variables)
        if any(layer.compute_dtype == "bfloat16" for layer in layers):
            return "bf16"
        return of_products(lambda a, b: keras.ops.convert_to_numpy(keras.ops.matmul(a, b)))

    def prediction_calls(self, x: Array) -> Calls:
        usual: Calls = {"model(x)": lambda: self._eager_forward(x)}
        traced = self._forward != self._eager_forward
        return usual | {"traced function": lambda: self.predict(x)} if traced else usual

    def layers(self) -> list[tuple[str, str, int]]:
        return [
            (layer.name, type(layer).__name__, layer.count_params() if layer.built else 0)
            for layer in self._model.layers
            if not isinstance(layer, keras.layers.InputLayer)
        ]

    def n_parameters(self) -> int:
        return int(self._model.count_params())

"""Keras on any back end. Import this once the back end is chosen."""

import abc
import inspect
import random
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from backends.adapters import _keras_model
from backends.adapters._own import refusals, require_fresh, summary
from backends.code import CodeError, explain, load
from backends.inference import Calls
from backends.loops import keras_stock
from backends.models import Network
from backends.precision import PRECISION, of_products
from backends.protocol import Array, OnEpoch, Orders, Task, Unsupported

_POLICY = "mixed_bfloat16" if PRECISION == "bf16" else "float32"
_CAN_SKIP = "free_memory" in inspect.signature(keras.utils.clear_session).parameters
_QUICKLY = {"free_memory": False} if _CAN_SKIP else {}  # or it collects garbage, on the clock


class KerasAdapter(abc.ABC):
    epsilon_before_correction = True

    def __init__(self, task: Task[Any]) -> None:
        keras.utils.clear_session(**_QUICKLY)
        keras.mixed_precision.set_global_policy(_POLICY)
        self._task, settings, self._gpu = task, task.model, task.device == "gpu"
        self._dense = isinstance(settings, Network)
        model, self._row_shape = (
            (_keras_model.network(task), (1,)) if self._dense else _keras_model.own_model(task, 0)
        )
        self._model, self._decay = model, 0.0
        if not model.compiled:
            _keras_model.compile_as(model, settings)
            if settings.weight_decay and settings.optimizer != "adamw":
                self._decay = settings.weight_decay
                _keras_model.add_decay(model, self._decay)
        if model.run_eagerly and model.loss:  # on JAX, `fit` would trace the model to build these
            y = keras.ops.ones((2, *self._row_shape))
            x = keras.ops.zeros((2, task.n_features))
            model.compute_loss(x, y, y)
            model.compute_metrics(x, y, y)
        if task.verifying:
            _keras_model.switch_off_dropout(model)
            model.optimizer.epsilon = settings.epsilon
        try:
            self._forward = self._eager_forward if model.run_eagerly else self._traced_forward()
        except Exception as error:  # it did run eagerly
            raise Unsupported(f"the model cannot be traced: {summary(explain(error))}") from error
        with refusals():
            self._loop = None if task.loop == "stock" else self._new_loop()
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        # The learning rate is among these variables, so resetting cannot just zero them.
        self._fresh = [variable.numpy() for variable in model.optimizer.variables]

    @abc.abstractmethod
    def _new_loop(self) -> Any: ...

    def _traced_forward(self) -> Callable[[Array], Any]:
        return self._eager_forward

    def _eager_forward(self, x: Array) -> Any:
        predicted = self._model(x, training=False)
        if PRECISION == "bf16":  # which NumPy does not have
            predicted = keras.ops.cast(predicted, "float32")
        return keras.ops.convert_to_numpy(predicted)

    def _seed(self, seed: int) -> None:
        keras.utils.set_random_seed(seed)

    def reset(self, weights: Sequence[Array], seed: int) -> None:
        self._seed(seed)
        model = self._model
        if self._dense:
            model.set_weights(weights)
            for i, layer in enumerate(model.layers):
                if isinstance(layer, keras.layers.Dropout):
                    layer.seed_generator.state.assign([np.random.randint(2**31), i])
        else:
            self._copy(_keras_model.own_model(self._task, seed)[0])
        model.optimizer.set_weights(self._fresh)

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

    def fit(self, x: Array, y: Array, orders: Orders, on_epoch: OnEpoch) -> None:
        def report(logs: dict[str, float]) -> None:
            if "loss" not in logs:
                message = 'the model\'s train_step must return a dict with the "loss"'
                raise CodeError(message, at=load(self._task.model.code))
            weights = self._model.trainable_weights if self._decay else []
            squares = sum(float(np.square(weight.numpy()).sum()) for weight in weights)
            on_epoch(logs["loss"] - self._decay / 2 * squares)  # less the L2 term

        task, y = self._task, y.reshape(-1, *self._row_shape)
        if self._loop:
            with refusals():
                for logs in self._loop.epochs(x, y, orders):
                    report(logs)
            return
        callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: report(logs))
        options = {"shuffle": task.shuffle, "callbacks": [callback]}
        keras_stock.train(
            self._model, x, y, epochs=len(orders), batch_size=task.model.batch_size, **options
        )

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

    def n_parameters(self) -> int:
        return int(self._model.count_params())

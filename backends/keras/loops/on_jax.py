"""`train(model, x, y, ...)` replaces `model.fit(x, y, ...)` on JAX, with an epoch as one program.

It runs the model's own `train_step`. The data must fit on the device. What it cannot honour, such
as a callback for each batch, goes to `fit` itself, with a line that says why.
"""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "jax")  # Keras reads it when it is first imported

import jax
import keras
import numpy as np

from backends.keras.loops.epochs import Logs, Pass, n_rows_of, training_with


def _value(thing: Any) -> Hashable:
    """Equal only for parts of programs that compute the same."""
    if hasattr(thing, "consts"):
        return _steps(thing.jaxpr), *(_value(np.asarray(const)) for const in thing.consts)
    if hasattr(thing, "eqns"):
        return _steps(thing)
    if isinstance(thing, tuple | list):
        return tuple(map(_value, thing))
    if isinstance(thing, np.ndarray):
        return thing.dtype, thing.shape, thing.tobytes()
    return thing if isinstance(thing, Hashable) else object()


def _steps(jaxpr: Any) -> Hashable:
    places = {variable: i for i, variable in enumerate([*jaxpr.constvars, *jaxpr.invars])}
    found: list[Any] = [variable.aval for variable in places]

    def operand(atom: Any) -> Hashable:
        return (atom.aval, _value(np.asarray(atom.val))) if hasattr(atom, "val") else places[atom]

    for step in jaxpr.eqns:
        # A rule for derivatives is a new function each time, and all derivatives have been taken.
        is_rule = "call_jaxpr" in step.params and step.primitive.name.startswith("custom_")
        params = step.params["call_jaxpr"] if is_rule else list(step.params.items())
        found.append((step.primitive, *map(operand, step.invars), _value(params)))
        for variable in step.outvars:
            places[variable] = len(places)
    return *found, *map(operand, jaxpr.outvars)


@dataclass(frozen=True)
class _Program:
    key: Hashable
    jaxpr: Any = field(compare=False)


@lru_cache(maxsize=16)
def _compiled(program: _Program) -> Any:
    """Arrays that the model holds, such as adapted statistics, are arguments and not part of it."""
    # XLA keeps to 256 bits even where the processor has more.
    options = {"xla_cpu_prefer_vector_width": 512} if jax.default_backend() == "cpu" else None
    return jax.jit(partial(jax.core.eval_jaxpr, program.jaxpr), compiler_options=options)


def _scan(step: Any, size: int, state: Any, data: Any, order: Any) -> Any:
    def on_rows(state: Any, rows: Any) -> Any:
        batch = jax.tree.map(lambda array: array.at[rows].get(mode="promise_in_bounds"), data)
        logs, state = step(state, batch)
        return tuple(map(list, state)), logs

    if n_whole := len(order) // size * size:
        state, logs = jax.lax.scan(on_rows, state, order[:n_whole].reshape(-1, size))
        logs = jax.tree.map(lambda values: values[-1], logs)
    if n_whole < len(order):
        state, logs = on_rows(state, order[n_whole:])
    return state, logs


def _prepare(model: Any, data: Any) -> None:
    """All of Keras's private API that this loop needs."""
    try:
        model._symbolic_build(data_batch=data)
    except RuntimeError as error:  # Keras wraps the model's own error in general advice
        raise error.__context__ or error from None
    if hasattr(model, "_record_training_state_sharding_spec"):  # in older releases
        model._record_training_state_sharding_spec()


def _make_pass(model: Any, data: Any, size: int, training: bool) -> Pass:
    if keras.backend.backend() != "jax":
        raise NotImplementedError("Keras was imported with another back end than JAX")
    if not model.jit_compile:
        raise NotImplementedError("the model is not to be compiled")
    _prepare(model, data)
    model.reset_metrics()
    groups = [model.trainable_variables, model.non_trainable_variables]
    groups += [model.optimizer.variables] if training else []
    metrics = model.metrics_variables
    zeros = [np.asarray(variable.value) for variable in metrics]
    read = [variable for group in groups for variable in group]
    changed = [*(read if training else model.non_trainable_variables), *metrics]
    step = model.train_step if training else model.test_step

    def run(state: Any, data: Any, order: Any) -> Any:
        state, logs = _scan(step, size, (*state, zeros), data, order)
        return jax.tree.leaves(state if training else state[1:]), logs

    state = [[variable.value for variable in group] for group in groups]
    order = jax.ShapeDtypeStruct((n_rows_of(data),), np.int32)
    traced, (_, shapes) = jax.make_jaxpr(run, return_shape=True)(state, data, order)
    program = _compiled(_Program(_steps(traced.jaxpr), traced.jaxpr))
    consts, structure = jax.device_put(traced.consts), jax.tree.structure(shapes)

    def one_pass(data: Any, order: Any) -> Logs:
        values = [variable.value for variable in read]  # a callback may have set any of them
        results = program(consts, *values, *jax.tree.leaves(data), np.asarray(order, np.int32))
        for variable, value in zip(changed, results, strict=False):
            variable.assign(value)
        logs: Logs = structure.unflatten(np.asarray(r).tolist() for r in results[len(changed) :])
        return logs

    return one_pass


train = training_with(_make_pass)

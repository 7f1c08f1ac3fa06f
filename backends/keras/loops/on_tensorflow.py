"""`train(model, x, y, ...)` replaces `model.fit(x, y, ...)` on TensorFlow: an epoch is one graph.

It runs the model's own `train_step`. The data must fit on the device. What it cannot honour, such
as a callback for each batch, goes to `fit` itself, with a line that says why.
"""

import contextlib
import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "tensorflow")  # Keras reads it when it is first imported

import keras
import numpy as np
import tensorflow as tf

from backends.keras.loops.epochs import Logs, Pass, build_eagerly, n_rows_of, training_with

COMPILED = False  # whether XLA compiles the graph

_SMALL_STEP = 2_000_000  # rows × parameters
_NAMING = {"_user_specified_name", "_class", "_gradient_op_type"}  # attributes that hold only names


def allow_wide_vectors() -> None:
    """XLA keeps to 256 bits even where the processor has more. It reads this when first used."""
    flags = os.environ.get("XLA_FLAGS", "")
    known = [int(part) for part in tf.__version__.split(".")[:2]] >= [2, 18]
    if known and "vector_width" not in flags:
        os.environ["XLA_FLAGS"] = f"--xla_cpu_prefer_vector_width=512 {flags}"


if COMPILED:
    allow_wide_vectors()


@contextlib.contextmanager
def _fused_update(optimizer: Any) -> Iterator[None]:
    """One kernel for each weight, on the optimiser's own state. Keras takes twenty operations."""
    known, usual = keras.optimizers, optimizer.update_step
    is_adam = type(optimizer) in (known.Adam, known.AdamW) and not optimizer.amsgrad
    has_momentum = type(optimizer) is known.SGD and optimizer.momentum
    shared: dict[Any, Logs] = {}  # by graph

    def update_step(gradient: Any, variable: Any, rate: Any) -> None:
        if not isinstance(gradient, tf.Tensor) or {gradient.dtype, variable.dtype} != {tf.float32}:
            usual(gradient, variable, rate)
            return
        if (graph := gradient.graph) not in shared:
            shared[graph] = {"lr": tf.cast(rate, tf.float32)}
            if is_adam:
                count = tf.cast(optimizer.iterations + 1, tf.float32)
                for name, beta in (("beta1", optimizer.beta_1), ("beta2", optimizer.beta_2)):
                    shared[graph] |= {name: tf.constant(beta), f"{name}_power": beta**count}
                shared[graph]["epsilon"] = tf.constant(optimizer.epsilon)
        given, place = shared[graph], optimizer._get_variable_index(variable)
        given = given | {"var": variable.handle, "grad": gradient}
        if is_adam:
            m, v = optimizer._momentums[place].value, optimizer._velocities[place].value
            tf.raw_ops.ResourceApplyAdam(m=m.handle, v=v.handle, **given)
        else:
            given |= {"momentum": optimizer.momentum, "use_nesterov": optimizer.nesterov}
            accumulated = optimizer.momentums[place].value
            tf.raw_ops.ResourceApplyKerasMomentum(accum=accumulated.handle, **given)

    if (is_adam or has_momentum) and "update_step" not in vars(optimizer):
        vars(optimizer)["update_step"] = update_step
    try:
        yield
    finally:
        if vars(optimizer).get("update_step") is update_step:
            del vars(optimizer)["update_step"]


def _without_names(nodes: Any, inputs: list[str], outputs: list[str], library: Logs) -> Hashable:
    """Equal only for graphs that compute the same. Names differ, since Keras numbers its layers."""
    places = {name: i for i, name in enumerate([*inputs, *(node.name for node in nodes)])}

    def source(text: str) -> tuple[int, str]:
        name, _, output = text.removeprefix("^").partition(":")
        return places[name], "^" if text[0] == "^" else output

    def value(attribute: Any) -> Hashable:
        if not (function := library.get(attribute.func.name)):
            return bytes(attribute.SerializeToString(deterministic=True))
        takes, gives = function.signature.input_arg, function.signature.output_arg
        results = [function.ret[each.name] for each in gives]
        results += [f"^{name}" for name in function.control_ret.values()]
        return _without_names(function.node_def, [each.name for each in takes], results, library)

    def sources(texts: Any) -> Hashable:
        found = list(map(source, texts))
        return tuple(s for s in found if s[1] != "^"), frozenset(s for s in found if s[1] == "^")

    return sources(outputs), *(
        (
            node.op,
            node.device,
            sources(node.input),
            *((name, value(node.attr[name])) for name in sorted(set(node.attr) - _NAMING)),
        )
        for node in nodes
    )


@dataclass(frozen=True)
class _Program:
    key: Hashable
    function: Any = field(compare=False)


@lru_cache(maxsize=8)
def _first_of_its_kind(program: _Program) -> Any:
    """TensorFlow has optimised or compiled that one already."""
    return program.function


def _program(function: Any, compiled: bool) -> Any:
    graph = function.graph.as_graph_def()
    library = {each.signature.name: each for each in graph.library.function}
    outputs = [tensor.name for tensor in function.outputs]
    variables = {id(v.handle): (v.shape, v.dtype) for v in function.graph.variables}
    shapes = str([variables.get(id(tensor)) for tensor in function.captured_inputs])
    key = _without_names(graph.node, [], outputs, library), tuple(function.structured_outputs)
    return _first_of_its_kind(_Program((key, shapes, compiled), function))


def _calls_functions(function: Any) -> bool:
    """Other than the body of our own loop."""
    graph = function.graph.as_graph_def()
    nodes = [node for node in graph.node if node.name != "while"]
    nodes += [node for each in graph.library.function for node in each.node_def]
    return any(node.op.endswith(("If", "Case", "While", "Call", "PyFunc")) for node in nodes)


def _make_pass(model: Any, data: Any, size: int, training: bool) -> Pass:
    if keras.backend.backend() != "tensorflow":
        raise NotImplementedError("Keras was imported with another back end than TensorFlow")
    if model.distribute_strategy.num_replicas_in_sync > 1:
        raise NotImplementedError("the model is distributed")
    build_eagerly(model, data)
    compiled = bool(COMPILED or model.jit_compile)  # on a GPU, `fit` uses XLA too
    n_whole, n_last = divmod(n_rows_of(data), size)
    step = model.train_step if training else model.test_step

    def on_rows(data: Any, rows: Any) -> Any:
        if rows.shape[0] < size < n_rows_of(data) and len(tf.nest.flatten(data[1:2])) > 1:
            # Under `fit` a short last batch has no known size, which each output's loss shows.
            rows = tf.compat.v1.placeholder_with_default(rows, [None])
        return step(tf.nest.map_structure(lambda array: tf.gather(array, rows), data))

    def run(data: Any, order: Any) -> Any:
        batches = tf.reshape(order[: n_whole * size], (n_whole, size))

        def body(i: Any) -> Any:
            on_rows(data, batches[i])
            return [i + 1]

        model.reset_metrics()
        # The metrics are all in variables, unless a step of the model's own returns other logs.
        kind = "train_step" if training else "test_step"
        own_logs = getattr(type(model), kind) is not getattr(keras.Model, kind)
        if n_looped := n_whole - (own_logs and not n_last):
            tf.while_loop(lambda i: i < n_looped, body, [0], parallel_iterations=1)
        if n_looped * size < n_rows_of(data):
            return on_rows(data, order[n_looped * size :])
        return model.get_metrics_result()

    order = tf.TensorSpec([n_rows_of(data)], tf.int64)  # int32 would stay off the GPU
    # This executor spends less on each operation, and more on each large tensor.
    on_cpu = "CPU" in model.trainable_weights[0].value.device
    lean = on_cpu and not compiled and size * model.count_params() < _SMALL_STEP
    executor = "SINGLE_THREADED_EXECUTOR" if lean else "DEFAULT"
    update = contextlib.nullcontext() if compiled else _fused_update(model.optimizer)
    with update, tf.experimental.function_executor_type(executor):
        traced = tf.function(run, jit_compile=compiled, autograph=False)
        own = traced.get_concrete_function(data, order)
    program = _program(own, compiled)
    if _calls_functions(own):  # for which that executor can wait for ever
        executor = "DEFAULT"

    def one_pass(data: Any, order: Any) -> Logs:
        inputs = [*tf.nest.flatten(data), tf.constant(np.asarray(order, np.int64))]
        try:
            with tf.experimental.function_executor_type(executor):
                logs = program._call_flat(inputs, own.captured_inputs)  # this model's variables
        except tf.errors.InvalidArgumentError as error:
            if not compiled:
                raise
            raise NotImplementedError(f"XLA cannot compile it: {error.message}") from error
        return {name: value.numpy().tolist() for name, value in logs.items()}

    return one_pass


train = training_with(_make_pass)

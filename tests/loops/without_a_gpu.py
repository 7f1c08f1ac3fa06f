"""Takes a recipe's GPU path as far as a machine without one can: python THIS RECIPE.py CHECK."""

from checks import NAMES, main, train  # isort: split

import numpy as np

X = np.random.RandomState(0).randn(70, 4).astype("float32")


def keras_model():
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    middle = [layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.2)]
    model = keras.Sequential([keras.Input((4,)), *middle, layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.05), "mse")
    return model


def check_keras_jax():
    """An epoch and its validation lower for CUDA, and call nothing on the host."""
    import jax

    lowered, compiled = [], NAMES["_compiled"]

    def lowering(program):
        shapes = [
            jax.ShapeDtypeStruct(v.aval.shape, v.aval.dtype)
            for v in (*program.jaxpr.constvars, *program.jaxpr.invars)
        ]
        n_consts = len(program.jaxpr.constvars)
        function = jax.jit(NAMES["partial"](jax.core.eval_jaxpr, program.jaxpr))
        lowered.append(
            jax.export.export(function, platforms=["cuda"])(shapes[:n_consts], *shapes[n_consts:])
        )
        return compiled(program)

    NAMES["_compiled"] = lowering
    train(keras_model(), X, X[:, 0], validation_split=0.2, batch_size=8)
    assert [each.platforms for each in lowered] == [("cuda",)] * 2
    assert "stablehlo.while" in lowered[0].mlir_module()
    assert not any("callback" in each.mlir_module() for each in lowered)


def check_keras():
    """On a GPU, `compile` turns XLA on. The whole epoch is then one program of XLA's."""
    model, functions, program = keras_model(), [], NAMES["_program"]
    model.jit_compile = True
    NAMES["_program"] = lambda function, xla: functions.append(function) or program(function, xla)
    logs = train(model, X, X[:, 0], validation_split=0.2, batch_size=8, epochs=2)
    assert logs[1]["loss"] < logs[0]["loss"]
    assert [each.function_def.attr["_XlaMustCompile"].b for each in functions] == [True, True]


def check_torch():
    """A step is recorded on a device that has no values, so nothing in it waits for one, or lies
    on the CPU. A CUDA graph needs both."""
    import torch
    from torch import nn

    middle = [nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.2)]
    model = nn.Sequential(*middle, nn.Linear(8, 1)).to("meta")
    weights = list(model.parameters())
    training = NAMES["Training"](model, nn.MSELoss(), None, weights, (0, 1), 8, 1.0, None)
    data = [torch.empty(16, 4, device="meta"), torch.empty(16, device="meta")]
    replays, step = NAMES["Replays"](), NAMES["partial"](NAMES["_recorded_step"], training)
    with replays.watching(lambda: model):
        results = [
            replays.run(step, batch) for batch in NAMES["batches_of"](data, np.arange(16), 8)
        ]
    assert replays.refusal is None
    assert {tensor.device.type for tensor in (*replays._by_rows[8].args, *results[1])} == {"meta"}


main(globals())

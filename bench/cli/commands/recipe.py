import argparse
from importlib import resources

from bench.core.errors import BenchError

_KERAS = {"stock": "keras_stock"}
_MODULES = {
    "keras": _KERAS | {"tuned": "keras_tensorflow", "compiled": "keras_tensorflow"},
    "keras-jax": _KERAS | {"tuned": "keras_jax"},
    "keras-torch": _KERAS | {"tuned": "keras_torch"},
    "torch": {"stock": "torch_stock", "tuned": "torch_tuned", "compiled": "torch_tuned"},
}
# By backend, whether products may use TF32. Left alone, each framework uses it for some.
_TORCH_TF32 = """import torch

torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = {on}
"""
_TF32 = {
    "keras": """import tensorflow as tf

tf.config.experimental.enable_tensor_float_32_execution({on})
""",
    "keras-jax": """import jax

jax.config.update("jax_default_matmul_precision", "{name}")
""",
    "keras-torch": _TORCH_TF32,
    "torch": _TORCH_TF32,
}
_KERAS_BF16 = """import keras

keras.mixed_precision.set_global_policy("mixed_bfloat16")  # for models that are built after this
"""


def _source(module: str) -> str:
    return (resources.files("backends.loops") / f"{module}.py").read_text("utf-8")


def _ending(backend: str, precision: str) -> str:
    """What sets the precision, as the trials had it."""
    on = precision == "tf32"
    ending = _TF32[backend].format(on=on, name="tensorfloat32" if on else "highest")
    if precision == "bf16" and backend == "torch":
        return f"{ending}\n{_source('torch_bf16')}\n\ntrain = in_bf16(train)\n"
    return f"{ending}\n{_KERAS_BF16}" if precision == "bf16" else ending


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--backend", required=True, metavar="NAME", help=", ".join(_MODULES))
    add("--loop", choices=("stock", "tuned", "compiled"), default="tuned", help="default: tuned")
    add("--precision", choices=("float32", "tf32", "bf16"), default="float32")


def execute(args: argparse.Namespace) -> int:
    if not (loops := _MODULES.get(args.backend)):
        raise BenchError(f'"{args.backend}" has no recipe. These do: {", ".join(_MODULES)}.')
    if args.loop not in loops:
        raise BenchError(f"{args.backend} has no {args.loop} loop. It has {' and '.join(loops)}.")
    source = _source(loops[args.loop])
    source = source.replace("COMPILED = False", f"COMPILED = {args.loop == 'compiled'}")
    print(*filter(None, [source, _ending(args.backend, args.precision)]), sep="\n\n", end="")
    return 0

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
_TF32 = 'import torch\n\ntorch.set_float32_matmul_precision("high")\n'
_KERAS_BF16 = """import keras

keras.mixed_precision.set_global_policy("mixed_bfloat16")  # for models that are built after this
"""


def _source(module: str) -> str:
    return (resources.files("backends.loops") / f"{module}.py").read_text("utf-8")


def _ending(backend: str, precision: str) -> str:
    """What sets the precision. TensorFlow and JAX use TF32 unasked."""
    if precision == "bf16" and backend == "torch":
        return f"{_source('torch_bf16')}\n\ntrain = in_bf16(train)\n"
    if precision == "bf16":
        return _KERAS_BF16
    return _TF32 if precision == "tf32" and backend.endswith("torch") else ""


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

import argparse
import re

from bench.core.errors import BenchError
from bench.core.shipped import BACKENDS

_KERAS = {"stock": "keras.loops.stock"}
_MODULES = {
    "keras": _KERAS | dict.fromkeys(("tuned", "compiled"), "keras.loops.on_tensorflow"),
    "keras-jax": _KERAS | {"tuned": "keras.loops.on_jax"},
    "keras-torch": _KERAS | {"tuned": "keras.loops.on_torch"},
    "torch": {"stock": "torch.loops.stock"}
    | dict.fromkeys(("tuned", "compiled"), "torch.loops.tuned"),
}
_IMPORT = re.compile(r"^from backends\.([\w.]+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)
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


def _source(module: str, included: set[str]) -> str:
    """With the text of each module of ours that it imports, in the place of the first import."""
    if module in included:
        return ""
    included.add(module)
    text = BACKENDS.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
    return _IMPORT.sub(lambda found: f"\n{_source(found[1], included)}\n", text)


def _ending(backend: str, precision: str) -> str:
    """What sets the precision, as the trials had it."""
    on = precision == "tf32"
    ending = _TF32[backend].format(on=on, name="tensorfloat32" if on else "highest")
    return f"{ending}\n{_KERAS_BF16}" if precision == "bf16" and backend != "torch" else ending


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
    source = _source(loops[args.loop], set())
    source = source.replace("COMPILED = False", f"COMPILED = {args.loop == 'compiled'}")
    source = source.replace("BF16 = False", f"BF16 = {args.precision == 'bf16'}")
    if args.loop == "stock" and args.backend != "torch":
        back_end = args.backend.partition("-")[2] or "tensorflow"
        source += f'\n\nimport os\n\nos.environ.setdefault("KERAS_BACKEND", "{back_end}")\n'
    print(source, _ending(args.backend, args.precision), sep="\n\n", end="")
    return 0

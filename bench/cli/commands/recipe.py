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


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--backend", required=True, metavar="NAME", help=", ".join(_MODULES))
    add("--loop", choices=("stock", "tuned", "compiled"), default="tuned", help="default: tuned")


def execute(args: argparse.Namespace) -> int:
    if not (loops := _MODULES.get(args.backend)):
        raise BenchError(f'"{args.backend}" has no recipe. These do: {", ".join(_MODULES)}.')
    if args.loop not in loops:
        raise BenchError(f"{args.backend} has no {args.loop} loop. It has {' and '.join(loops)}.")
    source = (resources.files("backends.loops") / f"{loops[args.loop]}.py").read_text("utf-8")
    print(source.replace("COMPILED = False", f"COMPILED = {args.loop == 'compiled'}"), end="")
    return 0

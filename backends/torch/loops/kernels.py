"""The quickest way to repeat one recorded call."""

from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from backends.torch.loops.recording import ATEN, Call, tensors_in

_BINDINGS = torch._C._VariableFunctions, torch._C._nn, Tensor
_WORTH_ONEDNN = 2**25  # multiplications
_SMALL = 2**14  # numbers in a tensor; a larger one is better freed, so that the cache holds it
# Beside pointwise ones. Some other operators resize the tensor that they are to fill.
_FILLING = {"addmm", "bmm", "cat", "mean", "mm", "sum"}


class _Reached(Exception):
    pass


class _Peek(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        raise _Reached(operator, len(args))


def _on_amd() -> bool:
    """There MKL leaves AVX-512 unused, and oneDNN multiplies large matrices sooner."""
    info = Path("/proc/cpuinfo")
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512" and info.exists()
    return wide and torch.backends.mkldnn.is_available() and "AuthenticAMD" in info.read_text()


def _onednn_product(*factors: Tensor) -> Tensor:
    *bias, left, right = factors
    return torch.ops.mkldnn._linear_pointwise(left, right.t(), *bias or [None], "none", [], "")


def quickest(call: Call) -> Any:
    """`torch.addmm` is called in half the time of its operator, if it leads to the very same."""
    if call.operator in (ATEN.mm.default, ATEN.addmm.default) and not call.keywords:
        *bias, left, right = call.args
        plain = (
            left.is_cpu
            and left.dtype == torch.float32
            and all(b.shape == right.shape[1:] for b in bias)
        )
        if plain and len(left) * right.numel() > _WORTH_ONEDNN and _on_amd():
            return _onednn_product
    for home in _BINDINGS:
        if binding := getattr(home, call.operator.__name__.partition(".")[0], None):
            try:
                with _Peek():
                    binding(*call.args, **call.keywords)
            except _Reached as reached:
                if reached.args == (call.operator, len(call.args)):
                    return binding
            except Exception:
                continue
    return call.operator


@cache
def _with_out(operator: Any) -> Any:
    """Its overload that also takes the tensor to fill, unless that one only copies into it."""
    packet = operator.overloadpacket
    known = torch.Tag.pointwise in operator.tags or packet.__name__ in _FILLING
    wanted = [(each.name, str(each.type)) for each in operator._schema.arguments]
    for name in packet.overloads() if known and operator.namespace == "aten" else ():
        *takes, last = (other := getattr(packet, name))._schema.arguments
        same = [(each.name, str(each.type)) for each in takes] == wanted
        if same and last.is_out and torch.Tag.generated not in other.tags:
            return other
    return None


def filling(call: Call) -> Call | None:
    """The same call, but writing into its recorded result, where that saves time."""
    other = _with_out(call.operator)
    if not other or any(t.numel() > _SMALL for t in tensors_in([call.args, call.result])):
        return None
    out = {other._schema.arguments[-1].name: call.result}
    return Call(other, call.args, call.keywords | out, None)

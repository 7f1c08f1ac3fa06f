"""Noting the operations of one real step, forward and backward."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

ATEN = torch.ops.aten
_ESCAPES = {"numpy", "tolist", "__array__", "__dlpack__", "__repr__", "register_hook"}
_FROM_DATA = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


@dataclass
class Call:
    operator: Any
    args: Any
    keywords: dict[str, Any]
    result: Any


def tensors_in(thing: Any) -> Iterator[Tensor]:
    if isinstance(thing, Tensor):
        yield thing
    elif isinstance(thing, list | tuple):
        for part in thing:
            yield from tensors_in(part)


def _depends_on_data(operator: Any, args: Any) -> bool:
    if operator is ATEN.index.Tensor:
        return any(index.dtype in (torch.bool, torch.uint8) for index in tensors_in(args[1]))
    return not _FROM_DATA.isdisjoint(operator.tags) or "as_strided" in operator.__name__


def _draw_mask(mask: Tensor, chance: float = 0.5) -> Tensor:
    """`bernoulli_` from 16 random bits for each unit, in a tenth of its time on a CPU."""
    words = torch.randint(-(2**63) + 1, 2**63 - 1, (-(-mask.numel() // 4),))
    draws = words.view(torch.int16)[: mask.numel()].view(mask.shape)
    return torch.lt(draws, min(round(chance * 2**16), 2**16 - 1) - 2**15, out=mask)


class Recording(TorchDispatchMode):  # type: ignore[misc]
    """`doubt` says why the calls alone would not repeat what happened within `noting`."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.doubt: str | None = None

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        if operator is ATEN.bernoulli_.float and args[0].is_cpu and not keywords:
            with self:
                return _draw_mask(*args)
        result = operator(*args, **keywords or {})
        if set(types) - {Tensor, torch.nn.Parameter}:
            self.doubt = "it uses a subclass of Tensor"
        elif _depends_on_data(operator, args):
            self.doubt = f"it branches on its data, or takes a shape from them ({operator})"
        elif any(tensor.layout != torch.strided for tensor in tensors_in(result)):
            self.doubt = "it has sparse tensors"
        elif operator is ATEN.lift_fresh.default:  # a constant, which the step may then change
            self.calls.append(Call(ATEN.lift_fresh_copy.default, (result.clone(),), {}, result))
        elif operator.namespace != "profiler":
            self.calls.append(Call(operator, args, keywords or {}, result))
        return result

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        with self, _Escapes(self):
            yield


class _Escapes(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording

    def __torch_function__(
        self, call: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        if getattr(call, "__name__", "") in _ESCAPES:
            self._recording.doubt = f"it takes values out of PyTorch ({call.__name__})"
        return call(*args, **keywords or {})

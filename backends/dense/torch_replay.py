"""PyTorch's operations, autograd's included, recorded once and replayed without Python."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only


class _Recorder(TorchDispatchMode):  # type: ignore[misc]
    """`make_fx` does this too, but imports the compiler, which takes longer than PyTorch itself."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any, Any]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it

    def __torch_dispatch__(self, call: Any, _: Any, args: Any = (), keywords: Any = None) -> Any:
        result = call(*args, **keywords or {})
        self.calls.append((call, (args, keywords or {}), result))
        return result


def recorded(function: Callable[[], None], tensors: Sequence[Tensor]) -> Callable[..., object]:
    """What `function` does to `tensors`, as a function of any others of those shapes.

    It may use no further tensor that it does not make, and its operations run twice here.
    Those that return nothing, as the fused updates do, would be lost.
    TorchScript's interpreter replays them, but its tracer cannot follow a backward pass by itself.
    """
    with _Recorder() as recorder:
        function()

    def replay(*inputs: Tensor) -> Tensor:
        now = dict(zip(map(id, tensors), inputs, strict=True))
        for call, arguments, result in recorder.calls:
            args, keywords = tree_map_only(Tensor, lambda tensor: now[id(tensor)], arguments)
            needless = call is torch.ops.aten.detach.default
            now[id(result)] = args[0] if needless else call(*args, **keywords)
        return inputs[0]  # a trace must return something

    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that TorchScript is no longer developed
        traced: Callable[..., object] = torch.jit.trace(replay, tuple(tensors), check_trace=False)
    return traced


@contextlib.contextmanager
def replaying() -> Iterator[None]:
    """TorchScript's optimiser stays off, as it cannot know that some tensors share their memory."""
    with torch.inference_mode(), torch.jit.optimized_execution(False):
        yield

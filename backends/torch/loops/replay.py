"""Replaying a step wherever that is faithful: as a plain function, compiled, or as a CUDA graph."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from backends.torch.loops.program import Program, program_of
from backends.torch.loops.python_state import fingerprint
from backends.torch.loops.recording import Recording

Step = Callable[..., list[Any]]

_STEPS_PER_CHUNK = 64
_MOST_COMPILED = 16
_compiled: dict[str, Step] = {}  # by source, so that a new model of the same kind finds its own
_side_stream = cache(torch.cuda.Stream)  # each new one would keep a cuBLAS workspace


def batches_of(data: Sequence[Tensor], order: Any, size: int) -> Iterator[tuple[Tensor, ...]]:
    """Rows are gathered for many steps at once."""
    for rows in torch.as_tensor(order, device=data[0].device).split(size * _STEPS_PER_CHUNK):
        yield from zip(*(tensor.index_select(0, rows).split(size) for tensor in data), strict=True)


def _without_autograd(function: Step) -> Step:
    def run(*inputs: Tensor) -> list[Any]:
        with (
            torch._C._AutoDispatchBelowADInplaceOrView()
        ):  # inference mode's tensors would be read-only
            return function(*inputs)

    return run


def _compile(program: Program, inputs: Sequence[Tensor]) -> Step:
    given = [*program.held, *inputs]
    key = program.source + str([(t.shape, t.stride(), t.dtype, t.device) for t in given])
    if key not in _compiled:
        from torch.fx.experimental.proxy_tensor import make_fx

        graph = make_fx(program.function, tracing_mode="fake")(*given)
        options = {"cpp_wrapper": given[0].is_cpu}  # quicker to call, and to build
        _compiled[key] = torch._inductor.compile(graph, given, options)
        if len(_compiled) > _MOST_COMPILED:
            del _compiled[next(iter(_compiled))]
    return _compiled[key]


def _graphed(function: Step) -> Step:
    """Its first call also records a CUDA graph. Later calls all return the same tensors."""
    graph, places, outputs = torch.cuda.CUDAGraph(), list[Tensor](), list[Any]()

    def run(*inputs: Tensor) -> list[Any]:
        if places:
            torch._foreach_copy_(places, inputs)
            graph.replay()
            return outputs
        places.extend(tensor.clone() for tensor in inputs)
        stream = _side_stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            first = function(*places)  # the real step, since recording runs nothing
            graph.capture_begin()
            try:
                outputs.extend(function(*places))
            finally:
                graph.capture_end()
        torch.cuda.synchronize()
        return first

    return run


def _generators() -> object:
    return random.getstate(), fingerprint(np.random.get_state())


class Replays:
    """The recordings of one step, for each number of rows. `refusal` says why there can be none."""

    def __init__(self, *, compiled: bool = False) -> None:
        self._compiled = compiled
        self._by_rows: dict[int, Step] = {}
        self._state: object = None
        self.refusal: str | None = None

    @contextlib.contextmanager
    def watching(self, values: Callable[[], Any]) -> Iterator[None]:
        """For an epoch. `values` gives the Python objects that the step reads."""
        if not self.refusal and (state := fingerprint(values())) != self._state:
            self._state, self._by_rows = state, {}
        self._values = values
        try:
            yield
        finally:
            del self._values  # or the model could never be freed

    def run(self, step: Step, batch: Sequence[Tensor]) -> list[Any]:
        """Not for a model's very first step, which may still create things."""
        if replay := self._by_rows.get(batch[0].shape[0]):
            return replay(*batch)
        if self.refusal:
            return step(*batch)
        before, recording = (fingerprint(self._values()), _generators()), Recording()
        with recording.noting():
            outputs = step(*batch)
        if before != (fingerprint(self._values()), _generators()):
            recording.doubt = "it changes values in Python as it trains"
        elif not all(torch.is_tensor(output) for output in outputs if output is not None):
            recording.doubt = "it returns plain numbers"
        if recording.doubt:
            self.refusal, self._by_rows = recording.doubt, {}
        else:
            self._by_rows[batch[0].shape[0]] = self._replay(recording, batch, outputs)
        return outputs

    def _replay(self, recording: Recording, batch: Sequence[Tensor], outputs: list[Any]) -> Step:
        # Only the first is worth compiling: neither a short last batch, nor one for each epoch.
        compiled, self._compiled = self._compiled, False
        program = program_of(recording, batch, outputs, for_compiler=compiled)
        function = _compile(program, batch) if compiled else _without_autograd(program.function)
        replay = partial(function, *program.held)
        return _graphed(replay) if all(t.is_cuda for t in (*program.held, *batch)) else replay

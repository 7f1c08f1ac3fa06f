"""A recording, as a plain function that repeats it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from backends.torch.loops.kernels import filling, quickest
from backends.torch.loops.recording import ATEN, Call, Recording, tensors_in

# These read nothing of a tensor that may change.
_CONSTANT = {"full_like", "lift_fresh_copy", "new_ones", "new_zeros", "ones_like", "zeros_like"}


@dataclass(frozen=True)
class Program:
    """`function` takes the tensors that were there before, such as weights, and then the inputs."""

    source: str
    function: Callable[..., list[Any]]
    held: list[Tensor]


def _arguments(call: Call) -> Iterator[Tensor]:
    return tensors_in([call.args, list(call.keywords.values())])


def _writes(call: Call) -> bool:
    """Batch normalisation does not declare that it updates its statistics."""
    return call.operator._schema.is_mutable or "norm" in call.operator.__name__


def _acts(call: Call) -> bool:
    return _writes(call) or torch.Tag.nondeterministic_seeded in call.operator.tags


def _storages(tensors: Any) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors}


class _Writer:
    """A small step's time goes to calls and allocations. So where it is `static`, results keep the
    memory that they were recorded in, and constants and views are made only once."""

    def __init__(
        self, calls: list[Call], inputs: Sequence[Tensor], outputs: Any, *, for_compiler: bool
    ) -> None:
        self.names = {id(tensor): f"x{i}" for i, tensor in enumerate(inputs)}
        self.held: dict[str, Tensor] = {}
        self.scope: dict[str, Any] = {}
        self.lines: list[tuple[str, set[str], set[str], bool]] = []  # text, reads, makes, acts
        self._transposed: dict[str, str] = {}
        self._viewed: dict[str, set[str]] = {}  # whose memory a held view shows
        self._fixed: set[str] = set()
        self._for_compiler = for_compiler
        # Two names may stand for one tensor only while nothing changes a shape in place.
        self._hoist = not any(torch.Tag.inplace_view in call.operator.tags for call in calls)
        self._static = self._hoist and not for_compiler and all(t.is_cpu for t in inputs)
        written = (tensor for call in calls if _writes(call) for tensor in _arguments(call))
        self._changing = _storages([*written, *tensors_in(outputs)] if self._static else ())

    def name(self, tensor: Tensor) -> str:
        if id(tensor) not in self.names:
            name = self.names[id(tensor)] = f"h{len(self.names)}"
            self.held[name] = tensor.detach()
        return self.names[id(tensor)]

    def text(self, thing: Any) -> str:
        if isinstance(thing, Tensor):
            return self.name(thing)
        if isinstance(thing, list | tuple):
            return f"[{', '.join(map(self.text, thing))}]"
        if type(thing) in (type(None), bool, int, str) or (
            type(thing) is float and math.isfinite(thing)
        ):
            return repr(thing)
        return self._constant(thing, repr(thing))

    def _constant(self, thing: Any, label: str) -> str:
        """Its label stands in the source, so that the source says all that the program does."""
        name = "".join(c if c.isalnum() else "_" for c in f"c{len(self.scope)}_{label}")
        self.scope[name] = thing
        return name

    def _targets(self, result: Any, made: set[str]) -> str:
        if isinstance(result, list | tuple):
            return f"[{', '.join(self._targets(part, made) for part in result)}]"
        if not isinstance(result, Tensor) or id(result) in self.names:
            return "_"
        made.add(name := self.names.setdefault(id(result), f"v{len(self.names)}"))
        return name

    def needs(self, tensors: Any) -> set[str]:
        names = set(map(self.name, tensors))
        return names.union(*(self._viewed.get(name, ()) for name in names))

    def _is_constant(self, call: Call, reads: set[str]) -> bool:
        if not self._static or call.operator.namespace != "aten" or _acts(call):
            return False
        fixed = reads <= self._fixed or call.operator.overloadpacket.__name__ in _CONSTANT
        return fixed and self._changing.isdisjoint(_storages(tensors_in(call.result)))

    def add(self, call: Call) -> None:
        operator, result = call.operator, call.result
        arguments = list(_arguments(call))
        reads, first = self.needs(arguments), self.name(arguments[0]) if arguments else ""
        if self._hoist and operator in (ATEN.detach.default, ATEN.alias.default):
            self.names[id(result)] = first
            return
        if self._hoist and operator is ATEN.t.default and first in self._transposed:
            self.names[id(result)] = self._transposed[first]
            return
        of_held = self._hoist and not self._for_compiler and reads <= self.held.keys()
        if self._is_constant(call, reads):
            self._fixed.update(map(self.name, tensors_in(result)))
        elif operator.is_view and of_held:  # it follows each update of what it shows
            self._viewed |= dict.fromkeys(map(self.name, tensors_in(result)), reads)
        elif self._static and not _acts(call) and (into := filling(call)):
            made = {self.name(result)}
            self.lines.append((self._called(into), reads | made, made, False))
        else:
            made = set[str]()
            text = f"{self._targets(result, made)} = {self._called(call)}"
            self.lines.append((text, reads, made, _acts(call) or not made))
        if operator is ATEN.t.default:
            self._transposed[self.name(result)] = first

    def _called(self, call: Call) -> str:
        function = call.operator if self._for_compiler else quickest(call)
        named = (f"{name}={self.text(value)}" for name, value in call.keywords.items())
        given = ", ".join([*map(self.text, call.args), *named])
        return f"{self._constant(function, str(call.operator))}({given})"


def program_of(
    recording: Recording, inputs: Sequence[Tensor], outputs: Sequence[Any], *, for_compiler: bool
) -> Program:
    """The function may return the same tensors each time."""
    writer = _Writer(recording.calls, inputs, outputs, for_compiler=for_compiler)
    with torch.no_grad():
        for call in recording.calls:
            writer.add(call)
    body, needed = [f"return {writer.text(outputs)}"], writer.needs(tensors_in(outputs))
    for text, reads, made, acts in reversed(writer.lines):
        if acts or made & needed:
            last_used = sorted(name for name in reads - needed if name[0] == "v")
            body += [f"del {', '.join(last_used)}", text] if last_used else [text]
            needed |= reads
    held = {name: tensor for name, tensor in writer.held.items() if name in needed}
    parameters = ", ".join([*held, *(f"x{i}" for i in range(len(inputs)))])
    source = "\n    ".join([f"def step({parameters}):", *reversed(body)])
    exec(source, writer.scope)
    return Program(source, writer.scope["step"], list(held.values()))

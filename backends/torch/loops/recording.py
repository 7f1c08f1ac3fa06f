"""The operations of one real step, forward and backward, as a plain function that repeats them."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_ATEN = torch.ops.aten
_BINDINGS = torch._C._VariableFunctions, torch._C._nn, Tensor
_ESCAPES = {"numpy", "tolist", "__array__", "__dlpack__", "__repr__", "register_hook"}
_FROM_DATA = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_WORTH_ONEDNN = 2**25  # multiplications


@dataclass
class _Call:
    operator: Any
    args: Any
    keywords: dict[str, Any]
    result: Any


def _tensors(thing: Any) -> Iterator[Tensor]:
    if isinstance(thing, Tensor):
        yield thing
    elif isinstance(thing, list | tuple):
        for part in thing:
            yield from _tensors(part)


def _depends_on_data(operator: Any, args: Any) -> bool:
    if operator is _ATEN.index.Tensor:
        return any(index.dtype in (torch.bool, torch.uint8) for index in _tensors(args[1]))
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
        self.calls: list[_Call] = []
        self.doubt: str | None = None

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), keywords: Any = None
    ) -> Any:
        if operator is _ATEN.bernoulli_.float and args[0].is_cpu and not keywords:
            with self:
                return _draw_mask(*args)
        result = operator(*args, **keywords or {})
        if set(types) - {Tensor, torch.nn.Parameter}:
            self.doubt = "it uses a subclass of Tensor"
        elif _depends_on_data(operator, args):
            self.doubt = f"it branches on its data, or takes a shape from them ({operator})"
        elif any(tensor.layout != torch.strided for tensor in _tensors(result)):
            self.doubt = "it has sparse tensors"
        elif operator is _ATEN.lift_fresh.default:  # a constant, which the step may then change
            self.calls.append(_Call(_ATEN.clone.default, (result.clone(),), {}, result))
        elif operator.namespace != "profiler":
            self.calls.append(_Call(operator, args, keywords or {}, result))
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


def _quickest(call: _Call) -> Any:
    """`torch.addmm` is called in half the time of its operator, if it leads to the very same."""
    if call.operator in (_ATEN.mm.default, _ATEN.addmm.default) and not call.keywords:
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


@dataclass(frozen=True)
class Program:
    """`function` takes the tensors that were there before, such as weights, and then the inputs."""

    source: str
    function: Callable[..., list[Any]]
    held: list[Tensor]


class _Writer:
    def __init__(self, inputs: Sequence[Tensor], *, for_compiler: bool) -> None:
        self.names = {id(tensor): f"x{i}" for i, tensor in enumerate(inputs)}
        self.held: dict[str, Tensor] = {}
        self.scope: dict[str, Any] = {}
        self.lines: list[
            tuple[str, set[str], set[str], bool]
        ] = []  # text, reads, makes, has effects
        self._transposed: dict[str, str] = {}
        self._for_compiler = for_compiler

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

    def add(self, call: _Call, *, hoist: bool) -> None:
        operator, result = call.operator, call.result
        reads = {self.name(t) for t in _tensors([call.args, list(call.keywords.values())])}
        first = next(iter(reads), "")
        if hoist and operator in (_ATEN.detach.default, _ATEN.alias.default):
            self.names[id(result)] = first
        elif hoist and operator is _ATEN.t.default and first in self._transposed:
            self.names[id(result)] = self._transposed[first]
        else:
            if hoist and operator.is_view and reads <= self.held.keys() and not self._for_compiler:
                for tensor in _tensors(result):  # a view of a weight follows its updates
                    self.name(tensor)
            else:
                self._write(call, reads)
            if operator is _ATEN.t.default:
                self._transposed[self.name(result)] = first

    def _write(self, call: _Call, reads: set[str]) -> None:
        operator, made = call.operator, set[str]()
        function = self._constant(
            operator if self._for_compiler else _quickest(call), str(operator)
        )
        given = [
            *map(self.text, call.args),
            *(f"{k}={self.text(v)}" for k, v in call.keywords.items()),
        ]
        text = f"{self._targets(call.result, made)} = {function}({', '.join(given)})"
        acts = operator._schema.is_mutable or torch.Tag.nondeterministic_seeded in operator.tags
        self.lines.append((text, reads, made, acts or "norm" in operator.__name__ or not made))


def program_of(
    recording: Recording, inputs: Sequence[Tensor], outputs: Sequence[Any], *, for_compiler: bool
) -> Program:
    writer = _Writer(inputs, for_compiler=for_compiler)
    # Two names may stand for one tensor only while nothing changes a shape in place.
    hoist = not any(torch.Tag.inplace_view in call.operator.tags for call in recording.calls)
    with torch.no_grad():
        for call in recording.calls:
            writer.add(call, hoist=hoist)
    body, needed = [f"return {writer.text(outputs)}"], {writer.name(t) for t in _tensors(outputs)}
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

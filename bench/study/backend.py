"""A backend as the coordinator knows it: an adapter's file, and what it needs to run."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from bench.core.errors import BenchError, suggest
from bench.core.shipped import BACKENDS, PYPROJECT
from bench.core.tree import Tree
from bench.study.builds import Framework, companions, framework_of, frameworks
from bench.study.decode import decode
from bench.study.interpreters import find_python, home_of
from bench.study.requirements import is_option, name_of

_BLOCK = re.compile(r"^# /// script[ \t]*\n((?:#.*\n)*?)# ///", re.MULTILINE)  # PEP 723
_FILE = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>\w+))?(?P<rest>(?:==|@).*)?")
_NAME = re.compile(r"(?P<name>.*?)\s*(?P<rest>(?:==|@).*)?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """The `[tool.bench]` table of an adapter's PEP 723 block."""

    imports: tuple[str, ...] = ()  # where these import, any version of them is measured
    trains: tuple[Literal["networks", "baselines", "keras", "torch", "functions"], ...] = (
        "networks",
    )
    loops: tuple[Literal["stock", "tuned", "compiled"], ...] = ("tuned",)
    devices: tuple[Literal["cpu", "gpu"], ...] = ("cpu", "gpu")
    precisions: tuple[Literal["float32", "tf32", "bf16"], ...] = ("float32",)
    gpu: dict[str, str] = field(default_factory=dict)  # a requirement's name -> its GPU build

    @property
    def in_words(self) -> str:
        return f"trains {' and '.join(self.trains)} ({', '.join(self.loops)})"


@dataclass(frozen=True, kw_only=True)
class Backend:
    label: str  # holds no folder, because it is stored
    path: Path
    adapter: str  # the class
    requirements: tuple[str, ...]
    package: str = ""  # the distribution whose version is the backend's, and which `==` pins
    requires_python: str = ""
    python: Path | None = None  # the user's choice of interpreter
    base: Path | None = None  # likewise, but to build an environment on
    folder: Path | None = None  # whose settings for uv apply, if not the working folder's
    abilities: Abilities = Abilities()
    added: tuple[str, ...] = ()  # a model's own requirements, which replace any of the same name

    @property
    def built_in(self) -> bool:
        return self.path in _adapters().values()

    def version_in(self, packages: Mapping[str, str]) -> str | None:
        """The version of its package, under the name of any build of that."""
        names = self.package, *frameworks().get(self.package, Framework()).aliases
        return next((packages[name] for name in names if name in packages), None)

    def requirements_on(self, device: str) -> tuple[str, ...]:
        """All that it needs, index options included. `builds.choose` picks a framework's build."""
        replaced = {framework_of(text) for text in self.added if not is_option(text)}
        builds = []
        for text in self.requirements:
            requirement = Requirement(text)
            version = next((s.version for s in requirement.specifier), "")
            build = self.abilities.gpu.get(requirement.name) if device == "gpu" else None
            if framework_of(text) not in replaced:
                builds.append(build.format(version=version) if build else text)
        return *builds, *self.added


@cache
def _adapters() -> dict[str, Path]:
    """keras/adapter.py is "keras", and keras/adapter_jax.py is "keras-jax"."""
    paths = BACKENDS.glob("*/adapter*.py")
    return {p.parent.name + p.stem.removeprefix("adapter").replace("_", "-"): p for p in paths}


def built_in_backends() -> list[str]:
    return sorted(_adapters())


def extra_of(name: str) -> tuple[str, ...]:
    return tuple(_extras()[name])


@cache
def _extras() -> dict[str, list[str]]:
    project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
    return {
        name: [f"{r.name}{r.specifier}" for r in map(Requirement, extra) if _applies(r)]
        for name, extra in project["optional-dependencies"].items()
    }


def _applies(requirement: Requirement) -> bool:
    return not requirement.marker or requirement.marker.evaluate()


def _read(path: Path, label: str, adapter: str | None) -> Backend:
    try:
        source = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise BenchError(f"Cannot read the backend {path}: {error.strerror}.") from error
    lines = found[1].splitlines() if (found := _BLOCK.search(source)) else []
    try:
        block = tomllib.loads("\n".join(line[1:] for line in lines))
        tool = block.get("tool", {}).get("bench", {})
        requirements = msgspec.convert(block.get("dependencies", ()), tuple[str, ...])
        requirements = tuple(str(Requirement(text)) for text in requirements)
        requires_python = str(SpecifierSet(str(block.get("requires-python", ""))))
    except (
        tomllib.TOMLDecodeError,
        msgspec.ValidationError,
        InvalidRequirement,
        InvalidSpecifier,
    ) as error:
        raise BenchError(f"The `# /// script` block of {path} is wrong: {error}") from error
    declared = tool.pop("class", None)
    if not (adapter := adapter or declared):
        raise BenchError(f"Name the adapter's class too, as in {path}:CLASS.")
    if not re.search(rf"\b{adapter}\b", source):
        classes = re.findall(r"^class (\w+)", source, re.MULTILINE)
        raise BenchError(f'{path} has no class "{adapter}". {suggest(adapter, classes)}')
    requirements = (
        tuple(_extras().get(label, ())) if path == _adapters().get(label) else requirements
    )
    return Backend(
        label=label,
        path=path,
        adapter=adapter,
        requirements=requirements,
        package=name_of(requirements[0]) if requirements else "",
        requires_python=requires_python,
        abilities=decode(tool, Abilities, str(path), "tool.bench"),
    )


def _pinned(backend: Backend, pins: str) -> Backend:
    """VERSION, then any number of +PACKAGE==VERSION for its other requirements."""
    version, *others = re.split(r"\+(?=[\w.-]+==)", pins)
    if not backend.package:
        raise BenchError(f"{backend.label} lists no dependency to pin to {version}.")
    listed = {framework_of(text): text for text in backend.requirements}
    if backend.built_in:  # its lower bounds go with the default release
        listed = {name: text.partition(">=")[0] for name, text in listed.items()}
    asked = [_pin(backend, pin, listed) for pin in (f"{backend.package}=={version}", *others)]
    for pin in (*companions(backend.package, version), *asked):
        if (name := framework_of(pin)) in listed:
            listed[name] = f"{name_of(listed[name])}=={pin.partition('==')[2]}"
    return replace(
        backend,
        label=f"{backend.label}=={pins}",
        requirements=tuple(listed.values()),
        abilities=replace(backend.abilities, imports=()),
    )


def _pin(backend: Backend, pin: str, listed: Collection[str]) -> str:
    package, _, version = pin.partition("==")
    try:
        release, name = Version(version), framework_of(pin)
    except InvalidVersion, InvalidRequirement:
        raise BenchError(f'"{version}" is not a version. Write one as in jax==0.5.0.') from None
    if name not in listed:
        raise BenchError(f'{backend.label} does not use "{package}". {suggest(package, listed)}')
    oldest = frameworks().get(name, Framework()).oldest
    if backend.built_in and release < Version(oldest):
        raise BenchError(f"{backend.label} needs {name} {oldest} or newer, not {version}.")
    return pin


def _interpreted(backend: Backend, text: str) -> Backend:
    python = find_python(text)
    return replace(backend, label=f"{backend.label}@{home_of(python).name}", python=python)


def split_spec(spec: str) -> tuple[str, str, str]:
    """The file if there is one, the class or the backend's name, and `==VERSION` or `@PYTHON`."""
    found = _FILE.fullmatch(spec) or _NAME.fullmatch(spec)
    assert found
    return found.groupdict().get("file", ""), found["name"] or "", found["rest"] or ""


def parse_backend(spec: str, tree: Tree | None = None) -> Backend:
    """NAME or FILE.py:CLASS, then optionally ==VERSION or @PYTHON."""
    file, name, rest = split_spec(spec)
    if file:
        path = (tree or Tree()).locate(Path(file).expanduser())
        backend = _read(path, f"{path.name}:{name}" if name else path.name, name)
    elif name in (known := built_in_backends()):
        backend = _read(_adapters()[name], name, None)
    else:
        packages = {name_of(text): n for n in reversed(known) for text in _extras().get(n, ())}
        hint = suggest(packages.get(name.lower(), name), known)
        raise BenchError(f'Unknown backend "{name}". {hint}')
    if rest.startswith("=="):
        return _pinned(backend, rest[2:].strip())
    return _interpreted(backend, rest[1:]) if rest else backend


def parse_backends(specs: Iterable[str], tree: Tree | None = None) -> dict[str, Backend]:
    """By label. Different backends that would share a label are numbered."""
    chosen: dict[str, Backend] = {}
    seen: list[Backend] = []
    for backend in (parse_backend(spec, tree) for spec in specs):
        if backend not in seen:
            seen.append(backend)
            count = sum(other.label == backend.label for other in seen)
            label = backend.label if count == 1 else f"{backend.label}#{count}"
            chosen[label] = replace(backend, label=label)
    return chosen

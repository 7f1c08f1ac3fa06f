"""A backend as the coordinator knows it: an adapter's file, and what it needs to run."""

import re
import shutil
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

import backends
from bench.core.errors import BenchError, suggest
from bench.core.shipped import PYPROJECT
from bench.study.decode import decode

DEFAULT_BACKENDS = ("keras", "torch", "mxnet", "sklearn")

_ADAPTERS = Path(backends.__file__).parent / "adapters"
_BLOCK = re.compile(r"^# /// script[ \t]*\n((?:#.*\n)*?)# ///", re.MULTILINE)  # PEP 723
_FILE = re.compile(r"(?P<file>.+\.py)(?::(?P<class>\w+))?(?P<rest>(?:==|@).*)?")
_NAME = re.compile(r"(?P<name>.*?)\s*(?P<rest>(?:==|@).*)?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """The `[tool.bench]` table of an adapter's PEP 723 block."""

    imports: tuple[str, ...] = ()  # where these import, any version of them is measured
    trains: Literal["networks", "baselines"] = "networks"
    loops: tuple[Literal["stock", "tuned", "compiled"], ...] = ("tuned",)
    devices: tuple[Literal["cpu", "gpu"], ...] = ("cpu", "gpu")
    gpu: dict[str, str] = field(default_factory=dict)  # a requirement's name -> its GPU build


@dataclass(frozen=True, kw_only=True)
class Backend:
    label: str  # holds no folder, because it is stored
    path: Path
    adapter: str  # the class
    requirements: tuple[str, ...]
    requires_python: str = ""
    python: Path | None = None  # the user's choice of interpreter
    abilities: Abilities = Abilities()

    @property
    def package(self) -> str:
        """The distribution whose version is the backend's, and which `==VERSION` pins."""
        return Requirement(self.requirements[0]).name if self.requirements else ""

    @property
    def built_in(self) -> bool:
        return self.path.parent == _ADAPTERS

    def requirements_on(self, device: str) -> tuple[str, ...]:
        if device == "cpu":
            return self.requirements
        builds = []
        for text in self.requirements:
            requirement = Requirement(text)
            version = next((s.version for s in requirement.specifier), "")
            builds.append(self.abilities.gpu.get(requirement.name, text).format(version=version))
        return tuple(builds)

    def needing(self, requirements: tuple[str, ...]) -> "Backend":
        """The same adapter, in an environment that has an estimator's own packages too."""
        if not requirements:
            return self
        return replace(
            self,
            requirements=(*requirements, *self.requirements),
            abilities=replace(self.abilities, imports=()),
        )


def built_in_backends() -> list[str]:
    return sorted(path.stem for path in _ADAPTERS.glob("[!_]*.py"))


@cache
def _extras() -> dict[str, list[str]]:
    project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
    return dict(project["optional-dependencies"])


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
    return Backend(
        label=label,
        path=path,
        adapter=adapter,
        requirements=tuple(_extras()[path.stem]) if path.parent == _ADAPTERS else requirements,
        requires_python=requires_python,
        abilities=decode(tool, Abilities, str(path), "tool.bench"),
    )


def _pinned(backend: Backend, version: str) -> Backend:
    try:
        Version(version)
    except InvalidVersion:
        raise BenchError(f'"{version}" is not a version. Write one as in jax==0.5.0.') from None
    if not backend.package:
        raise BenchError(f"{backend.label} lists no dependency to pin to {version}.")
    return replace(
        backend,
        label=f"{backend.label}=={version}",
        requirements=(f"{backend.package}=={version}", *backend.requirements[1:]),
        abilities=replace(backend.abilities, imports=()),
    )


def _interpreted(backend: Backend, text: str) -> Backend:
    path = Path(text).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if not found:
        raise BenchError(f'There is no Python interpreter at "{text}".')
    python = Path(found).absolute()  # not resolved: a virtual environment's is a symlink
    environment = python.parent.parent
    short = environment.name if (environment / "pyvenv.cfg").exists() else python.name
    return replace(backend, label=f"{backend.label}@{short}", python=python)


def adapter_file(spec: str) -> str | None:
    """The FILE of a `FILE.py:CLASS`."""
    return found["file"] if (found := _FILE.fullmatch(spec)) else None


def parse_backend(spec: str) -> Backend:
    """NAME or FILE.py:CLASS, then optionally ==VERSION or @PYTHON."""
    if found := _FILE.fullmatch(spec):
        path = Path(found["file"]).expanduser().absolute()
        label = f"{path.name}:{found['class']}" if found["class"] else path.name
        backend = _read(path, label, found["class"])
    else:
        found = _NAME.fullmatch(spec)
        assert found
        if (name := found["name"]) not in (known := built_in_backends()):
            packages = {Requirement(text).name: n for n in known for text in _extras()[n]}
            hint = suggest(packages.get(name.lower(), name), known)
            raise BenchError(f'Unknown backend "{name}". {hint}')
        backend = _read(_ADAPTERS / f"{name}.py", name, None)
    rest = found["rest"] or ""
    if rest.startswith("=="):
        return _pinned(backend, rest[2:].strip())
    return _interpreted(backend, rest[1:]) if rest else backend


def parse_backends(specs: Iterable[str]) -> dict[str, Backend]:
    """By label. Different backends that would share a label are numbered."""
    chosen: dict[str, Backend] = {}
    seen: list[Backend] = []
    for backend in map(parse_backend, specs):
        if backend not in seen:
            seen.append(backend)
            count = sum(other.label == backend.label for other in seen)
            label = backend.label if count == 1 else f"{backend.label}#{count}"
            chosen[label] = replace(backend, label=label)
    return chosen

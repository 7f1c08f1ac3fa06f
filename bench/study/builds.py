"""Which build of a framework suits a platform and a GPU, decided without downloading anything."""

import math
import platform
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import VERSION_PATTERN, Version

from bench.core.errors import Unavailable
from bench.study.devices import Gpu
from bench.study.requirements import is_option, name_of

_RELEASE = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_NEWEST = "9999"  # stands for a release that is not pinned


@dataclass(frozen=True, kw_only=True)
class Build:
    name: str = "CPU"
    install: tuple[str, ...] = ()  # the first takes the framework's version
    tag: str = ""  # in place of `install`: PyTorch's name for it, as in 2.13.0+cu126
    usual: str | None = None  # the releases whose untagged wheel is this build, on x86-64 Linux
    releases: str = ""
    platforms: tuple[str, ...] = ()  # empty for any
    driver: int = 0  # the oldest
    compute: tuple[float, float] = (0, math.inf)  # compute capabilities, the last excluded
    gb: float  # roughly, with all that it depends on

    def has_kernels_for(self, gpu: Gpu) -> bool:
        return gpu.compute is None or self.compute[0] <= gpu.compute < self.compute[1]


@dataclass(frozen=True, kw_only=True)
class Framework:
    aliases: tuple[str, ...] = ()  # distributions that are builds of it
    oldest: str = "0"  # that the built-in adapters work with
    beside: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by its own release
    cpu: tuple[Build, ...] = ()
    gpu: tuple[Build, ...] = ()


@dataclass(frozen=True)
class Target:
    """What an environment is built for."""

    gpu: Gpu | None = None
    platform: str = f"{sys.platform}-{platform.machine()}"
    torch_tag: str = ""  # of the build that the user's own index settings ask for


@dataclass(frozen=True)
class Choice:
    """What to install. Each way is lines of a requirements file, and the first that works holds."""

    ways: tuple[tuple[str, ...], ...]
    builds: tuple[str, ...] = ()  # in words
    gb: float | None = None


@cache
def frameworks() -> dict[str, Framework]:
    table = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(table, type=dict[str, Framework])


def framework_of(requirement: str) -> str:
    """Its name, unless it is another name for a framework."""
    name = name_of(requirement)
    return next((key for key, known in frameworks().items() if name in known.aliases), name)


def _within(version: str, releases: str) -> bool:
    return SpecifierSet(releases).contains(version, prereleases=True)


def _suitable(what: str, builds: Iterable[Build], target: Target) -> list[Build]:
    """Raises `Unavailable`, with the reason, where none is."""
    gpu = target.gpu
    builds = [b for b in builds if target.platform in (b.platforms or [target.platform])]
    if not builds:
        raise Unavailable(f"{what} has no {'GPU ' * bool(gpu)}build for {target.platform}.")
    if not gpu:
        return builds
    if not (builds := [build for build in builds if build.has_kernels_for(gpu)]):
        raise Unavailable(
            f"{what} has no kernels for the {gpu.name} (compute capability {gpu.compute}). "
            "Another release may have them."
        )
    if (driver := gpu.driver or math.inf) < (oldest := min(build.driver for build in builds)):
        raise Unavailable(
            f"{what} needs driver {oldest} or newer on the {gpu.name}, and this is {gpu.driver}. "
            "Update the driver, or pin an older release."
        )
    return [build for build in builds if driver >= build.driver]


def _tagged(version: str, builds: list[Build], target: Target) -> Choice:
    """PyTorch's builds share a name and a version, and all but one lie on indexes of their own."""
    x86 = target.platform == "linux-x86_64"
    usual = [b for b in builds if x86 and b.usual and _within(version, b.usual)]
    best = (usual or builds)[0]
    # The user's own sources are asked first.
    ways: list[tuple[str, ...]] = [(f"torch=={version}+{build.tag}",) for build in builds]
    plain = f"torch=={version}"  # which, unlike `===`, takes a "+cpu" wheel too
    ways.append((f"torch==={version}",) if usual else (plain, f"--torch-backend={best.tag}"))
    ways += [] if target.gpu else [(plain,)]  # a CUDA build is large, but works
    return Choice(tuple(ways), (f"torch {version} for {best.name}",), best.gb)


def _choose_one(text: str, target: Target) -> Choice:
    as_written = Choice(((text,),))
    if is_option(text) or (name := framework_of(text)) not in frameworks():
        return as_written
    requirement, known = Requirement(text), frameworks()[name]
    elsewhere = requirement.marker and not requirement.marker.evaluate()
    # An extra, as in jax[cuda13], already names a build.
    if requirement.url or requirement.extras or elsewhere:
        return as_written
    pins = (s.version for s in requirement.specifier if s.operator[:2] == "==")
    version = next(filter(_RELEASE.fullmatch, pins), _NEWEST)
    if name == "torch" and (tag := Version(version).local or target.torch_tag):
        plain = text.replace("===", "==")
        return Choice(
            ((plain,), (plain, f"--torch-backend={tag}")), (f"your {tag} build of torch",)
        )
    every = [b for b in (known.gpu if target.gpu else known.cpu) if _within(version, b.releases)]
    if not every:
        return as_written
    release = name if version == _NEWEST else f"{name} {version}"
    builds = _suitable(release, every, target)
    # Another package may need `tensorflow` by that name, so it is not swapped for a smaller build.
    best = next((build for build in builds if build.install == (name_of(text),)), builds[0])
    if best.tag:
        return as_written if version == _NEWEST else _tagged(version, builds, target)
    own = f"{best.install[0]}{requirement.specifier}"
    return Choice(((own, *best.install[1:]),), (f"{release} for {best.name}",), best.gb)


def choose(requirements: Iterable[str], target: Target) -> Choice:
    choices = [_choose_one(text, target) for text in requirements]
    ways = tuple(sum(parts, ()) for parts in product(*(choice.ways for choice in choices)))
    builds = tuple(build for choice in choices for build in choice.builds)
    return Choice(ways, builds, sum(choice.gb or 0 for choice in choices) or None)


def companions(package: str, version: str) -> tuple[str, ...]:
    """The pins that go with this release."""
    beside = frameworks().get(package, Framework()).beside.items()
    return next((pins for releases, pins in beside if _within(version, releases)), ())

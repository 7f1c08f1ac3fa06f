"""The lines of a run file. They keep raw values; statistics are derived on reading."""

from typing import Any, Literal

from msgspec import Struct

from bench.core.case import Case
from bench.core.limits import Limit
from bench.core.profile import Profile
from bench.core.trial import Trial

FORMAT = 3


class Machine(Struct, frozen=True, kw_only=True):
    """Hardware, never a host name: hosted CI runners of one kind share a history."""

    name: str  # equal names mean alike machines; `--machine` overrides it
    cpu: str
    cores: int
    gpu: str | None = None
    system: str = ""


class Header(Struct, frozen=True, kw_only=True, tag="header"):
    """The first line."""

    format: int  # that the file was started in
    id: str
    name: str | None = None
    created: str  # ISO 8601, UTC
    product: str  # this package's version
    commit: str | None = None  # of the working folder's git repository
    command: str  # reproduces the run
    study: dict[str, Any]  # in the shape of a study file
    study_file: str | None = None
    limits: tuple[Limit, ...] = ()
    machine: Machine
    jobs: int = 1  # trials that ran side by side on one machine
    shared_core: bool = False  # with the other side of a gate; times leave out the wait for it
    seeds: tuple[int, ...]
    cases: tuple[Case, ...]  # other records name a case by its place here


class Versions(Struct, frozen=True, kw_only=True, tag="versions", omit_defaults=True):
    """What a worker had loaded. A later record for the same place adds to an earlier one."""

    backend: str
    device: str
    machine: Machine
    requirements: tuple[str, ...] = ()  # of the model that it was started for
    python: str | None = None  # likewise
    code: str | None = None  # likewise
    version: str  # the framework's
    packages: dict[str, str]  # always "python" and "numpy"; "adapter" is its source's checksum
    sources: dict[str, str] = {}  # checksums of the user's modules, by path in the project
    own_environment: str = ""  # why it did not run in the user's Python
    overridden: dict[str, str] = {}  # the user's environment variables, as the adapter set them

    @property
    def place(self) -> tuple[object, ...]:
        return self.backend, self.device, self.requirements, self.python, self.code

    def serves(self, case: Case) -> bool:
        return self.place == (
            case.backend,
            case.device,
            case.definition.requirements,
            case.definition.python,
            case.own_code,
        )


class Predictions(Struct, frozen=True, kw_only=True, tag="predictions"):
    """At most 1,000 test rows of one trial of a case, in the target's own units."""

    case: int
    seed: int
    true: tuple[float, ...]
    predicted: tuple[float, ...]


class Checked(Struct, frozen=True, kw_only=True, tag="checked", omit_defaults=True):
    """How a case's loop compared with `stock`, on the user's own network."""

    case: int
    result: Literal["agrees", "differs", "unknown"]
    reason: str | None = None


class Outcome(Struct, frozen=True, kw_only=True, tag="outcome", omit_defaults=True):
    """What `check` made of a run. The last one holds; it stays "pending" if `check` was stopped."""

    result: Literal["pending", "passed", "failed", "accepted"]
    barred: tuple[int, ...] = ()  # format 1: cases that were kept out of the baseline


class Baseline(Struct, frozen=True, kw_only=True, tag="baseline"):
    """Makes a run the one that `check` rebuilds and measures against."""

    commit: str | None  # that holds the source, where release 0.2.0 kept no copy beside the run


Record = Versions | Profile | Trial | Predictions | Checked | Outcome | Baseline

"""A stored run, and how its file is read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from bench.core.errors import BenchError
from bench.core.profile import Profile
from bench.store.outcome import Outcome
from bench.store.records import FORMAT, Header, Predictions, Trial, Versions

Record = Versions | Profile | Trial | Predictions | Outcome

_HEADER = msgspec.json.Decoder(Header)
_RECORD: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_BULKY = (b'{"type":"profile"', b'{"type":"predictions"')
_LOSSES = b',"losses":['  # a trial's last fields, and nine tenths of its bytes


@dataclass(frozen=True)
class Run:
    """The trials of one execution of a study, with the machine and versions."""

    path: Path
    header: Header
    records: tuple[Record, ...]

    @cached_property
    def trials(self) -> tuple[Trial, ...]:
        """One trial per case and seed: a retry replaces the attempt before it."""
        return tuple({(r.case, r.seed): r for r in self.records if isinstance(r, Trial)}.values())

    @cached_property
    def versions(self) -> tuple[Versions, ...]:
        return tuple(r for r in self.records if isinstance(r, Versions))

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """By checksum."""
        return {r.checksum: r for r in self.records if isinstance(r, Profile)}

    @cached_property
    def predictions(self) -> dict[int, Predictions]:
        """By case."""
        return {r.case: r for r in self.records if isinstance(r, Predictions)}

    @cached_property
    def outcome(self) -> Outcome | None:
        """None for a run that `check` did not make."""
        return next((r for r in reversed(self.records) if isinstance(r, Outcome)), None)

    @property
    def ok(self) -> bool:
        """Whether every trial ended well. A default backend that cannot run here is excused."""
        named = self.header.study.get("run", {}).get("backend")
        fine = ("ok",) if named else ("ok", "unavailable")
        whole = len(self.trials) == len(self.header.cases) * len(self.header.seeds)
        return whole and all(trial.status in fine for trial in self.trials)

    def versions_of(self, trial: Trial) -> Versions | None:
        """The environment that a trial ran in, unless its worker never started."""
        case = self.header.cases[trial.case]
        wanted = (case.backend, case.device, trial.machine)
        found = [v for v in self.versions if (v.backend, v.device, v.machine.name) == wanted]
        # Estimators with requirements of their own run in environments of their own.
        needs = case.baseline.requirements if case.baseline else ()
        return next((v for v in found if v.requirements == needs), None)


class _Format(msgspec.Struct):
    format: int


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            line = file.readline()
        if (version := msgspec.json.decode(line, type=_Format).format) > FORMAT:
            raise BenchError(
                f"{path} is in run format {version}, and this release reads up to {FORMAT}. "
                "Upgrade tabular-bench."
            )
        return _HEADER.decode(line)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BenchError(f"{path} is not a stored run: it does not start with a header.") from error


def read_run(path: Path, *, brief: bool = False) -> Run:
    """Read up to the last whole line. `brief` skips profiles, predictions and epoch losses."""
    header = read_header(path)
    lines = path.read_bytes().split(b"\n")
    records = []
    for number, line in enumerate(lines[1:], start=2):
        if not line.strip() or (brief and line.startswith(_BULKY)):
            continue
        if brief and (losses := line.find(_LOSSES)) > 0 and line.endswith(b"]}"):
            line = line[:losses] + b"}"
        try:
            record = _RECORD.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if number == len(lines):  # no line end: the writer was stopped here
                break
            raise BenchError(f"{path} is damaged at line {number}: {error}.") from error
        if isinstance(record, Trial | Predictions) and not 0 <= record.case < len(header.cases):
            raise BenchError(f"{path} is damaged at line {number}: its case is not in the header.")
        records.append(record)
    return Run(path, header, tuple(records))

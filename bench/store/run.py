"""A stored run, and how its file is read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from bench.core.errors import BenchError
from bench.core.profile import Profile
from bench.core.records import (
    FORMAT,
    Baseline,
    Checked,
    Header,
    Outcome,
    Predictions,
    Record,
    Versions,
)
from bench.core.trial import Trial
from bench.store.encoding import decode_model
from bench.store.migration import migrate_header, migrate_record

_HEADER = msgspec.json.Decoder(Header, dec_hook=decode_model)
_RECORD: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_KEPT_TEXT = "0.2.0"  # the release that wrote format 2 with the text of `params`
_BULKY = (b'{"type":"profile"', b'{"type":"predictions"')
_BY_EPOCH = b',"epoch_s":['  # a trial's last fields, and nine tenths of its bytes
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, LookupError, AttributeError, TypeError)


@dataclass(frozen=True)
class StoredRun:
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
        found = (record for record in self.records if isinstance(record, Versions))
        return tuple({(record.place, record.machine): record for record in found}.values())

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """By checksum."""
        return {r.checksum: r for r in self.records if isinstance(r, Profile)}

    @cached_property
    def predictions(self) -> dict[int, Predictions]:
        """By case."""
        return {r.case: r for r in self.records if isinstance(r, Predictions)}

    @cached_property
    def checks(self) -> dict[int, Checked]:
        """By case."""
        return {r.case: r for r in self.records if isinstance(r, Checked)}

    @cached_property
    def outcome(self) -> Outcome | None:
        """None for a run that `check` did not make."""
        return next((r for r in reversed(self.records) if isinstance(r, Outcome)), None)

    @cached_property
    def baseline(self) -> Baseline | None:
        return next((r for r in self.records if isinstance(r, Baseline)), None)

    @property
    def name(self) -> str:
        return self.header.name or self.header.id

    @property
    def names_backends(self) -> bool:
        """A backend that the user named is not excused where it cannot run."""
        return bool(self.header.study.get("run", {}).get("backend"))

    @property
    def trained_nothing(self) -> bool:
        """Whether it was to train networks, or else other models, and trained none."""
        cases = self.header.cases
        wanted = {i for i, case in enumerate(cases) if case.definition.has_loops} or range(
            len(cases)
        )
        return not any(trial.status == "ok" and trial.case in wanted for trial in self.trials)

    @property
    def ok(self) -> bool:
        """Whether every trial ended well. A default backend that cannot exist here is excused."""
        fine = ("ok",) if self.names_backends else ("ok", "unavailable")
        whole = len(self.trials) == len(self.header.cases) * len(self.header.seeds)
        return whole and all(t.status in fine for t in self.trials) and not self.trained_nothing

    def versions_of(self, trial: Trial) -> Versions | None:
        """The environment that a trial ran in, unless its worker never started."""
        case = self.header.cases[trial.case]
        here = (versions for versions in self.versions if versions.machine.name == trial.machine)
        return next((versions for versions in here if versions.serves(case)), None)


class _Format(msgspec.Struct):
    format: int
    product: str = ""


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            line = file.readline()
        written = msgspec.json.decode(line, type=_Format)
        if (version := written.format) > FORMAT:
            raise BenchError(
                f"{path} is in run format {version}, and this release reads up to {FORMAT}. "
                "Upgrade tabular-bench."
            )
        if version == 1 or written.product == _KEPT_TEXT:
            line = msgspec.json.encode(migrate_header(msgspec.json.decode(line)))
        return _HEADER.decode(line)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    except _MALFORMED as error:
        raise BenchError(f"{path} is not a stored run: it does not start with a header.") from error


def _record(line: bytes, header: Header) -> Record:
    if header.format > 1:
        return _RECORD.decode(line)
    kind: Any = Record
    record: Record = msgspec.convert(migrate_record(msgspec.json.decode(line), header.cases), kind)
    return record


def read_run(path: Path, *, brief: bool = False) -> StoredRun:
    """Read up to the last whole line. `brief` skips profiles, predictions and figures by epoch."""
    header = read_header(path)
    lines = path.read_bytes().split(b"\n")
    records = []
    for number, line in enumerate(lines[1:], start=2):
        if not line.strip() or (brief and line.startswith(_BULKY)):
            continue
        if brief and (epochs := line.find(_BY_EPOCH)) > 0 and line.endswith(b"]}"):
            line = line[:epochs] + b"}"
        try:
            record = _record(line, header)
        except _MALFORMED as error:
            if number == len(lines):  # no line end: the writer was stopped here
                break
            raise BenchError(f"{path} is damaged at line {number}: {error}.") from error
        if isinstance(record, Trial | Predictions) and not 0 <= record.case < len(header.cases):
            raise BenchError(f"{path} is damaged at line {number}: its case is not in the header.")
        records.append(record)
    return StoredRun(path, header, tuple(records))

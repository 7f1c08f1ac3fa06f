"""A pytest-benchmark suite on both sides, in lock-step. `backends/suite.py` is the other end."""

import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count, takewhile
from pathlib import Path
from statistics import median
from typing import Any

from bench.core.errors import BenchError
from bench.core.shipped import BACKENDS
from bench.core.tree import project_root
from bench.gate.work.kinds import Work
from bench.gate.work.pairs import Outcome, Pair, Patience
from bench.gate.work.sites import Site, starting_on
from bench.running.endings import ending, tail
from bench.running.kept import Kept
from bench.running.process import BOOT

type Message = dict[str, Any]

_SIDE = f"{BOOT}from backends.suite import main; main()"
_OF_TESTS = {"test", "tests", "testing"}
_OF_BENCHMARKS = {"bench", "benches", "benchmark", "benchmarks", "perf", "performance"}
_ABSENT = Outcome("skipped", "it is not collected")
_STARTING_S = 300.0


class _Pytest:
    """One side's process. `message` is its latest, and `ended` says why there will be no more."""

    def __init__(
        self, site: Site, words: Sequence[str], core: int | None, tests: Sequence[str] = ()
    ) -> None:
        self.site, self._log = site, tempfile.TemporaryFile()  # noqa: SIM115
        command = [str(site.python), "-c", _SIDE, str(BACKENDS), "", *site.located(words)]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        variables = site.variables() | ({} if core is None else {"BENCH_SHARES_CORE": "1"})
        files = {Path(name.partition("::")[0]).name for name in tests}
        variables["BENCH_TEST_FILES"] = json.dumps(sorted(files))
        with starting_on(core):
            self.kept = Kept(command, variables, cwd=site.folder, **streams)
        self._pipes: Any = self.kept.process
        self._received = b""
        self.message: Message = {}
        self.ended: Outcome | None = None
        self.failed_in_conftest = False

    def fileno(self) -> int:
        return int(self._pipes.stdout.fileno())

    def answer(self, reply: object) -> None:
        self.message = {}
        with suppress(BrokenPipeError):
            self._pipes.stdin.write(json.dumps(reply).encode() + b"\n")
            self._pipes.stdin.flush()

    def read(self) -> None:
        if not (chunk := os.read(self.fileno(), 2**16)):
            status, output = self.kept.process.wait(), tail(self._log)
            self.failed_in_conftest = "while loading conftest" in output
            self.ended = Outcome("failed", self.site.explained(f"it {ending(status, output)}"))
        elif (received := self._received + chunk).endswith(b"\n"):
            self.message, self._received = json.loads(received), b""
        else:
            self._received = received

    def close(self) -> None:
        self.kept.close()
        self._log.close()


def _await(sides: Sequence[_Pytest], patience_s: float) -> None:
    """Until each has sent a message, or has ended. One that takes too long is ended."""

    def awaited() -> list[_Pytest]:
        return [side for side in sides if not (side.message or side.ended)]

    patience = Patience(patience_s, len(awaited()))
    while (waiting := awaited()) and patience.left_s > 0:
        for side in select.select(waiting, [], [], patience.left_s)[0]:
            side.read()
            if side.message:
                patience.one_has_arrived()
    for side in awaited():
        side.ended = patience.expired
        side.kept.kill()


def _benchmark_files(files: Sequence[Path], root: Path) -> Iterator[Path]:
    """Each with its conftest.py files, and with all else in a folder that is named for tests."""
    for file in files:
        folders = [folder for folder in file.parents if folder.is_relative_to(root)]
        yield from (file, *(folder / "conftest.py" for folder in folders))
        named = [f.name in _OF_TESTS | _OF_BENCHMARKS and f != root for f in folders]
        if any(named):
            inner, *outer = folders[named.index(True) :]
            yield [inner, *takewhile(lambda f: f.name in _OF_TESTS and f != root, outer)][-1]


def _outcome(side: _Pytest) -> tuple[Outcome, list[float]]:
    if side.ended:
        return side.ended, []
    result = side.message["result"]
    if "failed" in result:
        return Outcome("failed", side.site.explained(result["failed"])), []
    if "skipped" in result or not result.get("seconds"):
        return Outcome("skipped", result.get("skipped", "it calls no benchmark")), []
    seconds = result["seconds"]
    return Outcome("ok", None, {"train_s": median(seconds)}, result.get("profile", {})), seconds


def _paired(base: tuple[Outcome, list[float]], new: tuple[Outcome, list[float]]) -> Pair:
    """The new side's time is the base's, times the median ratio of their turns."""
    if ratios := [now / then for then, now in zip(base[1], new[1], strict=False) if then > 0]:
        new[0].metrics["train_s"] = base[0].metrics["train_s"] * median(ratios)
    return base[0], new[0]


def _require_own_modules(side: _Pytest) -> None:
    tree = side.site.tree
    for file in map(Path, side.message.get("modules", ())):
        is_private = tree.scratch and file.is_relative_to(tree.scratch)
        if file.is_relative_to(project_root()) and not is_private:
            raise BenchError(
                f"A side loaded {file}, which is not its own, so that file would be compared with "
                "itself. An editable install leads there. Pass --requirements . to build each side."
            )


class SuiteRunner:
    """`today` is the working tree, whose benchmarks both sides run."""

    def __init__(self, sites: Sequence[Site], today: Site, work: Work, patience_s: float) -> None:
        self._sites, self._words, self._patience_s = sites, work.words, patience_s
        self._lanes: dict[int, list[Site]] = {}
        self._running: set[_Pytest] = set()
        # For `pedantic` tests that have run as written. None where fewer rounds make one fail.
        self._rounds: dict[str, int | None] = {}
        self._killed = False
        collector = today.copy("collecting")
        found = self._collected(collector)
        if reason := found.get("refusal"):
            raise BenchError(f"pytest {work.text} does not start: {reason}")
        self.names: list[str] = found["tests"]
        if not (self.names or found["errors"]):
            raise BenchError(
                f"pytest {work.text} selects no test that uses the `benchmark` fixture."
            )
        self._share(found, collector.tree.root, today)
        before = self._collected(sites[0].copy("base"))["errors"] if found["errors"] else {}
        self.settled: dict[str, Pair] = {
            f"{file}::collection": (
                Outcome("failed", sites[0].explained(before[file])) if file in before else _ABSENT,
                Outcome("failed", today.explained(reason)),
            )
            for file, reason in found["errors"].items()
        }

    def _collected(self, site: Site) -> Message:
        with closing(_Pytest(site, self._words, None)) as side:
            _await([side], _STARTING_S)
        if not side.ended:
            return side.message
        if side.failed_in_conftest:
            return {"tests": [], "errors": {"conftest.py": side.ended.reason}}
        return {"errors": {}, "refusal": side.ended.reason}

    def _share(self, collected: Message, root: Path, today: Site) -> None:
        """Gives both sides today's benchmarks, and pytest's settings."""
        paths = set(_benchmark_files([Path(file) for file in collected.get("files", ())], root))
        if settings := collected.get("settings"):
            paths.add(Path(settings))
        for name in (path.relative_to(root) for path in paths if path.is_relative_to(root)):
            source = today.tree.root / name
            for target in {site.tree.root / name for site in self._sites} - {source}:
                if source.is_dir():
                    shutil.rmtree(target, ignore_errors=True)
                    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
                elif source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.unlink(missing_ok=True)
                    shutil.copyfile(source, target)

    def _in_step(self, sides: Sequence[_Pytest], turn: int, *, at_once: bool) -> None:
        """One test, until each side has its result or has ended."""
        for step in count(turn):
            _await(sides, self._patience_s)
            if not (waiting := [side for side in sides if "waiting" in side.message]):
                return
            longest = max(side.message["waiting"] or 0 for side in waiting)
            for side in waiting if step % 2 else reversed(waiting):
                side.answer(longest)
                if not at_once:
                    _await([side], self._patience_s)

    def _session(
        self, sides: Sequence[_Pytest], names: Sequence[str], turn: int, plan: Message
    ) -> Iterator[tuple[str, Pair]]:
        """It ends early with a test that ends a side's process."""
        _await(sides, max(self._patience_s, _STARTING_S))
        known, errors = ([s.message.get(key, ()) for s in sides] for key in ("tests", "errors"))
        tests = [set(each) for each in known]
        absent = [side.ended for side in sides]
        for side, own in zip(sides, tests, strict=True):
            side.answer(plan | {"tests": [name for name in names if name in own]})
        for name in names:
            running = [side for side, own in zip(sides, tests, strict=True) if name in own]
            self._in_step(running, turn, at_once=plan["shares_core"])
            found = []
            for side, failed, ended in zip(sides, errors, absent, strict=True):
                if side in running:
                    found.append(_outcome(side))
                    _require_own_modules(side)
                elif (file := name.partition("::")[0]) in failed:
                    found.append((Outcome("failed", side.site.explained(failed[file])), []))
                else:
                    found.append((ended or _ABSENT, []))
            if plan["rounds"].get(name) and any(each.status == "failed" for each, _ in found):
                self._rounds[name] = None
            else:
                yield name, _paired(*found)
            for side in running:
                if enough := side.message.get("result", {}).get("enough_rounds"):
                    self._rounds.setdefault(name, enough)
            if any(side.ended for side in running):
                return
            for side in running:
                side.answer(None)

    def measure(
        self, names: Sequence[str], lane: int, core: int | None, *, turn: int, profile: bool
    ) -> dict[str, Pair]:
        if lane not in self._lanes:  # lanes run at the same time, so each has files of its own
            self._lanes[lane] = [site.copy(f"lane-{lane}") for site in self._sites]
        found: dict[str, Pair] = {}
        while (left := [name for name in names if name not in found]) and not self._killed:
            plan = {"shares_core": core is not None, "profile": profile, "rounds": {**self._rounds}}
            with ExitStack() as stack:
                started = (_Pytest(site, self._words, core, left) for site in self._lanes[lane])
                sides = [stack.enter_context(closing(side)) for side in started]
                self._running.update(sides)
                stack.callback(self._running.difference_update, sides)
                found.update(self._session(sides, left, turn, plan))
        return found

    def kill(self) -> None:
        self._killed = True
        for side in list(self._running):
            side.kept.kill()

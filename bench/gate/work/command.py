"""A command on both sides: the time and memory of its whole tree of processes."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.shipped import BACKENDS
from bench.gate.work.kinds import Work
from bench.gate.work.pairs import Outcome, Pair, Patience
from bench.gate.work.sites import Site, starting_on
from bench.running.endings import ending, tail
from bench.running.kept import Kept
from bench.running.watch import Watch

_POLL_S = 0.02
# Each Python that the command starts imports this first.
_SITECUSTOMIZE = """
import atexit, importlib.util, json, sys
spec = importlib.util.spec_from_file_location("backends", {package!r})
sys.modules["backends"] = importlib.util.module_from_spec(spec)
from backends.profiling import Profiler
for name in [name for name in sys.modules if name.partition(".")[0] == "backends"]:
    del sys.modules[name]
profiler = Profiler()
profiler.start()

@atexit.register
def write():
    profiler.stop()
    with open({output!r}, "a") as file:
        print(json.dumps(profiler.seconds), file=file)
"""


def _program(site: Site, word: str) -> str:
    if word in ("python", "python3"):
        return str(site.python)
    if os.sep in word and not (site.folder / word).exists():  # such as .venv/bin/python
        return (
            str(path)
            if (path := Path(word).absolute()).parent.with_name("pyvenv.cfg").exists()
            else word
        )
    return word


class _Running:
    """In a fresh copy, so that it finds no file of an earlier run's."""

    def __init__(self, site: Site, stack: ExitStack, name: str, *, profile: bool) -> None:
        self._site, self._stack = site.copy(name), stack
        self._notes = self._site.tree.root.parent  # beside the copy
        stack.callback(shutil.rmtree, self._notes, ignore_errors=True)
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._first = []
        if profile:
            (hooks := self._notes / ".hooks").mkdir()
            places = {
                "package": str(BACKENDS / "__init__.py"),
                "output": str(self._notes / ".profile"),
            }
            (hooks / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(**places))
            self._first.append(str(hooks))

    def start(self, words: Sequence[str], core: int | None) -> None:
        site, (program, *arguments) = self._site, self._site.located(words)
        variables = site.variables(*self._first) | {"KEEPER_USAGE": str(self._notes / ".usage")}
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        with starting_on(core):
            kept = Kept(
                [_program(site, program), *arguments], variables, cwd=site.folder, **streams
            )
        self._kept, self._shares_core = self._stack.enter_context(closing(kept)), core is not None
        self._watch = Watch(kept.process.pid, states=self._shares_core)
        self._watch.start()
        self._stack.callback(self._watch.stop)

    def outcome(self) -> Outcome | None:
        """None while it runs."""
        if (status := self._kept.process.poll()) is None:
            return None
        self._watch.stop()
        if status:
            return Outcome("failed", self._site.explained(f"it {ending(status, tail(self._log))}"))
        wall_s, cpu_s, peak_mb = map(float, (self._notes / ".usage").read_text().split())
        metrics = {
            "train_s": cpu_s + wall_s * self._watch.idle_share if self._shares_core else wall_s,
            "train_cpu_s": cpu_s,
            "peak_rss_mb": max(peak_mb, self._watch.peak_mb),
        }
        profile, file = Counter[str](), self._notes / ".profile"
        for line in file.read_text().splitlines() if file.exists() else ():
            profile.update(json.loads(line))
        return Outcome("ok", metrics=metrics, profile=profile)


class CommandRunner:
    def __init__(self, sites: Sequence[Site], work: Work, patience_s: float) -> None:
        self._sites, self._words, self._patience_s = sites, work.words, patience_s
        self.names, self.settled = [work.text], dict[str, Pair]()
        self._killed = False
        new, program = sites[1], _program(sites[1], sites[1].located(work.words)[0])
        on_path = os.sep not in program and shutil.which(program, path=new.variables()["PATH"])
        if not (
            on_path or any((site.folder / program).is_file() for site in sites if os.sep in program)
        ):
            raise BenchError(new.explained(f'--command cannot run: there is no "{program}".'))

    def _together(
        self, sides: Sequence[int], lane: int, core: int | None, profile: bool
    ) -> dict[int, Outcome]:
        found: dict[int, Outcome] = {}
        with ExitStack() as stack:
            running = {
                side: _Running(self._sites[side], stack, f"run-{lane}", profile=profile)
                for side in sides
            }
            for each in running.values():
                each.start(self._words, core)
            patience = Patience(self._patience_s, len(sides))
            while len(found) < len(sides) and patience.left_s > 0 and not self._killed:
                time.sleep(_POLL_S)
                for side in running.keys() - found.keys():
                    if outcome := running[side].outcome():
                        found[side] = outcome
                        if outcome.status == "ok":  # a failure says nothing of how long it takes
                            patience.one_has_arrived()
        return {side: found.get(side, patience.expired) for side in sides}

    def measure(
        self, names: Sequence[str], lane: int, core: int | None, *, turn: int, profile: bool
    ) -> dict[str, Pair]:
        order, found = (0, 1) if turn % 2 else (1, 0), dict[int, Outcome]()
        for sides in [[side] for side in order] if core is None else [list(order)]:
            found |= self._together(sides, lane, core, profile)
        return {names[0]: (found[0], found[1])}

    def kill(self) -> None:
        self._killed = True

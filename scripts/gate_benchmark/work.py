"""`--pytest` on two public projects' own suites, and `--command`, beside the usual tools."""

import json
import os
import re
import shlex
import shutil
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from others import python_with
from tabulate import tabulate
from timing import BENCH, timed

from bench.running.process import THREAD_VARIABLES
from gate_benchmark.project import busy_loops

# Both sides have the wrapper, so that only `MORE` differs.
_EVERY_TENTH_CALL_TWICE = """
def _slower(function, calls=__import__("itertools").count()):
    def slower(*args):
        if not next(calls) % 10 and MORE:
            function(*args)
        return function(*args)
    return slower
"""
_EACH_CALL_LONGER = """
def _slower(function, clock=__import__("time").thread_time):
    def slower(*args, **keywords):
        began, result = clock(), function(*args, **keywords)
        end = began + (1.1 if MORE else 1) * (clock() - began)
        while clock() < end:
            pass
        return result
    return slower
"""


@dataclass(frozen=True)
class Suite:
    release: str
    tests: str
    needs: tuple[str, ...]
    file: str
    function: str  # that is given a tenth more work
    wrapper: str
    callers: str  # a pattern for the tests that call it


SUITES = {
    "cattrs": Suite(
        "cattrs==26.2.1",
        "bench/test_primitives.py bench/test_attrs_primitives.py bench/test_tuples.py",
        ("attrs", "typing_extensions"),
        "src/cattrs/converters.py",
        "BaseConverter.structure",
        _EVERY_TENTH_CALL_TWICE,
        "test_structure",
    ),
    "spp": Suite(
        "space_packet_parser==6.2.0",
        "tests/benchmark -k 'not simple_packet'",
        ("lxml", "click", "rich"),
        "space_packet_parser/xtce/definitions.py",
        "XtcePacketDefinition.from_xtce",
        _EACH_CALL_LONGER,
        "xtce",
    ),
}
_SCRIPT = """\
import numpy as np

random = np.random.RandomState(0)
X, y, W = random.randn(512, 64), random.randn(512), random.randn(64, 64) / 8
for step in range({steps}):
    W -= 1e-6 * X.T @ (np.tanh(X @ W) - y[:, None])
np.save("model.npy", W)
"""


@contextmanager
def _repository(fill: Callable[[Path], None]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        fill(folder := Path(scratch, "project"))
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        for arguments in (["init"], ["add", "--all"], ["commit", "--message=A release"]):
            timed("git", *identity, *arguments, cwd=folder)
        yield folder


def _unpack(release: str, folder: Path) -> None:
    name = release.partition("==")[0]
    timed(
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--no-binary",
        name,
        release,
        cwd=folder.parent,
    )
    with tarfile.open(next(folder.parent.glob("*.tar.gz"))) as archive:
        archive.extractall(folder.parent, filter="data")
        (folder.parent / archive.getnames()[0].partition("/")[0]).rename(folder)


def _gate(folder: Path, *flags: object) -> tuple[float, list[dict]]:
    seconds, done = timed(
        sys.executable,
        "-P",
        *BENCH[1:],
        "check",
        "--base",
        "HEAD",
        "--format",
        "json",
        *flags,
        cwd=folder,
        ok=(0, 1),
    )
    return seconds, [
        row for row in json.loads(done.stdout)["rows"] if row["metric"] in ("train_s", "status")
    ]


def _tries(folder: Path, flags: tuple, count: int, at_once: int) -> list[tuple[float, list[dict]]]:
    """The first runs alone, so that it can be timed."""
    first = _gate(folder, *flags)
    with ThreadPoolExecutor(at_once) as threads:
        return [first, *threads.map(lambda _: _gate(folder, *flags), range(count - 1))]


def _report(label: str, tries: list[tuple[float, list[dict]]], slower: str | None) -> None:
    """`slower` is a pattern for the cases that are."""

    def is_slower(row: dict) -> bool:
        return bool(slower and re.search(slower, row["model"]))

    rows = [row for _, each in tries for row in each]
    alarms = sum(any(r["verdict"] == "worse" and not is_slower(r) for r in e) for _, e in tries)
    found = sum(any(r["verdict"] == "worse" and is_slower(r) for r in e) for _, e in tries)
    print(f"{label}: {len(tries[0][1])} cases, {len(tries)} tries, the first {tries[0][0]:.1f} s")
    print(f"  {alarms} tries with a false alarm, {found} with a find")
    for name, wanted in (("unchanged", False), ("slower", True)):
        if own := [row for row in rows if is_slower(row) == wanted]:
            ratios = sorted(row["ratio"] for row in own)
            verdicts = dict(Counter(row["verdict"] for row in own))
            print(f"  {name}: {verdicts}, {ratios[0]:.3f} to {ratios[-1]:.3f}", flush=True)


def _plain(python: Path, folder: Path, suite: Suite, *options: str) -> tuple[float, list[str]]:
    """With the tests that it calls slower."""
    command = [python, "-m", "pytest", *shlex.split(suite.tests), "-o", "pythonpath=src ."]
    storage = f"--benchmark-storage={folder.parent}/saved"
    seconds, done = timed(*command, storage, *options, cwd=folder, ok=(0, 1))
    return seconds, re.findall(r"^\s*(test\S+) .* - Field", done.stdout + done.stderr, re.MULTILINE)


def _plant(suite: Suite, folder: Path) -> None:
    _unpack(suite.release, folder)
    with (folder / suite.file).open("a") as source:
        source.write(f"\nMORE = False{suite.wrapper}{suite.function} = _slower({suite.function})\n")


def _beside_pytest(python: Path, folder: Path, suite: Suite, tries: int, *, more: bool) -> None:
    options = ("--benchmark-compare", "--benchmark-compare-fail=median:5%")
    seconds, named = zip(
        *(_plain(python, folder, suite, *options) for _ in range(tries)), strict=True
    )
    right = [[bool(more and re.search(suite.callers, name)) for name in each] for each in named]
    print(
        f"  {options[1]}: {tries} tries of {median(seconds):.1f} s, "
        f"{sum(not all(each) for each in right)} with a false alarm, "
        f"{sum(map(any, right))} with a find, {sum(map(sum, right))} tests found",
        flush=True,
    )


def suites(tries: int, peer_tries: int, at_once: int, only: list[str]) -> None:
    for suite in map(SUITES.get, only):
        python = python_with("pytest", "pytest-benchmark", *suite.needs)
        flags = ("--pytest", suite.tests, "--python", python)
        with _repository(partial(_plant, suite)) as folder, busy_loops():
            _plain(python, folder, suite, "--benchmark-save=base")
            for more in (False, True):
                source = folder / suite.file
                source.write_text(source.read_text().replace("MORE = False", f"MORE = {more}"))
                found = _tries(folder, flags, tries if more else 2 * tries, at_once)
                label = f"{suite.release}, {'10% more work' if more else 'unchanged'}"
                _report(label, found, suite.callers if more else None)
                _beside_pytest(python, folder, suite, peer_tries, more=more)


def _hyperfine(folder: Path) -> tuple[float, bool]:
    """With whether the working tree's mean is over 5% above the base's."""
    commands = (f"{sys.executable} {name}" for name in ("../base.py", "train.py"))
    seconds, _ = timed(
        "hyperfine", "-N", "--runs=4", "--export-json=../h.json", *commands, cwd=folder
    )
    base, new = json.loads((folder.parent / "h.json").read_text())["results"]
    return seconds, new["mean"] > 1.05 * base["mean"]


def script(tries: int, peer_tries: int, at_once: int) -> None:
    """A script of about 2 s, whose number of steps is found first."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # for hyperfine, as the gate has it

    def write(folder: Path, steps: float) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "train.py").write_text(_SCRIPT.format(steps=round(steps)))

    with _repository(lambda folder: write(folder, 5000)) as folder:
        steps = 5000 * 2 / timed(sys.executable, "train.py", cwd=folder)[0]
    lines = []
    with _repository(lambda folder: write(folder, steps)) as folder, busy_loops():
        shutil.copy(folder / "train.py", folder.parent / "base.py")
        for change, factor in (("unchanged", 1.0), ("10% more steps", 1.1)):
            write(folder, steps * factor)
            found = _tries(folder, ("--command", "python train.py"), tries, at_once)
            _report(change, found, "train" if factor > 1 else None)
            seconds, alarms = zip(*(_hyperfine(folder) for _ in range(peer_tries)), strict=True)
            lines.append([change, peer_tries, sum(alarms), median(seconds)])
    print(tabulate(lines, ["hyperfine", "Tries", "Over 5% slower", "Seconds"], "github"))

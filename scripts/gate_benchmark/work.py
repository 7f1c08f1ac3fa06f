"""`--pytest` on two public projects' own suites, and `--command`, beside the usual tools."""

import json
import shutil
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from others import python_with
from tabulate import tabulate
from timing import BENCH, timed

from gate_benchmark.project import busy_loops

# Its suite, what that needs, and the file and function that are made slower.
PROJECTS = {
    "graphql-core==3.3.2": (
        "tests/benchmarks",
        ("pytest-asyncio", "pytest-describe", "pytest-timeout"),
        "src/graphql/validation/validate.py",
        "validate",
    ),
    "cattrs==26.2.1": (
        "bench/test_primitives.py bench/test_attrs_nested.py",
        ("attrs", "typing_extensions"),
        None,
        None,
    ),
}
_A_TENTH_MORE = """

def _slower(function):
    import functools, time

    @functools.wraps(function)
    def slower(*args, **keywords):
        began = time.thread_time()
        result = function(*args, **keywords)
        end = began + 1.1 * (time.thread_time() - began)
        while time.thread_time() < end:
            pass
        return result

    return slower


{0} = _slower({0})
"""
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


def _report(label: str, tries: list[tuple[float, list[dict]]]) -> None:
    rows = [row for _, each in tries for row in each]
    alarms = sum(any(row["verdict"] == "worse" for row in each) for _, each in tries)
    worse = Counter(row["model"] for row in rows if row["verdict"] == "worse")
    same = sum(row["verdict"] == "same" for row in rows) / len(rows)
    print(
        f"{label}: {len(tries[0][1])} cases, {len(tries)} tries, {alarms} with a `worse` "
        f"{dict(worse)}, {same:.0%} `same`, median {median(s for s, _ in tries):.1f} s",
        flush=True,
    )


def _plain(python: Path, folder: Path, suite: str, *options: str) -> tuple[float, bool]:
    """With whether it failed."""
    command = [
        python,
        "-m",
        "pytest",
        *suite.split(),
        "-o",
        "pythonpath=src .",
        "--benchmark-enable",
    ]
    seconds, done = timed(*command, *options, cwd=folder, ok=(0, 1))
    return seconds, "Performance has regressed" in done.stdout + done.stderr


def suites(tries: int, peer_tries: int) -> None:
    for release, (suite, needs, file, function) in PROJECTS.items():
        python = python_with("pytest", "pytest-benchmark", *needs)
        with _repository(lambda folder, r=release: _unpack(r, folder)) as folder, busy_loops():
            storage = f"--benchmark-storage={folder.parent}/saved"
            if peer_tries:
                seconds, _ = _plain(python, folder, suite, storage, "--benchmark-save=a")
                print(f"{release}, one plain run: {seconds:.1f} s")
            for change in ("unchanged", "10% slower") if file else ("unchanged",):
                if change != "unchanged":
                    with (folder / file).open("a") as source:
                        source.write(_A_TENTH_MORE.format(function))
                found = [_gate(folder, "--pytest", suite, "--python", python) for _ in range(tries)]
                _report(f"{release}, {change}", found)
                failing = (storage, "--benchmark-compare", "--benchmark-compare-fail=median:5%")
                alarms = [
                    _plain(python, folder, suite, *failing)[1]
                    for _ in range(peer_tries if change == "unchanged" else 0)
                ]
                print(
                    f"  --benchmark-compare-fail=median:5%: {sum(alarms)} alarms in {len(alarms)}",
                    flush=True,
                )


def _hyperfine(folder: Path) -> tuple[float, bool]:
    """With whether the working tree's mean is over 5% above the base's."""
    commands = (f"{sys.executable} {name}" for name in ("../base.py", "train.py"))
    seconds, _ = timed(
        "hyperfine", "-N", "--runs=4", "--export-json=../h.json", *commands, cwd=folder
    )
    base, new = json.loads((folder.parent / "h.json").read_text())["results"]
    return seconds, new["mean"] > 1.05 * base["mean"]


def script(tries: int, peer_tries: int) -> None:
    """A script of about 2 s, whose number of steps is found first."""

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
            _report(change, [_gate(folder, "--command", "python train.py") for _ in range(tries)])
            if found := [_hyperfine(folder) for _ in range(peer_tries)]:
                seconds, alarms = zip(*found, strict=True)
                lines.append([change, len(found), sum(alarms), median(seconds)])
    print(tabulate(lines, ["hyperfine", "Tries", "Over 5% slower", "Seconds"], "github"))

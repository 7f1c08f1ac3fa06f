"""What the harness itself costs."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from others import released
from tabulate import tabulate
from timing import BENCH, timed

import bench
from bench.running.uv import uv
from bench.study.backend import parse_backend
from bench.study.catalog import built_in


def default() -> None:
    """The default run: its share of overhead, its memory, and the gain from two jobs."""
    wall_s, done = timed(*BENCH, "run", "--name", "alone")
    trials = bench.load("alone").trials()
    parts = {
        "starting workers": float(re.search(r"workers: done in ([\d.]+)", done.stderr)[1]),
        "set-up": trials.setup_s.sum(),
        "training": trials.train_s.sum(),
        "validation and inference": trials.evaluation_s.sum(),
    }
    print(f"default run: {wall_s:.1f} s;", ", ".join(f"{k} {v:.1f} s" for k, v in parts.items()))
    rest = 1 - sum(parts.values()) / wall_s
    print(f"everything else: {rest:.1%}")
    print(f"largest worker: {trials.peak_rss_mb.max():.0f} MB")
    print(f"--jobs 2: {wall_s / timed(*BENCH, 'run', '--jobs', 2)[0]:.2f}× sooner")
    halves = [(*BENCH, "run", "--dataset", half) for half in ("spend", "bike,horsepower")]
    with ThreadPoolExecutor() as pool:
        both_s = max(seconds for seconds, _ in pool.map(lambda half: timed(*half), halves))
    print(f"two independent runs of half the study each: {wall_s / both_s:.2f}× sooner")


def release() -> None:
    """The default run against the last release's, in turns."""
    programs = {"released": released(), "now": BENCH}
    for program in programs.values():  # builds the environments
        timed(*program, "run", "--epochs", 1, "--repeats", 1)
    rounds = [[timed(*program, "run")[0] for program in programs.values()] for _ in range(3)]
    before, now = map(statistics.median, zip(*rounds, strict=True))
    print(tabulate(rounds, programs, floatfmt=".1f"), f"\n{now / before:.2f}× the release's time")


def sample() -> None:
    """The default run's estimates for the stock loop against whole trainings, in turns."""
    for dataset in ("bike", "spend", "horsepower"):
        for model in dict.fromkeys([built_in().datasets[dataset].own.model, "tanh-dropout"]):
            sampled, whole = (
                bench.run(dataset=dataset, model=model, loop=loop, progress=False).rows
                for loop in (None, "stock")
            )
            for ours, full in zip(sampled, whole, strict=True):
                times = f"{ours.stock_train_s:.2f} s against {full.train_s:.2f} s"
                ratio = ours.stock_train_s / full.train_s
                print(f"{dataset} {model} {ours.backend}: {times}, {ratio:.2f}×", flush=True)


def install() -> None:
    """A first run's wait for environments, against uv alone. Both start with empty caches."""
    tiny = ("run", "--dataset", "bike", "--model", "own", "--epochs", 1, "--repeats", 1)
    for attempt in range(2):
        os.environ["UV_CACHE_DIR"] = f"{Path.cwd()}/plain{attempt}"
        start = time.perf_counter()
        for name in ("keras", "torch", "mxnet"):
            uv("venv", "--python", sys.executable, folder := f"{name}{attempt}")
            packages = ("numpy", *parse_backend(name).requirements)
            uv("pip", "install", "--compile-bytecode", "--python", folder, *packages)
        uv_s = time.perf_counter() - start
        os.environ["UV_CACHE_DIR"] = f"{Path.cwd()}/ours{attempt}"
        os.environ["BENCH_CACHE_DIR"] = f"{Path.cwd()}/cache{attempt}"
        extra_s = timed(*BENCH, *tiny)[0] - timed(*BENCH, *tiny)[0]
        print(f"first run less second: {extra_s:.1f} s, {extra_s / uv_s:.2f}× uv's {uv_s:.1f} s")


def endurance() -> None:
    """Memory and the cost of a trial over 2,000 trials, by quarter."""
    study = ("--dataset", "bike", "--model", "own,linear", "--epochs", "1", "--repeats", "500")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command, marks = psutil.Popen([*BENCH, "run", *study], **quiet), []
    while command.poll() is None:
        time.sleep(0.5)
        done = sum(p.read_bytes().count(b'"type":"trial"') for p in Path("results").glob("*.jsonl"))
        if 0 < done < 2000:
            sizes = [p.memory_info().rss >> 20 for p in (command, *command.children())]
            marks.append((done, time.perf_counter(), sizes))
    for quarter in range(3):  # the networks' 1,500 trials come first
        part = [mark for mark in marks if mark[0] // 500 == quarter]
        each_ms = 1e3 * (part[-1][1] - part[0][1]) / (part[-1][0] - part[0][0])
        print(f"to trial {part[-1][0]}: {each_ms:.1f} ms a trial; MB by process {part[-1][2]}")
    print(f"at trial {marks[-1][0]}: MB by process {marks[-1][2]}")


def _interfaces(rows: int, cases: int, runs: int) -> tuple[Path, dict[str, tuple]]:
    """A folder with a study and its stored runs, and the commands to time there."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
    network = "[models.odd]\nhidden = [48, 24]\nepochs = 1\n"
    sizes = list(range(500, 500 + cases))
    settings = f'dataset = "friedman:{rows}"\nmodel = "odd"\nbackend = "torch"\nrepeats = 3'
    (folder / "s.toml").write_text(f"[run]\n{settings}\nbatch_size = {sizes}\n{network}")
    (folder / "test_s.py").write_text(
        "import pytest\nfrom bench.pytest_plugin import cases\n"
        "@pytest.mark.parametrize('case', cases('s.toml'))\n"
        "def test(benchmark_training, case): benchmark_training(case)\n"
    )
    timed(*BENCH, "run", "s.toml", cwd=folder)
    (first,) = (folder / "results").iterdir()
    for copy in map(str, range(runs - 1)):
        first.with_stem(copy).write_text(first.read_text().replace(first.stem, copy))
    commands = (
        ("--help",),
        ("list",),
        ("show",),
        ("describe", f"friedman:{rows}"),
        ("compare", first, first),
        ("history",),
        ("report",),
        ("export", "--pytest-benchmark", "out.json"),
        ("run", "s.toml"),
    )
    return folder, {command[0]: (*BENCH, *command) for command in commands} | {
        "Python API": (sys.executable, "-c", "import bench; bench.run('s.toml').summary()"),
        "pytest": (sys.executable, "-m", "pytest", "test_s.py"),
    }


def scaling() -> None:
    """Each interface on a small input, and on ten times the rows, cases or stored runs."""
    inputs = {
        "small": _interfaces(50_000, 3, 30),
        "rows ×10": _interfaces(500_000, 3, 30),
        "cases ×10": _interfaces(50_000, 30, 30),
        "runs ×10": _interfaces(50_000, 3, 300),
    }
    rows = []
    for name in inputs["small"][1]:
        rounds = [  # the inputs take turns, so that drift hits all alike
            [timed(*commands[name], cwd=folder)[0] for folder, commands in inputs.values()]
            for _ in range(2)
        ]
        small, *large = map(statistics.median, zip(*rounds, strict=True))
        rows.append((name, f"{small:.2f} s", *(f"{seconds / small:.1f}×" for seconds in large)))
    print(tabulate(rows, ["", *inputs], "github"))


def main() -> None:
    parts = {
        part.__name__: part for part in (default, release, sample, install, endurance, scaling)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=" ".join(f"{k}: {v.__doc__}" for k, v in parts.items())
    )
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        part()


if __name__ == "__main__":
    main()

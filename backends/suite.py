"""One side of a pytest-benchmark suite. It runs in the team's Python, in step with the other side.

The fixture stays pytest-benchmark's own. Only how often it calls, when, and by which clock change.
Messages are lines of JSON, and each gets an answer before anything more is timed.
"""

import json
import math
import os
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from backends.clock import Clock
from backends.profiling import Profiler
from backends.provenance import is_users

_TURN_S = 1e-3  # that the calls of one turn are to take
_MOST_TURNS, _ALL_TURNS_S = 15, 0.06
_LEAST_CALLS = 100  # in a piece of a round, so that waking up is a small part of it
_LONG_CALL_S = 10.0  # beyond this, a first call is not worth repeating
_PROFILE_S = 0.2

# Options that would hide a benchmark, move it to another process, slow it or store it.
_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(["benchmark_skip", "benchmark_disable", "benchmark_only"], False),
    **dict.fromkeys(["benchmark_save", "benchmark_autosave", "benchmark_cprofile"]),
    **{"benchmark_compare": [], "benchmark_compare_fail": None, "cov_source": []},
    **{"numprocesses": 0, "dist": "no", "tx": [], "maxfail": 0, "reruns": 0, "usepdb": False},
}


def _enough_turns(turn_s: float) -> int:
    return math.ceil(_ALL_TURNS_S / max(turn_s, _ALL_TURNS_S / _MOST_TURNS))


class Side:
    """A plugin. `plan` has `tests`, in order, `shares_core`, `profile` and some tests' `rounds`."""

    def __init__(self) -> None:
        self._requests, self._replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._files = json.loads(os.environ.pop("BENCH_TEST_FILES", "[]"))  # by name; none for all
        self._plan: dict[str, Any] = {}
        self._errors: dict[str, str] = {}  # by file
        self._result: dict[str, Any] = {}
        self._profiler: Profiler | None = None
        self._call_s: list[float] = []  # in each turn of the test
        self._n_pieces = 1  # the turns that a round is split into

    def _ask(self, **message: Any) -> Any:
        print(json.dumps(message), file=self._replies, flush=True)
        if not (line := self._requests.readline()):
            os._exit(0)
        return json.loads(line)

    def _runner(self, fixture: Any, own: Any) -> Any:
        """Around pytest-benchmark's runner, which gives seconds, or seconds and the result."""
        has_own_timer = getattr(fixture._timer, "__module__", None) != "time"

        def turn(calls: Any) -> tuple[float, Any]:
            self._ask(waiting=None)
            clock = Clock(alone=self._plan["shares_core"] and not has_own_timer)
            clock.start()
            if self._profiler:
                self._profiler.start()
            try:
                seconds, result = (own(calls), None) if calls else own(None)
            finally:
                if self._profiler:
                    self._profiler.stop()
            clock.stop()
            seconds *= clock.elapsed_s / clock.wall_s  # the share in which it had the core
            self._call_s.append(seconds / len(calls) if calls else seconds)
            return seconds, result

        def run(calls: Any) -> Any:
            if not calls:
                return turn(None)
            return sum(turn(calls[i :: self._n_pieces])[0] for i in range(self._n_pieces))

        return run

    def _repeated(self, fixture: Any, function: Any, /, *args: Any, **keywords: Any) -> Any:
        """Both sides call equally often, since many benchmarks grow their own state."""
        run = fixture._make_runner(function, args, keywords)
        n_calls, (seconds, result) = 1, run(None)
        if (longest := self._ask(waiting=seconds)) < _LONG_CALL_S:  # that call was a cold one
            seconds, result = run(None)
            longest = self._ask(waiting=seconds)
        if longest > _ALL_TURNS_S:
            fixture._make_stats(1).update(seconds)
            return result
        while longest < _TURN_S / 2:
            n_calls = math.ceil(n_calls * _TURN_S / max(longest, _TURN_S / 100))
            longest = self._ask(waiting=run(range(n_calls)))
        stats = fixture._make_stats(n_calls)
        n_turns = math.ceil(_PROFILE_S / longest) if self._profiler else _enough_turns(longest)
        for _ in range(n_turns):
            seconds, result = run(None) if n_calls == 1 else (run(range(n_calls)), None)
            stats.update(seconds)
        return result if n_calls == 1 else function(*args, **keywords)

    def _pedantic(self, fixture: Any, own: Any, *, rounds: int, iterations: int) -> Any:
        """The same calls in more turns, if its rounds are few. It reports if they are too many."""
        rounds = self._plan["rounds"].get(fixture.fullname) or rounds
        wanted = math.ceil(_MOST_TURNS / max(rounds, 1))
        self._n_pieces = max(min(wanted, iterations // _LEAST_CALLS), 1)
        result = own(rounds=rounds, iterations=iterations)
        if (enough := _enough_turns(self._call_s[-1] * iterations)) < rounds:
            self._result["enough_rounds"] = enough
        return result

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        vars(early_config.known_args_namespace).update(_OPTIONS)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        """All of pytest-benchmark's private API that this needs is reached from here."""
        from pytest_benchmark.fixture import BenchmarkFixture

        vars(config.option).update(_OPTIONS)
        kind: Any = BenchmarkFixture
        make_runner, pedantic = kind._make_runner, kind._raw_pedantic
        kind._make_runner = lambda it, *given: self._runner(it, make_runner(it, *given))
        kind._raw = lambda it, call, /, *args, **keywords: self._repeated(
            it, call, *args, **keywords
        )
        kind._raw_pedantic = lambda it, target, *, rounds, iterations, **others: self._pedantic(
            it, partial(pedantic, it, target, **others), rounds=rounds, iterations=iterations
        )
        yield

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Later rounds need only some files."""
        is_test = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return True if is_test and self._files and collection_path.name not in self._files else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._errors[report.nodeid] = _reason(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        yield
        stats = item.funcargs["benchmark"].stats
        if stats and (n_rounds := len(stats.stats.data)):  # earlier turns only warmed it up
            self._result["seconds"] = self._call_s[-n_rounds * self._n_pieces :]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or report.skipped:
            self._result.setdefault(report.outcome, _reason(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        config = session.config
        found = {
            i.nodeid: i for i in session.items if "benchmark" in getattr(i, "fixturenames", ())
        }
        paths = {item.path for item in found.values()} | {config.rootpath / f for f in self._errors}
        files = sorted(str(path) for path in paths if path.is_file())
        settings = config.inipath and str(config.inipath)
        self._plan = self._ask(
            tests=list(found), errors=self._errors, files=files, settings=settings
        )
        items = [found[name] for name in self._plan["tests"]]
        for item, following in zip(items, [*items[1:], None], strict=False):
            self._result, self._call_s, self._n_pieces = {}, [], 1
            self._profiler = Profiler() if self._plan["profile"] else None
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._profiler:
                self._result["profile"] = self._profiler.seconds
            self._ask(result=self._result, modules=[] if following else _users_modules())
        return True


def _reason(report: Any) -> str:
    if isinstance(report.longrepr, tuple):  # of a skip
        return str(report.longrepr[2])
    if crash := getattr(report.longrepr, "reprcrash", None):
        return f"{crash.path}, line {crash.lineno}: {crash.message}"
    lines = str(report.longrepr).strip().splitlines()
    return " ".join([line[1:] for line in lines if line.startswith("E ")] or lines[-1:])


def _users_modules() -> list[str]:
    files = (
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    )
    return [file for file in files if isinstance(file, str) and is_users(file)]


def main() -> None:
    side, arguments = Side(), sys.argv[3:]
    for name in [name for name in sys.modules if name.partition(".")[0] == "backends"]:
        del sys.modules[name]  # the team may have a package of that name
    folders = getattr(find_spec("bench"), "submodule_search_locations", None) or ()
    if not any(Path(folder, "pytest_plugin.py").exists() for folder in folders):
        arguments += ["-p", "no:bench"]  # their benchmarks have the name of our package
    sys.argv = ["pytest", *arguments]
    sys.exit(pytest.main(arguments, plugins=[side]))

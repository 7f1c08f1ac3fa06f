"""Where a training's time went."""

import contextlib
import cProfile
from collections.abc import Iterator
from pathlib import Path

from backends import clock


class Profiler:
    """Its time stands still while it is paused. Disabling it would lose the calls under way."""

    def __init__(self) -> None:
        self._skipped_s = 0.0
        self._paused_at: float | None = None
        self.profile = cProfile.Profile(self._time, builtins=False)

    def _time(self) -> float:
        if self._paused_at is not None:
            return self._paused_at
        now = clock.read()
        return now.wall_s - now.queued_s - self._skipped_s

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._paused_at = began = self._time()
        try:
            yield
        finally:
            self._paused_at = None
            self._skipped_s += self._time() - began

    def seconds_by_function(self) -> dict[str, float]:
        """Time in compiled code counts towards the Python function that called it."""
        seconds: dict[str, float] = {}
        for entry in self.profile.getstats():
            if not isinstance(code := entry.code, str) and not _is_harness(code.co_filename):
                name = f"{code.co_name} ({Path(code.co_filename).name})"
                seconds[name] = seconds.get(name, 0.0) + entry.inlinetime
        return seconds


def _is_harness(file: str) -> bool:
    return Path(file).parent == Path(__file__).parent or file == contextlib.__file__

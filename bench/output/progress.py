"""Progress on standard error: bars in a terminal, plain lines elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench.output.console import tell, warn
from bench.output.text import printable
from bench.running.progress import Progress

_LINE_EVERY_S = 10.0
_REDRAW_EVERY_S = 0.1


def _remaining(elapsed_s: float, done: float) -> str:
    if done < 0.01 or elapsed_s < 1:
        return ""
    left = round(elapsed_s * (1 - done) / done)
    return f"about {left} s left" if left < 120 else f"about {round(left / 60)} min left"


class _Lines:
    def __init__(self) -> None:
        self._times: dict[str, tuple[float, float]] = {}  # when a task began, and was last printed
        self._lock = threading.Lock()

    def update(self, task: str, done: float, detail: str = "") -> None:
        with self._lock:
            now = time.monotonic()
            began, printed = self._times.get(task, (now, -_LINE_EVERY_S))
            if done >= 1:
                self._times.pop(task, None)
                tell(f"{task}: done in {now - began:.1f} s")
            elif now - printed >= _LINE_EVERY_S:
                self._times[task] = began, now
                parts = filter(None, [f"{done:.0%}", _remaining(now - began, done), detail])
                tell(f"{task}: {', '.join(parts)}")

    def warn(self, message: str) -> None:
        warn(message)


class _Bars:
    """Draws only when told something, so that nothing computes beside a running clock."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            progress.TextColumn(
                "{task.fields[text]}", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            expand=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, tuple[progress.TaskID, float]] = {}
        self._drawn = 0.0
        self._lock = threading.Lock()

    def update(self, task: str, done: float, detail: str = "") -> None:
        with self._lock:
            now = time.monotonic()
            if task not in self._tasks:
                self._tasks[task] = self.bars.add_task(printable(task), total=1, text=""), now
            bar, began = self._tasks[task]
            text = ", ".join(filter(None, [_remaining(now - began, done), detail]))
            self.bars.update(bar, completed=done, text=printable(text))
            if done >= 1:
                self.bars.remove_task(self._tasks.pop(task)[0])
            if done >= 1 or now - self._drawn >= _REDRAW_EVERY_S:
                self.bars.refresh()
                self._drawn = now

    def warn(self, message: str) -> None:
        warn(message)


@contextmanager
def display() -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield _Lines()
        return
    progress = _Bars()
    with progress.bars:
        yield progress

"""Where a training's time went, by sampling. Timing every call would magnify the Python in it."""

import signal
import sys
import threading
import time
import traceback
from collections import defaultdict
from pathlib import Path
from types import FrameType
from typing import Any

from backends import clock
from backends.provenance import is_users

_EVERY_S = 5e-4


def _function(frame: FrameType | None) -> str | None:
    """The user's innermost one, which answers for the libraries that it calls."""
    codes = (each.f_code for each, _ in traceback.walk_stack(frame))
    code = next((code for code in codes if is_users(code.co_filename)), None)
    return code and f"{code.co_name} ({Path(code.co_filename).name})"


class Profiler:
    """Between each `start` and `stop`. Child processes count towards the function that waits."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._running = False
        self._cpu_s: dict[int, float] = {}  # of the other threads, at the last sample
        # A span may be shorter than the time between samples, so both carry over to the next.
        self._due_s, self._unsampled = _EVERY_S, clock.Clock(alone=True)
        signal.signal(signal.SIGALRM, self._sample)

    def start(self) -> None:
        self._others()
        self._unsampled.start()
        self._running = True
        # It repeats, since a signal that comes just before a wait does not end that wait.
        signal.setitimer(signal.ITIMER_REAL, self._due_s, _EVERY_S)

    def stop(self) -> None:
        was_running, self._running = self._running, False
        self._due_s = signal.setitimer(signal.ITIMER_REAL, 0)[0] or _EVERY_S
        if was_running:
            self._unsampled.stop()

    def _others(self) -> list[tuple[str, float]]:
        """The other threads that are in the user's code, and what each has used since last time."""
        found, frames = [], sys._current_frames()
        for thread in threading.enumerate()[1:] if sys.platform == "linux" else ():
            try:  # the number of a thread's clock, which `pthread_getcpuclockid` may crash to get
                now_s = time.clock_gettime(~(thread.native_id or 0) << 3 | 6)
            except OSError:
                continue
            ident = thread.ident or 0
            used_s, self._cpu_s[ident] = now_s - self._cpu_s.get(ident, 0.0), now_s
            if ident in frames and used_s > 0 and (name := _function(frames[ident])):
                found.append((name, used_s))
        return found

    def _sample(self, number: int, frame: Any) -> None:
        if not self._running:
            return
        self.stop()
        left_s, self._unsampled = self._unsampled.elapsed_s, clock.Clock(alone=True)
        for name, used_s in self._others():
            self.seconds[name] += used_s
            left_s -= used_s
        innermost = f"{frame.f_code.co_name} ({Path(frame.f_code.co_filename).name})"
        self.seconds[_function(frame) or innermost] += max(left_s, 0.0)
        self.start()

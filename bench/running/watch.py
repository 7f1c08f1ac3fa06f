"""What only an observer outside can see of a process and its descendants."""

import threading
import time
from itertools import chain

from backends.family import descendants, megabytes, status, threads

_STATES_EVERY_S, _MEMORY_EVERY_S = 0.002, 0.02
_EFFORT = 0.05  # the most of its time that goes to reading memory


def _is_runnable(thread: str) -> bool:
    return status(thread)[:1] == [b"R"]


class Watch:
    """Samples the command under the process `keeper`, from `start` to `stop`."""

    def __init__(self, keeper: int, *, states: bool) -> None:
        self._keeper, self._states = keeper, states
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)
        self._looks = self._asleep = self._blocked = 0
        self._busy: list[str] = []  # the thread that was last seen to run
        self.peak_mb = 0.0  # while it had descendants

    @property
    def blocked_share(self) -> float:
        """Of the time for which the main thread slept, that in which no other could run either."""
        return self._blocked / self._asleep if self._asleep else 1.0

    @property
    def idle_share(self) -> float:
        """Of all the time, that in which no thread could run."""
        return self._blocked / max(self._looks, 1)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _any_runnable(self, main: int) -> bool:
        processes = chain([main], descendants(main))
        for thread in chain(self._busy, chain.from_iterable(map(threads, processes))):
            if _is_runnable(thread):
                self._busy = [thread]
                return True
        return False

    def _note_states(self, main: int) -> None:
        if status(str(main))[:1] in ([], [b"Z"]):  # it has ended
            return
        self._looks += 1
        if not _is_runnable(own := f"{main}/task/{main}"):
            # Twice, since work may pass from a thread not yet looked at to one that was.
            busy = self._any_runnable(main) or self._any_runnable(main)
            if not (busy and self._busy == [own]):
                self._asleep += 1
                self._blocked += not busy

    def _note_memory(self, main: int) -> None:
        """A descendant counts with the pages that are its alone: a fork shares most."""
        others = (f"{process}/smaps_rollup" for process in descendants(main))
        if others_mb := sum(megabytes(file, b"Private_Dirty") for file in others):
            self.peak_mb = max(self.peak_mb, others_mb + megabytes(f"{main}/status", b"VmRSS"))

    def _sample(self) -> None:
        main, due = None, 0.0
        every_s = _STATES_EVERY_S if self._states else _MEMORY_EVERY_S
        while not self._stopped.wait(every_s):
            if not (main := main or next(descendants(self._keeper), None)):
                continue
            if self._states:
                self._note_states(main)
            if time.monotonic() > due:
                began = time.thread_time()
                self._note_memory(main)
                due = time.monotonic() + max(
                    _MEMORY_EVERY_S, (time.thread_time() - began) / _EFFORT
                )

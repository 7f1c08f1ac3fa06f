"""The sampling profiler."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from backends.profiling import Profiler


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def test_spans_shorter_than_the_time_between_samples_add_up():
    handler, profiler = signal.getsignal(signal.SIGALRM), Profiler()
    for _ in range(1000):
        profiler.start()
        spin(2e-4)
        profiler.stop()
    signal.signal(signal.SIGALRM, handler)
    assert profiler.seconds["spin (test_profiling.py)"] > 0.1  # of 0.2 s of CPU time


def test_sampling_goes_on_after_a_signal_that_took_no_sample():
    handler, profiler = signal.getsignal(signal.SIGALRM), Profiler()
    signal.signal(signal.SIGALRM, lambda *_: signal.signal(signal.SIGALRM, profiler._sample))
    profiler.start()
    ThreadPoolExecutor(1).submit(spin, 0.2).result()
    profiler.stop()
    signal.signal(signal.SIGALRM, handler)
    assert profiler.seconds["spin (test_profiling.py)"] > 0.1

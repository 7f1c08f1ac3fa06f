"""A script that runs a command, and sees to it that nothing of that command outlives its owner.

    keeper.py LIFELINE FOLDER [COMMAND...]

Once the command ends, or the pipe LIFELINE is written to or closed, it ends every process that
the command started, deletes FOLDER, and exits as the command did. The pipe closes however its owner
ends, even by `kill -9`. It starts often, so it imports little.

Into the file KEEPER_USAGE, if that is set, go the command's wall and CPU seconds and its peak MB.
"""

import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
# Once their clients are gone, these delete the semaphores and shared memory that were left.
_TIDIERS = (b"resource_tracker", b"torch_shm_manager")
_TIDYING_S = 5.0


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # the process has ended, or this is not Linux
        return b""


def _descendants(process: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{process}/task")
    except OSError:
        return []
    listed = b" ".join(_read(f"/proc/{process}/task/{thread}/children") for thread in threads)
    return [each for child in map(int, listed.split()) for each in (child, *_descendants(child))]


def _kill(process: int) -> None:
    try:
        os.kill(process, signal.SIGKILL)
    except ProcessLookupError, PermissionError:
        return


def _reap(statuses: dict[int, int]) -> bool:
    """Notes how each child ended. Returns whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _end_all(command: int, statuses: dict[int, int]) -> None:
    deadline = time.monotonic() + _TIDYING_S
    if sys.platform != "linux":  # where only the process group can be found
        _kill(-command)
    while _reap(statuses) and time.monotonic() < deadline + 1:
        for process in _descendants(os.getpid()):
            tidies = any(name in _read(f"/proc/{process}/cmdline") for name in _TIDIERS)
            if process == command or not tidies or time.monotonic() > deadline:
                _kill(process)
        time.sleep(0.001)


def _start(command: list[str]) -> int:
    if sys.platform == "linux":  # orphans then come to this process, also those that left the group
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ignored = (signal.SIGPIPE, signal.SIGXFSZ)  # by Python itself
    process = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=ignored)
    os.closerange(0, 2)  # so that the command's pipes close when it does
    return process


def _keep(lifeline: int, command: list[str]) -> int:
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    os.set_inheritable(lifeline, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: None)
    process = _start(command) if command else 0
    statuses: dict[int, int] = {}
    poll = select.poll()
    poll.register(lifeline)
    poll.register(signals)
    while process not in statuses:
        if lifeline in dict(poll.poll()) or os.read(signals, 1)[0] != signal.SIGCHLD:
            break
        _reap(statuses)
    if process:
        _end_all(process, statuses)
    return statuses.get(process, 0)


def _write_usage(path: str, wall_s: float) -> None:
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)  # every descendant has ended
    peak_mb = usage.ru_maxrss / (2**10 if sys.platform == "linux" else 2**20)
    with open(path, "w") as file:
        print(wall_s, usage.ru_utime + usage.ru_stime, peak_mb, file=file)


def main() -> None:
    lifeline, folder, *command = sys.argv[1:]
    usage_file, began = os.environ.pop("KEEPER_USAGE", None), time.monotonic()
    try:
        status = _keep(int(lifeline), command)
        if usage_file:
            _write_usage(usage_file, time.monotonic() - began)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        status = 127
    try:
        os.rmdir(folder)
    except OSError:
        import shutil

        for parent, names, _ in os.walk(folder):  # a training may leave folders read-only
            for path in (os.path.join(parent, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main()

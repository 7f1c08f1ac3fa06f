"""Processes and temporary folders that end with this process, however it ends."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

_KEEPER = Path(__file__).with_name("keeper.py")


class Kept:
    """A command under `keeper.py`. `process` exits as the command did, once nothing of it is left.

    The command's TMPDIR is `folder`. `options` are those of `Popen`.
    """

    def __init__(
        self, command: Sequence[str | Path], env: Mapping[str, str] = os.environ, **options: Any
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="bench-")).resolve()
        theirs, ours = os.pipe()
        self._lifeline, self._lock = os.fdopen(ours, "wb", buffering=0), threading.Lock()
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs), self.folder, *command],
                env={**env, "TMPDIR": str(self.folder)},
                pass_fds=[theirs],
                start_new_session=True,  # out of Ctrl-C's reach
                **options,
            )
        except OSError:
            self._lifeline.close()
            self.folder.rmdir()
            raise
        finally:
            os.close(theirs)

    def kill(self) -> None:
        """From any thread. Closing alone would not do if this process has been forked."""
        with self._lock, suppress(BrokenPipeError, ValueError), self._lifeline:
            self._lifeline.write(b".")

    def close(self) -> None:
        self.kill()
        self.process.wait()
        for stream in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(BrokenPipeError):
                stream.close()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    nothing = subprocess.DEVNULL
    with closing(Kept([], stdin=nothing, stdout=nothing, stderr=nothing, cwd="/")) as kept:
        yield kept.folder

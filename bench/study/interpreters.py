"""The Python interpreters that a study names."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from bench.core.errors import BenchError

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def find_python(text: str) -> Path:
    """`text` is an interpreter, a command on PATH, or the folder of an environment."""
    path = Path(text).expanduser()
    if not (found := shutil.which(path / "bin" / "python" if path.is_dir() else path)):
        raise BenchError(f'There is no Python interpreter at "{text}".')
    return Path(found).absolute()  # not resolved: a virtual environment's is a symlink


def home_of(python: Path) -> Path:
    """Its virtual environment, if it has one, whose name says more than "python" does."""
    environment = python.parent.parent
    return environment if (environment / "pyvenv.cfg").exists() else python


@cache
def version_of(python: Path) -> str:
    """Such as "3.11"."""
    command = [str(python), "-I", "-S", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{python} does not run as Python 3.") from error

"""Running uv under the user's own index settings."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from bench.core.errors import BenchError, Unavailable

# uv does not read pip's settings. Its own variables win where the user has set them.
_FROM_PIP = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_CERT": "SSL_CERT_FILE",
}
# The release exists, but not for this platform. A package that was not found may be a 401.
_NO_WHEEL = re.compile(r"no wheels with a matching|source distribution or wheel for the current")
# Its input closes however this process ends, even by `kill -9`, and then it ends uv.
_WATCHED = """
import os, subprocess, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), os.killpg(0, 9)), daemon=True).start()
os._exit(subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL) and 1)
"""


def uv(*arguments: str | Path, on_line: Callable[[str], None] = lambda line: None) -> str:
    """Returns what it printed."""
    from uv import find_uv_bin

    environment = dict(os.environ)
    for pip_name, uv_name in _FROM_PIP.items():
        if value := os.environ.get(pip_name):
            listed = ",".join(value.split()) if uv_name == "UV_FIND_LINKS" else value
            environment.setdefault(uv_name, listed)
    offline = os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on")
    no_index = ["--no-index"] if offline and arguments[0] == "pip" else []
    command = [find_uv_bin(), "--color=never", *map(str, arguments), *no_index]
    lines = []
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHED, *command],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            on_line(line)
        process.wait()
    if process.returncode:
        told = re.sub(r"^.*?(?=error:|×)", "", " ".join("".join(lines).split()), count=1)
        told = re.sub(r"error: |[×├╰│─▶]+ ?", "", told)
        raise (Unavailable if _NO_WHEEL.search(told) else BenchError)(f"uv: {told}")
    return "".join(lines)

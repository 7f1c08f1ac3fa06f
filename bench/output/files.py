"""Writing what was asked for, and nothing over what was not."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from bench.core.errors import BenchError


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout."""
    with suppress(OSError):  # writing will say what is wrong with it
        return path.exists() and not (path.is_file() or path.is_dir())
    return False


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all, so that a full disk leaves the earlier file as it was."""
    if _is_stream(path):
        path.write_bytes(content)
        return
    draft = path.resolve().with_name(f".{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def require_suffix(path: Path, suffix: str) -> None:
    """So that a name never misstates its content, and a slip cannot replace a run or its data."""
    found = path.suffix.lower()
    if {".htm": ".html"}.get(found, found) == suffix or _is_stream(path):
        return
    step = f"Choose a name that ends in {suffix}."
    if (found, suffix) == (".pdf", ".html"):
        step += " For a PDF, open that page in a browser and print it to a file."
    raise BenchError(f"Cannot write {path}: the output is {suffix[1:].upper()}. {step}")


def save(path: Path, content: bytes, suffix: str) -> None:
    require_suffix(path, suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, content)
    except OSError as error:
        raise BenchError(
            f"Cannot write {path}: {error.strerror}. Choose another path, or free some space."
        ) from error

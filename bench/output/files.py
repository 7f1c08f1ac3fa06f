"""Writing what was asked for, and nothing over what was not."""

import os
import shutil
from pathlib import Path

from bench.core.errors import BenchError


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all, so that a full disk leaves the earlier file as it was."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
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


def save(path: Path, content: bytes, suffix: str) -> None:
    """A file of another kind, such as the run or the data itself, is never replaced."""
    try:
        if path.is_file() and path.suffix.lower() != suffix:
            raise BenchError(
                f"{path} exists and is not a {suffix} file, so it is left as it is. "
                f"Choose a name that ends in {suffix}."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, content)
    except OSError as error:
        raise BenchError(
            f"Cannot write {path}: {error.strerror}. Choose another path, or free some space."
        ) from error

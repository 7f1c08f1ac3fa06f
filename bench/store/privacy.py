"""Keeping user names, secrets and absolute paths out of what is stored."""

import os
import re
from pathlib import Path
from typing import Any

_URL = re.compile(r"\b([a-z][a-z0-9+]*)://[^\s`'\")]+")
_PATH = re.compile(r"(?<![\w./:])(?:~|\.\.)?/(?:[^\s/'\"`]+/)+")


def portable_path(text: str) -> str:
    """Relative to the working folder for what lies within it, else the bare name."""
    path = Path(os.path.normpath(Path(text).expanduser().absolute()))
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name


def portable(text: str) -> str:
    """One argument or setting, which may be a path or hold one after `=`, `@` or a comma."""
    if "://" in text:
        return scrubbed(text)
    return re.sub(r"(?:^|(?<=[=@,]))(?:~|\.\.)?/[^@,]*", lambda m: portable_path(m[0]), text)


def portable_study(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: portable_study(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [portable_study(item) for item in value]
    return portable(value) if isinstance(value, str) and ("/" in value) else value


def scrubbed(message: str) -> str:
    """Another program's words, less folders, and less addresses, which may hold passwords."""
    for folder in (Path.cwd(), Path.home()):  # these may hold spaces
        message = message.replace(f"{folder}/", "/_/") if folder.name else message
    return _PATH.sub("", _URL.sub(r"\1://…", message))

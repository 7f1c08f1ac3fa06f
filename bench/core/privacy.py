"""Keeping secrets out of what is printed, and addresses and folders too out of what is stored."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

OMITTED = "…"  # stands where something was left out

_PASSWORD = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s`'\")]+")  # a signed address holds its key there
_URL = re.compile(r"\b([a-z][a-z0-9+]*)://[^\s`'\")]+")
_FOLDERS = re.compile(rf"(?<![\w./:{OMITTED}])(?:~|\.\.)?/(?:[^\s/'\"`]+/)+|(?<![\w./])(?:~|\.\.)/")
_WHOLE_PATH = re.compile(r"^(--[\w-]+=)?(?:~|\.\.)?/[^:]*/(?=[^/]*$)")  # which may hold spaces
_SECRET = r"(?i)(password|secret|token|(api|private|access)[_-]?key)"
_SECRET_KEY = re.compile(f"{_SECRET}$")
_SECRET_SETTING = re.compile(rf"""{_SECRET}["']?\s*[:=]""")


def without_secrets(text: str) -> str:
    if "://" not in text:
        return text
    return _QUERY.sub(rf"\1?{OMITTED}", _PASSWORD.sub(f"{OMITTED}@", text))


def may_hold_secret(settings: str) -> bool:
    """For the text of a settings file."""
    return bool(_PASSWORD.search(settings) or _SECRET_SETTING.search(settings))


def without_places(text: str) -> str:
    """Paths become relative to the working folder. Of others, only the last part is kept."""
    if "/" not in text:
        return text
    text = _URL.sub(rf"\1://{OMITTED}", without_secrets(text))
    for folder, replacement in ((Path.cwd(), ""), (Path.home(), "~/")):  # these may hold anything
        if folder.name:
            inside = rf"(?<![\w./]){re.escape(str(folder))}"
            text = re.sub(
                rf"{inside}$", replacement or ".", re.sub(f"{inside}/", replacement, text)
            )
    return _FOLDERS.sub(f"{OMITTED}/", _WHOLE_PATH.sub(rf"\1{OMITTED}/", text))


def scrubbed(value: Any, clean: Callable[[str], str] = without_places) -> Any:
    """Plain data with every string in it cleaned."""
    if isinstance(value, dict):
        return {
            key: OMITTED
            if isinstance(item, str) and _SECRET_KEY.search(str(key))
            else scrubbed(item, clean)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [scrubbed(item, clean) for item in value]
    if isinstance(value, str):  # a file's name need not be UTF-8, and JSON has to be
        return clean(value).encode(errors="backslashreplace").decode()
    return value

"""Keeping secrets out of what is printed, and addresses and folders too out of what is stored."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from backends.redaction import texts_in

OMITTED = "…"  # stands where something was left out

_PASSWORD = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s`'\")]+")  # a signed address holds its key there
_URL = re.compile(r"\b([a-z][a-z0-9+]*)://[^\s`'\")]+")
_FOLDERS = re.compile(rf"(?<![\w./:{OMITTED}])(?:~|\.\.)?/(?:[^\s/'\"`]+/)+|(?<![\w./])(?:~|\.\.)/")
_WHOLE_PATH = re.compile(r"^(--[\w-]+=)?(?:~|\.\.)?/[^:]*/(?=[^/]*$)")  # which may hold spaces
_CODE_KEYS = {"code", "estimator", "train", "keras", "torch"}  # beside which `params` are a model's


def without_secrets(text: str) -> str:
    if "://" not in text:
        return text
    return _QUERY.sub(rf"\1?{OMITTED}", _PASSWORD.sub(f"{OMITTED}@", text))


@cache
def _fingerprint(text: str) -> str:
    """Short and slow, so that it tells a change and is of little use for guessing the text."""
    return hashlib.scrypt(text.encode(), salt=b"params", n=2**13, r=8, p=1, dklen=2).hex()


def is_sealed(value: object) -> bool:
    return bool(re.fullmatch(f"{OMITTED}[0-9a-f]{{4}}", str(value)))


def sealed(params: Mapping[str, Any]) -> dict[str, Any]:
    """With a fingerprint in place of each value that holds text. No list of names would do."""

    def seal(value: Any) -> Any:
        if not list(texts_in(value)) or is_sealed(value):
            return value
        return OMITTED + _fingerprint(json.dumps(value, sort_keys=True, default=repr))

    return {name: seal(value) for name, value in params.items()}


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
        if isinstance(value.get("params"), dict) and value.keys() & _CODE_KEYS:
            value = value | {"params": sealed(value["params"])}
        return {key: scrubbed(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(item, clean) for item in value]
    if isinstance(value, str):  # a file's name need not be UTF-8, and JSON has to be
        return clean(value).encode(errors="backslashreplace").decode()
    return value

"""From TOML tables to definitions, with errors that give the place and the nearest valid word."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

import msgspec

from bench.core.errors import BenchError, suggest

_INTERNAL = ("kind", "code")  # fields of a model that a study file spells otherwise


def _tidy(value: Any, kind: Any, source: str, place: str) -> Any:
    """Check the words that msgspec would ignore or not explain; wrap a lone value in a list."""
    origin, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments and len(arguments) == 2 and value is not None:
        return _tidy(value, arguments[0], source, place)
    if is_dataclass(kind) and isinstance(value, dict):
        types = get_type_hints(kind)
        hints = {field.name: types[field.name] for field in fields(kind)}
        tidied = {}
        for key, item in value.items():
            if (name := key.replace("-", "_")) not in hints:
                where = f"[{place}]" if place else "the top level"
                owners = [n for n, t in hints.items() if is_dataclass(t) and name in vars(t)]
                hint = f"It belongs under [{f'{place}.{owners[0]}'.lstrip('.')}]." if owners else ""
                keys = [name for name in hints if name not in _INTERNAL]
                raise BenchError(
                    f'{source}: {where} has no key "{key}". {hint or suggest(key, keys)}'
                )
            tidied[name] = _tidy(item, hints[name], source, f"{place}.{name}".lstrip("."))
        return tidied
    if origin is tuple and arguments[-1] is Ellipsis:
        items = value if isinstance(value, list | tuple | range) else [value]
        return [_tidy(item, arguments[0], source, place) for item in items]
    if origin is dict and isinstance(value, dict):
        return {k: _tidy(v, arguments[1], source, f"{place}.{k}") for k, v in value.items()}
    if origin is Literal and isinstance(value, str) and value not in arguments:
        hint = suggest(value, map(str, arguments))
        raise BenchError(f'{source}: {place} cannot be "{value}". {hint}')
    if kind is str and isinstance(value, int) and not isinstance(value, bool):
        return str(value)  # such as `target = 4` or `missing = [-200]`
    return value


def decode[T](table: Any, kind: type[T], source: str, place: str = "") -> T:
    try:
        found: Any = msgspec.convert(_tidy(table, kind, source, place), kind)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        place = (place + re.sub(r"\[.*?\]|`", "", inner)).lstrip(".")
        where = f"{source}: {place}" if place else source
        raise BenchError(f"{where}: {problem.rstrip('.')}.") from error
    # msgspec leaves defaults on the class, and would then not store them.
    return cast(T, replace(found) if is_dataclass(kind) else found)

"""Finding the user's code, and saying where it went wrong."""

import difflib
import importlib
import importlib.util
import inspect
import pickle
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from backends.models import Pickled
from backends.protocol import Array
from backends.provenance import is_users

objects: dict[str, Any] = {}  # what the Python API was given
installed: list[Path] = []  # folders with the user's own project, as built
entry_files: dict[str, str] = {}  # where each piece of code was found


class CodeError(Exception):
    """A mistake in the user's code that raised nothing there. `at` is their function or class."""

    def __init__(self, message: str, at: object = None) -> None:
        super().__init__(message)
        self.at = at


class CannotLoad(CodeError):
    pass


def receive(pickles: Mapping[str, Pickled]) -> None:
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    for name, pickled in pickles.items():
        if pickled.python not in (None, here):
            raise CannotLoad(f"it holds code of Python {pickled.python}, and that is {here}")
        try:
            objects[name] = pickle.loads(pickled.data)
        except Exception as error:  # whatever the object's own unpickling raises
            raise CannotLoad(f"{type(error).__name__}: {error}") from error


def import_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_as_python_would(path: Path) -> ModuleType:
    """As part of its package, so that relative imports work, and with its neighbours in reach."""
    if not path.is_file():
        raise CodeError(f"there is no file {path}")
    folder, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (folder / "__init__.py").is_file():
        folder, parts = folder.parent, [folder.name, *parts]
    for site in installed:  # where its compiled and generated files are too
        if (built := site / path.relative_to(folder)).is_file():
            folder, path = site, built
            break
    sys.path.insert(0, str(folder))
    name = ".".join(parts)
    spec = importlib.util.find_spec(name) if all(map(str.isidentifier, parts)) else None
    if spec and spec.origin and path.samefile(spec.origin):
        return importlib.import_module(name)
    return import_file(path, f"_model_{len(entry_files)}")  # another module has its name


@cache
def load(code: str) -> Any:
    """What `FILE.py:NAME`, `package.module:NAME` or `package.module.NAME` stands for."""
    if code in objects:
        return objects[code]
    place, _, name = code.rpartition(":" if ":" in code else ".")
    is_file = place.endswith(".py")
    module = _import_as_python_would(Path(place)) if is_file else importlib.import_module(place)
    entry_files[code] = str(module.__file__)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        near = difflib.get_close_matches(name, dir(module), n=1)
        hint = f' Did you mean "{near[0]}"?' if near else ""
        raise CodeError(f'{place} has no "{name}".{hint}') from None


def call(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """A call that, with the wrong signature, names the function's own line."""
    if not callable(function):
        raise CodeError(f"it is a {type(function).__name__}, where a function or class is needed")
    try:
        return function(*args, **keywords)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # raised within the function
            raise
        raise CodeError(f"wrong signature: {error}", at=function) from None


def _definition(thing: Any) -> list[tuple[str, int | None]]:
    try:
        return [(inspect.getfile(thing), inspect.getsourcelines(thing)[1])]
    except (OSError, TypeError):
        return []


def explain(error: BaseException, clean: Callable[[str], str] = str) -> str:
    """The error, after the innermost line of the user's own that led to it.

    Its message passes through `clean`.
    """
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = f"{type(error).__name__}: {clean(str(error))}"
    if isinstance(error, CodeError):
        places, text = [*places, *_definition(error.at)], clean(str(error))
    elif isinstance(error, SyntaxError) and error.filename:
        places, text = [(error.filename, error.lineno)], f"SyntaxError: {clean(error.msg)}"
    elif isinstance(error, ModuleNotFoundError):
        text += ". If it is a package to install, list it among the requirements"
    own = [place for place in places if is_users(place[0])]
    return f"{own[-1][0]}, line {own[-1][1]}: {text}" if own else text


def as_vector(predicted: Any) -> Array:
    """Any framework's predictions as an array. A single column counts as a vector."""
    values = np.asarray(predicted.detach().cpu() if hasattr(predicted, "detach") else predicted)
    return values.reshape(-1) if values.shape[1:] == (1,) or not values.ndim else values

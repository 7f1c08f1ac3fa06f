"""A function or an estimator of the Python API, as bytes for its worker."""

import importlib
import io
import re
import types
from typing import Any

import cloudpickle

from backends.models import Pickled
from bench.core.errors import BenchError
from bench.study.interpreters import THIS_PYTHON

_LAZY_IMPORT = getattr(types, "LazyImportType", None)  # since Python 3.15


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    holds_code = False

    def reducer_override(self, thing: Any) -> Any:
        self.holds_code |= isinstance(thing, types.CodeType)
        if type(thing) is not _LAZY_IMPORT:
            return super().reducer_override(thing)
        # A whole package may be in the worker's environment alone, so it is imported there.
        if package := re.fullmatch(r"<lazy_import '(\w+)'>", repr(thing)):
            return importlib.import_module, (package[1],)
        return next, (iter([thing.resolve()]),)


def pickled(thing: Any) -> Pickled:
    pickler = _Pickler(file := io.BytesIO())
    try:
        pickler.dump(thing)
    except Exception as error:  # whatever the object's own pickling raises
        name = getattr(thing, "__name__", type(thing).__name__)
        raise BenchError(
            f"{name} cannot be sent to a worker: {error}. It may use a variable that holds an open "
            "file, a connection or a module that is not here. Make or import that inside it."
        ) from error
    return Pickled(file.getvalue(), THIS_PYTHON if pickler.holds_code else None)

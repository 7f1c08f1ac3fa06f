"""Refusing an object of the Python API that its worker could not load."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.labels import grouped
from bench.running.environments import python_for, serving
from bench.study.backend import Backend
from bench.study.interpreters import THIS_PYTHON
from bench.study.study import Study


def _as_file(case: Case) -> str:
    return f'put its code in a file, and pass {case.definition.kind}="FILE.py:NAME"'


def cannot_load(case: Case, reason: str) -> BenchError:
    return BenchError(
        f'The model "{case.model}" cannot be loaded where it is to train: {reason.rstrip(".")}. '
        f"List the packages that it uses in requirements=, or {_as_file(case)}."
    )


def require_loadable(study: Study, backends: Mapping[str, Backend], cases: Sequence[Case]) -> None:
    """Bytecode runs only on the version of Python that made it, and crashes any other."""
    sent = (case for case in cases if case.own_code in study.objects)
    for case, *others in grouped(sent, lambda case: case.worker).values():
        python = THIS_PYTHON
        if study.objects[str(case.own_code)].python:
            with suppress(BenchError):  # then its row will say why there is no environment
                backend = serving(backends[case.backend], [case, *others], study.objects)
                python = python_for(backend, "cpu")
        if python != THIS_PYTHON:
            raise BenchError(
                f'The model "{case.model}" holds code of Python {THIS_PYTHON}, and {case.backend} '
                f"needs Python {python} to train it. Run this on {python}, or {_as_file(case)}."
            )

"""The command that reproduces a run, and what its reader has to supply."""

from collections.abc import Iterator
from pathlib import PurePath

from bench.core.privacy import OMITTED
from bench.core.records import Header
from bench.output.page import Panel
from bench.study.backend import split_spec
from bench.study.catalog import built_in
from bench.study.parse import OBJECT


def reproduction(header: Header) -> Panel:
    needs = [*_study_file(header), *_data(header), *_code(header)]
    notes = [f"You have to supply {need}." for need in dict.fromkeys(needs)]
    if OMITTED in header.command or any(OMITTED in need for need in needs):
        notes.append(
            f'Fill in each "{OMITTED}": it stands for a folder or address that is not stored.'
        )
    if "ADDRESS" in header.command and "--scheduler" in header.command:
        notes.append("ADDRESS stands for that of your Dask scheduler.")
    intro = "To reproduce this run:"
    if not header.command:
        intro = "No command started this run. To reproduce it, repeat the Python code that did."
    return Panel(intro=intro, code=header.command, notes=tuple(notes))


def _study_file(header: Header) -> Iterator[str]:
    # Not shlex: a stored command has been scrubbed, and its quotes need not pair up.
    for quoted, part in enumerate(header.command.split("'")):
        for word in [part] if quoted % 2 else part.split():
            if word.lower().endswith(".toml"):
                yield f"the study file {word.removeprefix('--study=')}"


def _data(header: Header) -> Iterator[str]:
    shipped = {(PurePath(d.file).name, d.credit) for d in built_in().datasets.values() if d.file}
    for name in dict.fromkeys(case.dataset for case in header.cases):
        if (dataset := header.study.get("datasets", {}).get(name)) is None:
            continue
        file = dataset.get("file")
        if not (file or dataset.get("generator")):
            yield f'the DataFrame that was given as the dataset "{name}"'
        elif file and (PurePath(file).name, dataset.get("credit")) not in shipped:
            yield f"the data file {file}"
        if test_file := dataset.get("test_file"):
            yield f"the test file {test_file}"


def _code(header: Header) -> Iterator[str]:
    for case in header.cases:
        if case.model in header.study.get("models", {}) and (code := case.own_code):
            if code.startswith(OBJECT):
                yield f'the Python object that was given as the model "{case.model}"'
            else:
                yield f'the code of the model "{case.model}", {code}'
        for requirement in case.definition.requirements:
            if requirement.startswith("-r"):
                yield f"the requirements file {requirement[2:].strip()}"
    for spec in header.study.get("run", {}).get("backend", ()):
        file, _, rest = split_spec(spec)
        if file:
            yield f"the backend's file {file}"
        if rest.startswith("@"):
            yield f"the Python environment {rest[1:]}"

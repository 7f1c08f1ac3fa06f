"""Compiling an environment's Python files, so that no timed import has to."""

import csv
from contextlib import closing, suppress
from pathlib import Path
from subprocess import DEVNULL

from bench.core.labels import grouped
from bench.running.kept import Kept


def _link_shared(record: Path, other: Path) -> None:
    """A release's RECORD has a line for each file, with its checksum."""
    ours, theirs = (set(file.read_text("utf-8").splitlines()) for file in (record, other))
    sources = [Path(name) for name, *_ in csv.reader(ours & theirs) if name.endswith(".py")]
    for folder, same in grouped(sources, lambda source: source.parent / "__pycache__").items():
        names, target = {source.stem for source in same}, record.parents[1] / folder
        with suppress(OSError):  # what is not linked is compiled
            for compiled in (other.parents[1] / folder).iterdir():
                if compiled.name.partition(".")[0] in names:
                    target.mkdir(exist_ok=True)
                    (target / compiled.name).hardlink_to(compiled)


def compile_packages(environment: Path) -> None:
    """That takes far longer than installing, so a neighbour with the same release lends its own."""
    finished = [each for each in environment.parent.iterdir() if each.is_symlink()]
    for site in environment.glob("lib/*/site-packages"):
        for record in site.glob("*.dist-info/RECORD"):
            others = (each / record.relative_to(environment) for each in finished)
            if other := next(filter(Path.exists, others), None):
                _link_shared(record, other)
        command = environment / "bin/python", "-I", "-m", "compileall", "-j0", "-x", "/tests/", "."
        with closing(
            Kept(command, cwd=site, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
        ) as kept:
            kept.process.wait()  # it fails on a package's templates, which nothing imports

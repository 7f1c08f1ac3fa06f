"""A side: a private copy of one version of the user's files, and what is to be trained there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.git import current_commit
from bench.core.privacy import without_places
from bench.core.tree import FIRST, Tree, project_root
from bench.gate.request import Request
from bench.gate.revisions import resolve
from bench.running.checkout import write_commit, write_working_tree
from bench.running.copies import add_files, named_files, project_files
from bench.running.kept import temporary_folder
from bench.running.plan import Plan
from bench.study.backend import split_spec
from bench.study.cases import backends_of, cases_of
from bench.study.catalog import built_in
from bench.study.study import Study


@dataclass(frozen=True)
class Side:
    name: str
    plan: Plan  # whose tables are yet to be read
    is_working_tree: bool = False

    @classmethod
    def of(cls, name: str, study: Study) -> Side:
        backends = backends_of(study)
        return cls(name, Plan(study, backends, tuple(cases_of(study, backends)), {}))


def code_files(study: Study) -> list[Path]:
    """The adapters and models that a study names by their files."""
    names = [split_spec(spec)[0] for spec in study.run.backend]
    names += [c.rpartition(":")[0] for m in study.models.values() for c in m.codes.values()]
    paths = (Path(name).expanduser().absolute() for name in names if name.endswith(".py"))
    return [path for path in paths if path.is_file()]


def ignored_but_named(study: Study) -> list[Path]:
    named = list(named_files([*study.run.files, *code_files(study)]))
    usual = set(project_files(project_root())) if named else set()
    return [file for file in named if file not in usual]


@contextmanager
def private_tree(write: Callable[[Path], None], today: Study) -> Iterator[Tree]:
    """`write` fills a folder. The ignored files that today's study names are then added."""
    with temporary_folder() as scratch:
        tree = Tree(scratch=scratch).private(FIRST)
        write(tree.root)
        add_files(ignored_but_named(today), project_root(), tree.root)
        tree.locate(Path.cwd()).mkdir(parents=True, exist_ok=True)
        yield tree


@contextmanager
def working_tree(request: Request) -> Iterator[Side]:
    head, _, dirty = (current_commit() or "").partition("-")
    state = f" ({head[:8]}{' with changes' if dirty else ''})" if head else ""
    name, today = f"the working tree{state}", request.load()
    shipped = {model.code for model in built_in().models.values()}
    if not (request.work or code_files(today) or {m.code for m in today.models.values()} - shipped):
        yield Side.of(name, today)  # nothing of the user's runs
        return
    write = partial(write_working_tree, project_root(), results=request.context.results)
    with private_tree(write, today) as tree:
        yield replace(Side.of(name, request.load(tree)), is_working_tree=True)


@contextmanager
def revision(request: Request, ref: str, error: type[BenchError] = BenchError) -> Iterator[Side]:
    commit = resolve(ref)
    name = commit[:8] if commit.startswith(ref) else f"{ref} ({commit[:8]})"
    with private_tree(partial(write_commit, project_root(), commit), request.load()) as tree:
        try:
            side = Side.of(name, request.load(tree))
        except BenchError as cause:
            raise error(f"At {name}: {tree.as_the_users(str(cause))}") from cause
        yield side


@contextmanager
def with_backend(request: Request, spec: str) -> Iterator[Side]:
    with working_tree(replace(request, flags=request.flags | {"backend": [spec]})) as side:
        yield replace(side, name=without_places(spec))

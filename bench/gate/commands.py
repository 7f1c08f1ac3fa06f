"""`ab`, `check` and `bisect`, which only choose the sides."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec.structs import replace as with_fields

from bench.core.errors import BenchError
from bench.core.privacy import without_places
from bench.gate import revisions, sides
from bench.gate.bisect import Bisection, bisect
from bench.gate.check import check_baseline
from bench.gate.judgement import Judgement, Untestable
from bench.gate.live import compare_sides
from bench.gate.releases import between, published
from bench.gate.request import Request
from bench.gate.work.compare import compare_work
from bench.store import writer
from bench.study.backend import parse_backend

type _Opened = AbstractContextManager[sides.Side]


def _compare(request: Request, base: _Opened, new: _Opened, **options: Any) -> Judgement:
    with base as before, new as after:
        compare = compare_work if request.work else compare_sides
        judgement, runs = compare(before, after, request, **options)
    notes = []
    for side, run in zip(("base", "new"), runs if request.keep_trials else (), strict=False):
        seeds = tuple(sorted({trial.seed for trial in run.trials}))
        name = getattr(judgement, side)
        header = with_fields(run.header, id=f"{run.header.id}-{side}", name=name, seeds=seeds)
        # In a folder of its own, so that no history takes an experiment for the real thing.
        path = writer.write(replace(run, header=header), request.context.results / "ab")
        notes.append(f"The {side} side's trials are in {without_places(str(path))}.")
    return replace(judgement, strict=request.strict).noting(*notes)


def _refuse_work(request: Request) -> None:
    if request.work:
        raise BenchError(f"--{request.work.kind} judges against a git revision. Give --base REF.")


def _backends(request: Request, a: str, b: str, **options: Any) -> Judgement:
    parse_backend(a)
    try:
        parse_backend(b)
    except BenchError as error:
        raise Untestable(str(error)) from error
    base, new = (sides.with_backend(request, spec) for spec in (a, b))
    return _compare(request, base, new, fine=True, backends=True, **options)


def ab(request: Request, a: str | None, b: str | None, base: str | None) -> Judgement:
    if base and not a:
        return _compare(
            request, sides.revision(request, base), sides.working_tree(request), fine=True
        )
    _refuse_work(request)
    if base or not (a and b):
        raise BenchError("`ab` takes two backends, or --base REF. A study file goes in --study.")
    if "backend" in request.flags:
        raise BenchError("A and B are the backends, so leave out --backend.")
    return _backends(request, a, b)


def check(request: Request, base: str | None, *, accept: bool) -> tuple[Path | None, Judgement]:
    """With the run's file, which there is only without `base`."""
    if base and accept:
        raise BenchError("--accept moves a kept baseline, and --base needs none. Leave one out.")
    if not base:
        _refuse_work(request)
        return check_baseline(request, accept=accept)
    before, after = sides.revision(request, base), sides.working_tree(request)
    return None, _compare(request, before, after, fine=False)


def _bisect(request: Request, steps: Sequence[str], compare: Callable[..., Judgement]) -> Bisection:
    def measure(step: str, only: Any) -> Judgement:
        request.context.progress.update(task := f"Trying {step}", 0)
        try:
            return compare(step, only=only, explain=False)
        finally:
            request.context.progress.update(task, 1)

    return bisect(steps, measure)


def bisect_commits(request: Request, good: str) -> Bisection:
    commits = revisions.commits_since(good)

    def compare(step: str, **options: Any) -> Judgement:
        base, new = sides.revision(request, commits[0]), sides.revision(request, step, Untestable)
        return _compare(request, base, new, fine=True, **options)

    return _bisect(request, commits, compare)


def bisect_releases(
    request: Request, subject: str, good: str, bad: str, versions: Sequence[str]
) -> Bisection:
    _refuse_work(request)
    backend = parse_backend(subject)
    if backend.python or "==" in backend.label:
        raise BenchError(f"Name {backend.label} without a version or interpreter, as in `jax`.")
    parse_backend(base := f"{subject}=={good}")  # refuses an adapter with no package to pin
    return _bisect(
        request,
        between(good, bad, versions or published(backend.package)),
        lambda step, **options: _backends(request, base, f"{subject}=={step}", **options),
    )

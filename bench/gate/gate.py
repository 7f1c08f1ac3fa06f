"""The gates as the command line and the Python API call them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as with_fields

from bench.core.errors import BenchError
from bench.core.limits import Limit, with_threshold
from bench.core.privacy import without_places
from bench.gate import revisions
from bench.gate.ab import Compared, StudyRequest, compare_backends, compare_revisions
from bench.gate.bisect import Bisection, bisect
from bench.gate.check import MARGIN, check_baseline
from bench.gate.judgement import CaseKey, Judgement
from bench.gate.live import Terms
from bench.gate.releases import between, published
from bench.running.runner import Context
from bench.store import writer
from bench.study.backend import parse_backend


@dataclass(frozen=True, kw_only=True)
class Gate:
    request: StudyRequest
    context: Context
    threshold: float | None = None
    max_s: float = 120.0
    strict: bool = False
    keep_trials: bool = False  # of `ab` and `bisect`

    def _terms(self, *defaults: Limit) -> Terms:
        limits = with_threshold((*defaults, *self.request.load().limits), self.threshold)
        return Terms(limits=limits, fine=not defaults, max_s=self.max_s)

    def _finished(self, compared: Compared) -> Judgement:
        judgement, notes = compared.judgement, []
        for side, run in zip(
            ("base", "new"), compared.runs if self.keep_trials else (), strict=False
        ):
            seeds = tuple(sorted({trial.seed for trial in run.trials}))
            name = getattr(judgement, side)
            header = with_fields(run.header, id=f"{run.header.id}-{side}", name=name, seeds=seeds)
            # In a folder of its own, so that no history takes an experiment for the real thing.
            path = writer.write(replace(run, header=header), self.context.results / "ab")
            notes.append(f"The {side} side's trials are in {without_places(str(path))}.")
        return replace(judgement, strict=self.strict).noting(*notes)

    def ab(self, a: str | None, b: str | None, base: str | None) -> Judgement:
        if base and not a:
            return self._finished(
                compare_revisions(self.request, base, self._terms(), self.context)
            )
        if base or not (a and b):
            raise BenchError(
                "`ab` takes two backends, or --base REF. A study file goes in --study."
            )
        if "backend" in self.request.flags:
            raise BenchError("A and B are the backends, so leave out --backend.")
        return self._finished(
            compare_backends(self.request.load(), a, b, self._terms(), self.context)
        )

    def check(self, base: str | None, *, accept: bool) -> tuple[Path | None, Judgement]:
        """With the run's file, which there is only without `base`."""
        terms = self._terms(Limit(threshold={"train_s": MARGIN}))
        if base and accept:
            raise BenchError(
                "--accept moves a kept baseline, and --base needs none. Leave one out."
            )
        if base:
            return None, self._finished(compare_revisions(self.request, base, terms, self.context))
        study = self.request.load()
        run, judgement = check_baseline(
            study, terms, self.context, accept=accept, strict=self.strict
        )
        return run.path, judgement

    def _bisect(
        self,
        steps: Sequence[str],
        compare: Callable[[str, Terms, Collection[CaseKey] | None], Compared],
    ) -> Bisection:
        terms, progress = replace(self._terms(), explain=False), self.context.progress

        def measure(step: str, only: Collection[CaseKey] | None) -> Judgement:
            progress.update(task := f"Trying {step}", 0)
            try:
                return self._finished(compare(step, terms, only))
            finally:
                progress.update(task, 1)

        return bisect(steps, measure)

    def bisect_commits(self, good: str) -> Bisection:
        commits = revisions.commits_since(good)
        return self._bisect(
            commits,
            lambda step, terms, only: compare_revisions(
                self.request, commits[0], terms, self.context, step, only
            ),
        )

    def bisect_releases(
        self, subject: str, good: str, bad: str, versions: Sequence[str]
    ) -> Bisection:
        backend, study = parse_backend(subject), self.request.load()
        if backend.python or "==" in backend.label:
            raise BenchError(f"Name {backend.label} without a version or interpreter, as in `jax`.")
        parse_backend(base := f"{subject}=={good}")  # refuses an adapter with no package to pin
        return self._bisect(
            between(good, bad, versions or published(backend.package)),
            lambda step, terms, only: compare_backends(
                study, base, f"{subject}=={step}", terms, self.context, only
            ),
        )

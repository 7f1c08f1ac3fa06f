"""What a live gate was asked for."""

from dataclasses import dataclass, field, replace
from typing import Any

from bench.core.errors import BenchError
from bench.core.limits import with_threshold
from bench.core.tree import Tree
from bench.gate.work.kinds import Work
from bench.running.runner import Context
from bench.study.load import StudySource, load_study
from bench.study.study import Study


@dataclass(frozen=True, kw_only=True)
class Request:
    study: StudySource = None
    flags: dict[str, Any] = field(default_factory=dict)
    context: Context
    threshold: float | None = None
    max_s: float = 120.0  # for a case
    strict: bool = False
    keep_trials: bool = False  # of `ab` and `bisect`
    work: Work | None = None  # in place of the study's cases

    def __post_init__(self) -> None:
        if not self.max_s > 0:
            raise BenchError("--max-seconds must be above 0.")
        if self.flags.get("tune"):
            raise BenchError("--tune is for `run`. A gate judges the settings that a model has.")
        with_threshold((), self.threshold)  # which refuses a wrong one

    def load(self, tree: Tree | None = None) -> Study:
        """Each side reads the study file for itself. A gate judges a model's own settings."""
        study = load_study(self.study, tree, **self.flags)
        return replace(study, run=replace(study.run, tune=None))

"""The executor that trains in worker processes on this machine."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from backends.messages import Failure, StartUp, Train, Trained
from backends.models import Model
from backends.provenance import is_users
from bench.core.case import WORKER_AXES, Case
from bench.core.labels import grouped
from bench.core.tree import Tree, project_root
from bench.running import environments
from bench.running.copies import TooLarge, add_files, copy_files, named_files, visible_files
from bench.running.executor import Deployment, OnPause, Started
from bench.running.kept import temporary_folder
from bench.running.objects import cannot_load
from bench.running.process import Launch
from bench.running.progress import SILENT, Progress
from bench.running.supervisor import Supervisor
from bench.study.backend import Backend
from bench.study.catalog import built_in
from bench.study.devices import find_gpu, kind_of
from bench.study.requirements import is_option, name_of, project_in

_FOR_AN_ESTIMATOR = 10_000, 10**9  # files and bytes; the working folder may be a home folder


class WorkerPool:
    """A worker for each `Case.worker`. With `install` off, no environment is built."""

    def __init__(
        self, deployment: Deployment, progress: Progress = SILENT, *, install: bool = True
    ) -> None:
        self.deployment, self._progress, self._install = deployment, progress, install
        self._supervisors: dict[Hashable, Supervisor] = {}
        self._killed = False
        self._folders = ExitStack()

    def _with_scratch(self) -> Tree:
        if not (tree := self.deployment.tree).scratch:
            tree = replace(tree, scratch=self._folders.enter_context(temporary_folder()))
            self.deployment = replace(self.deployment, tree=tree)
        return tree

    def _folder(self, case: Case) -> Path:
        """Estimators write files unasked, as CatBoost does. Other code may mean its files."""
        here, tree = Path.cwd(), self.deployment.tree
        if (
            not case.own_code
            or case.definition.trained_by != "baselines"
            or tree.root != project_root()
        ):
            return tree.locate(here)
        copy = self._with_scratch().private(f"estimator-{len(self._supervisors)}").locate(here)
        copy.mkdir(parents=True)
        if case.model not in built_in().models:
            with suppress(TooLarge):
                copy_files(visible_files(here), here, copy, _FOR_AN_ESTIMATOR)
        add_files(named_files(self.deployment.files), here, copy)
        return copy

    def _located(self, model: Model) -> Model:
        codes = {key: self.deployment.tree.locate_code(code) for key, code in model.codes.items()}
        return replace(model, **codes)  # type: ignore[type-var]

    def _backend(self, cases: Sequence[Case]) -> Backend:
        case, deployment = cases[0], self.deployment
        backend = environments.serving(deployment.backends[case.backend], cases, deployment.objects)
        backend = replace(backend, folder=deployment.tree.locate(Path.cwd()))
        pinned = next((v for v in self.deployment.pinned if v.serves(case)), None)
        if not pinned:
            return backend
        if case.device == "cpu" and (python := environments.holding(backend, pinned.packages)):
            return replace(backend, python=python)
        return environments.as_it_was(backend, pinned.packages)

    def _search_path(self, case: Case, backend: Backend) -> tuple[str, ...]:
        tree = self.deployment.tree
        if not backend.built_in and tree.moved:  # or it would find the working tree's packages
            return str(backend.path.parent), *tree.search_path()
        if case.own_code in self.deployment.objects:  # it may name any module that ours can import
            return *tree.search_path(), *(entry for entry in sys.path if is_users(f"{entry}/"))
        return tree.search_path() if case.own_code else ()

    def _launch(self, cases: Sequence[Case]) -> Launch:
        case, deployment, backend = cases[0], self.deployment, self._backend(cases)
        device = kind_of(case.device)
        declared = (*backend.requirements, *backend.requirements_on(device))
        # Any one network stands for them all.
        models = {str(c.definition.codes): self._located(c.definition) for c in cases}
        return Launch(
            backend=backend,
            axes={name: str(getattr(case, name)) for name in WORKER_AXES} | {"device": device},
            gpu=None if device == "cpu" else find_gpu(case.device, deployment.job).uuid,
            cores=deployment.cores,
            folder=self._folder(case),
            tree=self._with_scratch()
            if any(map(project_in, backend.added))
            else self.deployment.tree,
            start_up=StartUp(
                adapter_file=str(backend.path),
                adapter_class=backend.adapter,
                loop=case.loop,
                device=device,
                threads=case.threads,
                packages=tuple(name_of(text) for text in declared if not is_option(text)),
                search_path=self._search_path(case, backend),
                objects={k: v for k, v in deployment.objects.items() if k == case.own_code},
                models=tuple(models.values()),
            ),
        )

    def start(self, cases: Iterable[Case]) -> None:
        for key, sharing in grouped(cases, lambda case: case.worker).items():
            if key not in self._supervisors:
                self._supervisors[key] = Supervisor(
                    self._launch(sharing), self._progress, self.deployment.timeout_s, self._install
                )
        if self._killed:
            self.kill()

    def started(self, case: Case) -> Started:
        self.start([case])
        for supervisor in list(self._supervisors.values()):  # other threads may add to them
            supervisor.join()
        started = self._supervisors[case.worker].started
        if isinstance(started.reply, Failure) and started.reply.bad_request:
            raise cannot_load(case, started.reply.reason)
        return started

    def train(self, case: Case, request: Train, on_pause: OnPause) -> Trained | Failure:
        self.started(case)
        request = replace(request, model=self._located(request.model))
        reply = self._supervisors[case.worker].train(request, on_pause)
        if isinstance(reply, Failure):
            return replace(reply, reason=self.deployment.tree.as_the_users(reply.reason))
        return reply

    def kill(self) -> None:
        self._killed = True
        for supervisor in list(self._supervisors.values()):
            supervisor.kill()

    def close(self) -> None:
        self.kill()
        for supervisor in list(self._supervisors.values()):
            supervisor.close()
        self._folders.close()

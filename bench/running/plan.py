"""A study with its data read: the cases, and the order in which their trials run."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import msgspec

from backends.models import Network
from bench.core.case import Case
from bench.core.errors import BenchError
from bench.core.records import Machine, Versions
from bench.preparing.split import as_features, as_frames, prepare, with_indices
from bench.preparing.table import Table, load
from bench.running.executor import Deployment, Job
from bench.running.objects import require_loadable
from bench.study.backend import Backend
from bench.study.cases import backends_of, cases_of
from bench.study.catalog import datasets_of, found_in
from bench.study.study import Study

_USUAL_PARAMETERS = 50_000  # of a model that the coordinator cannot look into


@dataclass(frozen=True)
class Block:
    """The trials of one dataset, model and seed. They run back to back, so that they pair up."""

    seed: int
    cases: tuple[tuple[int, Case], ...]  # each with its index, in the order to run them


@dataclass(frozen=True)
class Plan:
    study: Study
    backends: Mapping[str, Backend]
    cases: tuple[Case, ...]
    tables: Mapping[str, Table]  # by checksum
    pinned: tuple[Versions, ...] = ()  # environments to build again as they were
    samples_stock: bool = False

    def stock_of(self, case: Case) -> Case | None:
        """The case in the stock loop, where that is sampled beside it."""
        wanted = self.samples_stock and case.definition.takes_weights and case.loop == "tuned"
        if wanted and not case.tune and "stock" in self.backends[case.backend].abilities.loops:
            return msgspec.structs.replace(case, loop="stock")
        return None

    def deployment(self, machine: Machine) -> Deployment:
        return Deployment(
            backends=self.backends,
            machine=machine,
            tree=self.study.tree,
            objects=self.study.objects,
            files=self.study.run.files,
            pinned=self.pinned,
            timeout_s=self.study.run.timeout,
        )

    def job(self, index: int, seed: int, beside: Job | None = None) -> Job:
        """The split of the job `beside` is used again, if it is the one that this case needs."""
        case = self.cases[index]
        table = self.tables[case.checksum]
        if beside and (beside.seed, _inputs(beside.case)) == (seed, _inputs(case)):
            split = beside.split
        elif framed := {"frame": as_frames, "features": as_features}.get(case.definition.input):
            split = framed(table, seed)
        else:
            split = (with_indices if case.is_own_network else prepare)(table, case.scaling, seed)
        return Job(index, case, seed, split, self.stock_of(case))

    def jobs(self, block: Block) -> list[Job]:
        first = self.job(block.cases[0][0], block.seed)
        return [self.job(index, block.seed, first) for index, _ in block.cases]

    def blocks(self, done: Collection[tuple[int, int]] = ()) -> list[Block]:
        """Every trial whose (case, seed) is not done. A model's seeds are adjacent."""
        blocks, order = [], random.Random(self.study.run.seed)
        for _, group in groupby(
            enumerate(self.cases),
            lambda item: (item[1].checksum, item[1].model, item[1].definition),
        ):
            alike = list(group)
            for seed in self.study.run.seeds:
                order.shuffle(alike)
                if left := tuple(item for item in alike if (item[0], seed) not in done):
                    blocks.append(Block(seed, left))
        return blocks

    def effort(self, case: Case) -> float:
        """A rough guess at a trial's seconds, for the progress bar and for ordering jobs."""
        return (1 + (case.tune or 0)) * self._training_effort(case)

    def _training_effort(self, case: Case) -> float:
        table, model = self.tables[case.checksum], case.definition
        if not (case.epochs and case.batch_size):
            iterates = model.early_stopping or model.neural
            return (0.02 + 2e-8 * table.n_rows * table.n_features) * (100 if iterates else 1)
        size = (
            model.parameters(table.n_features) if isinstance(model, Network) else _USUAL_PARAMETERS
        )
        steps, operations = math.ceil(table.n_rows / case.batch_size), 6 * table.n_rows * size
        step_s = 1e-3 if case.loop == "stock" else 1e-4
        speed = 4e10 * case.threads if case.device == "cpu" else 5e12
        epochs = min(case.epochs, 3 * (model.early_stopping or case.epochs))
        return 0.05 + epochs * (steps * step_s + operations / speed)


def _inputs(case: Case) -> tuple[object, ...]:
    return case.checksum, case.scaling, case.definition.input, case.is_own_network


def make_plan(study: Study, others: Sequence[Case] = ()) -> Plan:
    """`others` are further cases that are to be trained on its tables."""
    backends, datasets = backends_of(study), datasets_of(study)
    cases = cases_of(study, backends)
    require_loadable(study, backends, cases)
    as_read = any(case.definition.input == "frame" for case in (*cases, *others))
    tables = {
        (name, rows): load(
            name,
            replace(found_in(study.tree, datasets[name]), rows=rows or datasets[name].rows),
            study.frames.get(name),
            study.test_frame,
            keep_columns=as_read,
            folds=study.run.folds,
        )
        for name, rows in dict.fromkeys((case.dataset, case.rows) for case in cases)
    }
    for case in (case for case in cases if case.tune):
        if not tables[case.dataset, case.rows].sizes.validation:
            raise BenchError(
                f"--tune chooses on validation rows, and {case.dataset} has none. "
                "Raise --validation-size."
            )
    return Plan(
        study,
        backends,
        tuple(
            msgspec.structs.replace(c, checksum=tables[c.dataset, c.rows].checksum) for c in cases
        ),
        {table.checksum: table for table in tables.values()},
    )

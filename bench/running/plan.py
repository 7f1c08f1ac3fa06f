"""A study with its data read: the cases, and the order in which their trials run."""

import math
import random
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

import msgspec

from bench.data.split import Split, prepare
from bench.data.table import Table, load
from bench.store.records import Case
from bench.study.backend import Backend
from bench.study.cases import backends_of, cases_of
from bench.study.catalog import datasets_of
from bench.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame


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

    def split(self, case: Case, seed: int) -> Split:
        return prepare(self.tables[case.checksum], case.scaling, seed)

    def blocks(self, done: Collection[tuple[int, int]] = ()) -> list[Block]:
        """Every trial whose (case, seed) is not done. A model's seeds are adjacent."""
        blocks, order = [], random.Random(self.study.run.seed)
        for _, group in groupby(
            enumerate(self.cases), lambda item: (item[1].checksum, item[1].model, item[1].network)
        ):
            alike = list(group)
            for seed in self.study.run.seeds:
                order.shuffle(alike)
                if left := tuple(item for item in alike if (item[0], seed) not in done):
                    blocks.append(Block(seed, left))
        return blocks

    def effort(self, case: Case) -> float:
        """A rough guess at a trial's seconds, for the progress bar and for ordering jobs."""
        table = self.tables[case.checksum]
        if not (network := case.network):
            return 0.02 + 2e-8 * table.n_rows * table.n_features
        steps = math.ceil(table.n_rows / network.batch_size)
        operations = 6 * table.n_rows * network.parameters(table.n_features)
        step_s = 1e-3 if case.loop == "stock" else 1e-4
        speed = 4e10 * case.threads if case.device == "cpu" else 5e12
        return 0.05 + network.epochs * (steps * step_s + operations / speed)


def make_plan(
    study: Study,
    *,
    only: Callable[[Case], bool] | None = None,
    frames: Mapping[str, "DataFrame"] | None = None,
) -> Plan:
    """`frames` stand in for the files of the datasets that they name."""
    backends = backends_of(study)
    datasets = datasets_of(study)
    tables: dict[tuple[str, int | None], Table] = {}
    cases = []
    for case in cases_of(study, backends):
        if (key := (case.dataset, case.rows)) not in tables:
            dataset = datasets[case.dataset]
            dataset = replace(dataset, rows=case.rows or dataset.rows)
            tables[key] = load(case.dataset, dataset, (frames or {}).get(case.dataset))
        cases.append(msgspec.structs.replace(case, checksum=tables[key].checksum))
    return Plan(
        study,
        backends,
        tuple(filter(only, cases)),
        {table.checksum: table for table in tables.values()},
    )

"""Running blocks on a Dask cluster. Dask schedules them, and reruns those of a lost node."""

import logging
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from bench.core.errors import BenchError
from bench.running import node
from bench.running.ledger import Ledger
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.store.privacy import scrubbed
from bench.store.records import Trial

try:
    import distributed
except ImportError as error:
    raise BenchError("--scheduler needs Dask: pip install 'tabular-bench[dask]'") from error

_CONNECT_S = 10
_QUEUED_PER_WORKER = 2  # each queued block holds its own copy of the arrays


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._run = secrets.token_hex(8)
        hosts = Counter(worker["host"] for worker in self._workers())
        self.jobs = max(hosts.values(), default=1)  # the most that share one machine

    def _workers(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def run(self, plan: Plan, blocks: Sequence[Block], ledger: Ledger) -> None:
        order = node.Order.of(self._run, plan)
        waiting = iter(blocks)
        sent: dict[Any, Block] = {}
        finished = distributed.as_completed(loop=self._client.loop)

        def top_up() -> None:
            room = _QUEUED_PER_WORKER * max(len(self._workers()), 1) - len(sent)
            for block in islice(waiting, max(room, 0)):
                split = plan.split(block.cases[0][1], block.seed)
                parcel = node.Parcel(order, block, split)
                future = self._client.submit(node.run_block, parcel, pure=False)
                sent[future] = block
                finished.add(future)

        top_up()
        ledger.note_epoch(blocks[0].cases[0][0], 0)
        for future in finished:
            block = sent.pop(future)
            try:
                versions, outcomes = future.result()
            except distributed.KilledWorker:
                reason = "Dask workers kept dying while they ran it"
                lost: dict[str, Any] = {"status": "failed", "reason": reason, "machine": ""}
                versions = []
                outcomes = [(Trial(case=i, seed=block.seed, **lost), None) for i, _ in block.cases]
            except Exception as error:  # whatever a node or the network raised
                raise BenchError(
                    f"The cluster failed: {scrubbed(repr(error))}. "
                    "Finished trials are stored; go on with --resume."
                ) from error
            ledger.note_versions(versions)
            for trial, predictions in outcomes:
                ledger.note_epoch(trial.case, 0)
                ledger.note_trial(trial, predictions)
            top_up()

    def dismiss(self) -> None:
        with suppress(Exception):  # the nodes end idle workers themselves, if this does not arrive
            self._client.run(node.dismiss, self._run)


@contextmanager
def connect(address: str, progress: Progress) -> Iterator[Cluster]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"Cannot reach a Dask scheduler at {address}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    with client:
        progress.update("Waiting for a Dask worker", 0)
        client.wait_for_workers(1)
        progress.update("Waiting for a Dask worker", 1)
        cluster = Cluster(client)
        try:
            yield cluster
        finally:
            cluster.dismiss()

"""Running blocks on a Dask cluster. Dask schedules them, and reruns those of a lost node."""

import logging
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from bench.core.errors import BenchError
from bench.core.trial import Trial
from bench.running import node
from bench.running.executor import Job, Measurement
from bench.running.plan import Block, Plan
from bench.running.progress import Progress
from bench.running.recorder import Recorder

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

    def run(self, plan: Plan, blocks: Sequence[Block], recorder: Recorder) -> None:
        waiting = iter(blocks)
        sent: dict[Any, list[Job]] = {}
        finished = distributed.as_completed(loop=self._client.loop)

        def top_up() -> None:
            room = _QUEUED_PER_WORKER * max(len(self._workers()), 1) - len(sent)
            for block in islice(waiting, max(room, 0)):
                request = node.NodeRequest(self._run, plan, jobs := plan.jobs(block))
                future = self._client.submit(node.run_block, request, pure=False)
                sent[future] = jobs
                finished.add(future)

        top_up()
        recorder.note_progress(blocks[0].cases[0][0], 0)
        for future in finished:
            jobs = sent.pop(future)
            try:
                measured = future.result()
            except distributed.KilledWorker:
                reason = "Dask workers kept dying while they ran it"
                lost: dict[str, Any] = {"status": "failed", "reason": reason, "machine": ""}
                measured = [Measurement(Trial(case=j.index, seed=j.seed, **lost)) for j in jobs]
            except Exception as error:  # whatever a node or the network raised
                raise BenchError(
                    f"The cluster failed: {error!r}. "
                    "Finished trials are stored; go on with --resume."
                ) from error
            for job, found in zip(jobs, measured, strict=True):
                recorder.note_progress(job.index, 0)
                recorder.note(job, found)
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

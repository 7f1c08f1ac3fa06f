"""Sending a run to MLflow: one MLflow run for each row of the comparison."""

import hashlib
import os
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import msgspec

from bench.analysis.summary import Result, results_of, varying
from bench.core.errors import BenchError
from bench.core.labels import NAMING
from bench.core.privacy import without_places
from bench.store.run import StoredRun
from bench.study.study import model_table

_RUN, _ROW, _DIGEST = "bench.run", "bench.row", "bench.digest"


@dataclass(frozen=True)
class Exported:
    sent: int
    unchanged: int


def export(run: StoredRun, uri: str, experiment: str) -> Exported:
    """A row that is already there is skipped, or replaced if the run has since gone on."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read as MLflow is imported
    # With its own default, a mistyped address takes four minutes to fail.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # two lines for each row
    try:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError
    except ImportError as error:
        raise BenchError(
            "Exporting to MLflow needs the `mlflow` extra: pip install 'tabular-bench[mlflow]'."
        ) from error
    try:
        return _export(MlflowClient(uri), run, experiment)
    except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
        cause = " ".join(without_places(str(error)).split()).rstrip(".")
        raise BenchError(
            f"MLflow did not take the run: {cause}. --mlflow takes a server's address or a "
            "database such as sqlite:///mlflow.db; exporting again makes no duplicates."
        ) from error


def _export(client: Any, run: StoredRun, experiment: str) -> Exported:
    known = client.get_experiment_by_name(experiment)
    place = known.experiment_id if known else client.create_experiment(experiment)
    # MLflow's filters have no escapes, so they get a digest of the id.
    ours = f"tags.`{_RUN}` = '{_digest(run.header.id)}'"
    pages = [client.search_runs([place], ours)]
    while pages[-1].token:
        pages.append(client.search_runs([place], ours, page_token=pages[-1].token))
    earlier = {found.data.tags[_ROW]: found for page in pages for found in page}
    results = [result for result in results_of(run) if result.row.status != "pending"]
    names = tuple(dict.fromkeys((*NAMING, *varying(results))))
    sent = 0
    for result in results:
        key = f"{result.index} {result.row.machine}"
        digest = _digest((result.row, result.scored))
        if old := earlier.get(key):
            if old.data.tags.get(_DIGEST) == digest:
                continue
            client.delete_run(old.info.run_id)  # parameters and metrics cannot be taken back
        tags = {_RUN: _digest(run.header.id), _ROW: key}
        new = _send(client, place, run, result, result.name(names), tags)
        client.set_tag(new, _DIGEST, digest)  # last, so that a row cut short is sent again
        sent += 1
    return Exported(sent, len(results) - sent)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def _send(
    client: Any, place: str, run: StoredRun, result: Result, name: str, tags: dict[str, str]
) -> str:
    from mlflow.entities import Metric, Param

    header, case = run.header, result.case
    fields = {**asdict(result.row), "run": header.id, "name": header.name, "commit": header.commit}
    measured = {key: value for key, value in fields.items() if isinstance(value, float)}
    settings = {key: value for key, value in fields.items() if key not in measured}
    settings |= {
        **model_table(case.definition),
        "seeds": header.seeds,
        "checksum": case.checksum,
    }
    at = int(datetime.fromisoformat(header.created).timestamp() * 1000)
    curves = {"loss": result.curve("losses"), "validation_loss": result.curve("validation_losses")}
    metrics = [Metric(key, value, at, 0) for key, value in measured.items()]
    for key, curve in curves.items():
        metrics += [Metric(key, loss, at, epoch) for epoch, loss in enumerate(curve, start=1)]
    params = [Param(key, str(value)) for key, value in settings.items() if value not in (None, "")]
    new: str = client.create_run(place, at, tags, name[:250]).info.run_id
    client.log_batch(new, metrics, params)
    client.set_terminated(new, "FINISHED" if result.ok else "FAILED", at)
    return new

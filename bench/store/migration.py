"""Format 1's records in today's shape. Those already in that shape are left alone.

Format 1 kept a trial's measurements as fields, a case's model under `network` or `baseline`, and
no count of epochs. A resumed file of format 1 goes on with today's lines. Format 3
only adds to format 2.
"""

from collections.abc import Sequence
from typing import Any

from bench.core.case import Case
from bench.core.privacy import scrubbed
from bench.core.trial import Trial

type Fields = dict[str, Any]

_KERNEL_WAITED = 1.1  # wall over CPU time


def migrate_case(case: Fields) -> Fields:
    """Earlier releases kept text in a model's `params`, which is not to be passed on."""
    if "definition" not in case:
        network, baseline = case.pop("network", None), case.pop("baseline", None) or {}
        estimator = {"kind": "estimator", "code": baseline.pop("estimator", ""), **baseline}
        case["definition"] = {"kind": "network", **network} if network else estimator
    return case | {"definition": scrubbed(case["definition"])}


def migrate_header(header: Fields) -> Fields:
    cleaned: Fields = scrubbed(header | {"cases": [migrate_case(c) for c in header["cases"]]})
    return cleaned


def migrate_trial(trial: Fields, case: Case) -> Fields:
    measured = {
        name: value
        for name, value in trial.items()
        if name not in Trial.__struct_fields__ and isinstance(value, int | float)
    }
    if not measured:
        return trial
    if case.definition.has_loops:  # an export has no losses to count
        measured["epochs_trained"] = len(trial.get("losses", ())) or case.epochs or 0
    if hasattr(case.definition, "parameters"):
        measured["parameters"] = case.definition.parameters(trial.get("n_features", 0))
    measured["rows_trained"] = trial.get("n_train", 0) * measured.get("epochs_trained", 1)
    # Format 1 timed a fixed calculation beside each trial. If that waited for a core, so did this.
    if measured.get("calibration_s", 0) > _KERNEL_WAITED * measured.get("calibration_cpu_s", 0):
        measured["train_queued_s"] = max(measured["train_s"] - measured["train_cpu_s"], 0)
    return trial | {"metrics": measured}


def migrate_record(record: Fields, cases: Sequence[Case]) -> Fields:
    if record.get("type") == "trial":
        return migrate_trial(record, cases[record["case"]])
    if record.get("type") == "versions" and "code" not in record:
        record = dict(scrubbed(record))
        place = record["backend"], tuple(record.get("requirements", ()))
        served = [c for c in cases if (c.backend, c.definition.requirements) == place]
        return record | {"code": served[0].own_code if served else None}
    return record

"""Which cases stop early, and where the built-in estimators run."""

import pytest

from bench.core.errors import BenchError
from bench.study.cases import backends_of, cases_of
from bench.study.load import load_study

MINE = {"data": "mine.csv", "target": "y"}


def cases(source=None, **flags):
    study = load_study(source, backend="torch,sklearn", **flags)
    return cases_of(study, backends_of(study))


@pytest.mark.parametrize(
    ("flags", "own", "other"),
    [
        ({"dataset": "bike"}, (50, 0), (100, 0)),
        ({"dataset": "bike", "early_stopping": 7}, (50, 7), (100, 7)),
        (MINE, (2000, 100), (100, 0)),
        (MINE | {"early_stopping": 7}, (2000, 7), (100, 7)),
        (MINE | {"early_stopping": 0}, (50, 0), (100, 0)),
        (MINE | {"validation_size": 0.0}, (50, 0), (100, 0)),
        (MINE | {"epochs": 9}, (9, 100), (9, 0)),
    ],
)
def test_only_the_default_network_on_a_users_table_stops_unasked(flags, own, other):
    found = [(case.epochs, case.definition.early_stopping) for case in cases(**flags)]
    assert found == [own, other, (None, None), (None, None)]


def test_a_network_that_the_study_defines_keeps_its_settings():
    dataset = {"file": "mine.csv", "target": "y", "own": {"model": "small"}}
    found = cases({"datasets": {"mine": dataset}, "models": {"small": {"hidden": [4]}}})
    assert (found[0].epochs, found[0].definition.early_stopping) == (50, 0)


def test_a_negative_patience_is_refused():
    with pytest.raises(BenchError, match="early-stopping must be from 0"):
        load_study(early_stopping=-1)
    for model in ("xgboost", "wide"):
        with pytest.raises(BenchError, match="early_stopping must be from 0"):
            load_study({"models": {"mine": {"base": model, "early_stopping": -1}}})


def test_estimators_that_can_use_a_gpu_get_it_with_its_build():
    found = cases(dataset="bike", model="xgboost,lightgbm,catboost,realmlp,linear", device="gpu")
    assert [case.model for case in found if case.device == "cpu"] == ["lightgbm", "linear"]
    assert found[0].definition.requirements == ("xgboost>=3.4",)

"""`pytest --benchmark-only` times each default case. A plain `pytest` skips them."""

import pytest

from bench.pytest_plugin import cases


@pytest.mark.parametrize("case", cases())
def test_training(benchmark_training, case):
    assert benchmark_training(case).beats_mean or case.case.model == "mean"

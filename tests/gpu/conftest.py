import shutil

import pytest


def pytest_addoption(parser):
    parser.addoption("--device", default="gpu", choices=["gpu", "cpu"], help="what is put to test")


@pytest.fixture
def device(request):
    chosen = request.config.getoption("--device")
    if chosen == "gpu" and not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
    return chosen

import json

import pytest

from bench.cli.main import main


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, format="json"):
        status = main([*map(str, arguments), "--format", format])
        out, call.errors = capsys.readouterr()
        return status, json.loads(out) if out and format == "json" else out

    return call

import json
import zlib

import pytest

from bench.cli.main import main


def checksums(folder):
    """Of all but what the tests ask a gate to write."""
    paths = (p for p in folder.rglob("*") if not {"results", "kept", "cache", "lfs"} & {*p.parts})
    return {path: path.is_file() and zlib.crc32(path.read_bytes()) for path in paths}


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, format="json"):
        before = checksums(tmp_path)
        status = main([*map(str, arguments), "--format", format])
        assert checksums(tmp_path) == before, "a gate must leave the user's folder as it was"
        out, call.errors = capsys.readouterr()
        return status, json.loads(out) if out and format == "json" else out

    return call

import functools
import http.server
import json
import threading
from pathlib import Path

import pytest

from bench.core.privacy import without_places, without_secrets


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("private @ https://user:SECRET@host.test/a.whl", "private @ https://…"),
        ("--index-url=https://host.test/simple?token=SECRET", "--index-url=https://…"),
        ("/home/some user/my models/solver", "…/solver"),
        ("--data=/srv/a,b/x.csv", "--data=…/x.csv"),
        ("torch@/opt/envs/next/bin/python", "torch@…/python"),
        ("~/secret.csv", "…/secret.csv"),
        ("../good/adapter.py:Net", "…/adapter.py:Net"),
        ("no file /home/user/a/b.txt or /etc/x", "no file …/b.txt or …/x"),
        ("{cwd}/src/pkg/model.py:build", "src/pkg/model.py:build"),
        ("torch@{cwd}/.venv/bin/python", "torch@.venv/bin/python"),
        ("rows/s, km/h and a/b/c", "rows/s, km/h and a/b/c"),
    ],
)
def test_what_is_stored_of_a_text(text, stored, tmp_path, monkeypatch):
    (folder := tmp_path / "me@work, 2").mkdir()
    monkeypatch.chdir(folder)
    assert without_places(text.format(cwd=folder)) == stored == without_places(stored)
    assert "SECRET" not in without_secrets(text)


@pytest.fixture
def refusing_index():
    class Refusing(http.server.BaseHTTPRequestHandler):
        do_GET = do_HEAD = functools.partialmethod(
            http.server.BaseHTTPRequestHandler.send_error, 401
        )

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_no_password_or_home_path_is_stored_printed_or_exported(
    cli, tmp_path, refusing_index, monkeypatch
):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    wheel = "private-1.0-py3-none-any.whl"
    (tmp_path / "s.toml").write_text(
        '[run]\ndataset = "bike"\nrepeats = 1\nmodel = "ridge"\n[models.ridge]\n'
        'estimator = "sklearn.linear_model.Ridge"\n'
        f'requirements = "private @ http://user:SECRET@{refusing_index}/{wheel}"\n'
        f'[models.ridge.params]\nsolver = "/home/user/solver"\nother = ["{Path.home()}/x"]\n'
        'api_key = "SECRET"\n'
    )
    commands = [
        "run s.toml --format json",
        "export --pytest-benchmark e.json",
        "report",
        "list s.toml",
        "check s.toml",
    ]
    done = [cli(*command.split()) for command in commands]
    assert (done[0].status, json.loads(done[0].out)["rows"][0]["status"]) == (1, "failed")
    files = (
        path.read_text(errors="replace")
        for path in tmp_path.rglob("*")
        if path.is_file() and path.name != "s.toml"
    )
    for text in [*(one.out + one.err for one in done), *files]:
        assert "SECRET" not in text and "/home/user" not in text and f"{Path.home()}/x" not in text
    refused = cli("run", "--resume", "latest")
    assert (refused.status, "Repeat its command" in refused.err) == (2, True)

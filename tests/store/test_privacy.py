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


@pytest.mark.slow
def test_text_in_params_is_neither_stored_nor_printed_whatever_its_name(cli, tmp_path):
    (tmp_path / "m.py").write_text(
        "def fit(X, y, **params):\n    return lambda X: X[:, 0]\n"
        "def failing(X, y, **params):\n    raise OSError(f'refused: {params}')\n"
    )
    printed = []
    for secret in ("hunter2", "swordfish"):
        params = (
            f'{{ passwd = "{secret}", tokens = ["a-{secret}"], dsn = "x=1 pw={secret}", n = 4 }}'
        )
        (tmp_path / "s.toml").write_text(
            '[run]\ndataset = "horsepower"\nrepeats = 1\nmodel = ["fit", "failing"]\n'
            + "".join(
                f'[models.{name}]\ntrain = "m.py:{name}"\nparams = {params}\n'
                for name in ("fit", "failing")
            )
        )
        printed.append(cli("run", "s.toml", "--name", f"r{len(printed)}"))
    printed += [cli("compare", "r0", "r1", "--format", "markdown"), cli("report")]
    assert "params.passwd" in printed[2].out and "OSError: refused" in printed[0].out
    files = [path for path in (tmp_path / "results").rglob("*") if path.is_file()]
    stored = [path.read_text(errors="replace") for path in files]
    for text in [*stored, *(done.out + done.err for done in printed)]:
        assert "hunter2" not in text and "swordfish" not in text

"""The command in awkward surroundings."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.processes import FAULTY
from support.runs import default_run, store
from support.tables import houses

LINEAR = ("--model", "linear", "--repeats", "1", "--format", "json")


@pytest.mark.slow
def test_the_users_own_backends_and_bench_packages_do_not_get_in_the_way(cli, tmp_path):
    (tmp_path / "backends").mkdir()
    (tmp_path / "backends/__init__.py").write_text("LEVEL = 0.0")
    (tmp_path / "backends/models.py").write_text(
        "from backends import LEVEL\ndef fit(X, y):\n    return lambda X: X[:, 0] * LEVEL\n"
    )
    assert cli("run", "--dataset", "bike", "--train", "backends.models:fit", *LINEAR).status == 0
    script = "import backends, bench; assert bench.run(model='mean').ok > backends.LEVEL"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench/__init__.py").write_text("1 / 0")
    command = [Path(sys.executable).with_name("tabular-bench"), "show"]
    assert "mean" in subprocess.check_output(command, cwd=tmp_path, text=True)


@pytest.mark.parametrize("text", ["", "# to do\n", "[run]\n"])
def test_an_empty_study_file_is_a_bad_request(cli, tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    done = cli("run", "s.toml")
    assert (done.status, "s.toml is empty" in done.err) == (2, True)


@pytest.mark.parametrize(("redirection", "words"), [(">&-", "closed"), (">/dev/full", "No space")])
def test_an_output_that_takes_nothing_is_an_error(tmp_path, redirection, words):
    command = f"'{sys.executable}' -m bench list {redirection}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, words in done.stderr, done.stderr.count("\n")) == (2, True, 1)


@pytest.mark.slow
def test_names_that_are_not_utf_8_or_hold_an_escape_are_shown_as_text(cli, tmp_path):
    houses().to_csv(tmp_path / (name := os.fsdecode(b"caf\xe9.csv")), index=False)
    (tmp_path / "s.toml").write_text('[models."a\\u001b[2Jb"]\nbase = "linear"\n')
    done = cli("run", "s.toml", "--data", name, "--target", "price", "--repeats", 1, "--name", name)
    assert done.status == 0
    assert "\x1b" not in done.out + done.err and "a\\x1b[2Jb" in done.err


@pytest.mark.parametrize(
    "flags",
    [
        "--width 1000000",
        "--width 60000",
        "--epochs 100000000",
        "--repeats 100000000",
        "--batch-size 99999999999",
    ],
)
def test_sizes_past_the_limits_are_refused(cli, flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)

    done = cli("run", *flags.split(), preexec_fn=cap)
    assert (done.status, "at most" in done.err) == (2, True)


@pytest.mark.slow
def test_a_run_resumes_in_a_folder_of_any_name(tmp_path):
    (folder := tmp_path / "me@work, new").mkdir()
    shutil.copy(FAULTY, folder)
    houses().to_csv(folder / "h.csv", index=False)
    (folder / "s.toml").write_text(
        '[run]\nbackend = "faulty.py:Raising"\nmodel = "own"\nepochs = 2\n'
        '[datasets.h]\nfile = "h.csv"\ntarget = "price"\n'
    )
    for arguments, mended, status in (("s.toml", "", 1), ("--resume=latest", "1", 0)):
        command, environment = (
            [sys.executable, "-m", "bench", "run", arguments],
            os.environ | {"MENDED": mended},
        )
        assert (
            subprocess.run(command, cwd=folder, env=environment, capture_output=True).returncode
            == status
        )


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_report(cli, tmp_path):
    store(default_run(), tmp_path / "results")
    (tmp_path / "report.html").write_text("the good one")
    done = cli(
        "report", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert (done.status, (tmp_path / "report.html").read_text()) == (2, "the good one")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results"]

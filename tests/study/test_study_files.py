from pathlib import Path

import pytest
from support.processes import FAULTY

from bench.core.errors import BenchError
from bench.study.backend import parse_backends
from bench.study.cases import backends_of, cases_of
from bench.study.catalog import datasets_of
from bench.study.load import load_study


def cases(path=None, **flags):
    study = load_study(path, **flags)
    return cases_of(study, backends_of(study))


def written(folder, text, **options):
    (path := folder / "study.toml").write_text(text, **options)
    return path


def test_the_default_study():
    found = cases()
    assert len(found) == 21
    rates = {c.dataset: c.definition.learning_rate for c in found if c.model == "tanh-dropout"}
    assert rates == {"bike": 1e-2, "spend": 2e-4, "horsepower": 1e-2}
    scaling = {c.model: c.scaling.target for c in found if c.dataset == "bike"}
    assert scaling.pop("relu-100x3") == "minmax"
    assert set(scaling.values()) == {"standard"}


def test_sweeps_multiply_only_what_they_apply_to():
    sweep = {
        "batch_size": [8, 16, 8],
        "width": [4, 5],
        "rows": [100, 200],
        "loop": "stock,compiled",
    }
    found = cases(dataset="bike", model="own,mean", backend="mxnet,sklearn", **sweep)
    networks = [c for c in found if c.definition.has_loops]
    assert len(networks) == 8
    assert {c.definition.hidden for c in networks} == {(4, 4, 4), (5, 5, 5)}
    assert [c.rows for c in found if c.model == "mean"] == [100, 200]


def test_paths_are_relative_to_the_file_and_flags_override_it(tmp_path):
    (tmp_path / "mine.py").write_text("class Mine: ...")
    text = """
        [run]
        backend = "mine.py:Mine"
        repeats = 2
        batch-size = 7
        [datasets.sales]
        file = "in/sales.csv"
        target = 4
        drop = ["id"]
        [models.deep]
        base = "wide"
        hidden = [3, 3]
    """
    path = written(tmp_path, text, encoding="utf-8-sig", newline="\r\n")
    study = load_study(path, repeats=9, drop=["note"])
    sales = datasets_of(study)["sales"]
    assert (Path(sales.file), sales.target) == (tmp_path / "in/sales.csv", "4")
    assert (study.run.repeats, sales.drop) == (9, ("id", "note"))
    (case,) = cases(path)
    assert (case.backend, case.epochs, case.batch_size) == ("mine.py:Mine", 10, 7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[run]\nrepeets = 2", r'\[run\] has no key "repeets".*"repeats"'),
        ("repeats = 2", r"belongs under \[run\]"),
        ("[dataset.a]", r'no key "dataset"'),
        ("[models.a]\nhidden = [4]\ndropuot = 0.1", r'\[models.a\].*"dropout"'),
        ('[models.a]\nhidden = [4]\nloss = "sqared"', r'models.a.loss.*"squared"'),
        ("[models.a]\nhidden = [4]\ndropout = 1.0", r"models.a: dropout must be"),
        ('[models.a]\nhidden = ["x"]', r"models.a.hidden: Expected `int`"),
        ("[models.a]\nepochs = 3", r"models.a.*hidden"),
        ('[models.a]\nbase = "wid"', r'"wide"'),
        ('[datasets.a]\nfile = "a.csv"\n[datasets.a.own]\nmodle = "x"', r'a.own\].*"model"'),
        ('[datasets.a]\nbase = "bike"\nown.overrides.epocs = 1', r'"epochs"'),
        ("[run]\nrepeats = 0", "repeats must be 1 or more"),
        ("[run\n", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_key_or_value_gets_its_place(tmp_path, text, words):
    with pytest.raises(BenchError, match=words):
        cases(written(tmp_path, text))


def test_backends_that_share_a_label_stay_apart(tmp_path):
    (twin := tmp_path / FAULTY.name).write_text(FAULTY.read_text())
    labels = parse_backends([f"{FAULTY}:Slow", f"{twin}:Slow", f"{FAULTY}:Slow", "jax==0.5.0"])
    assert list(labels) == ["faulty.py:Slow", "faulty.py:Slow#2", "jax==0.5.0"]


def test_requirements_files_are_read_as_pip_reads_them(tmp_path):
    (tmp_path / "base.txt").write_text("-r more.txt\n-e .\nnumpy==2.1 \\\n  --hash=sha256:ab\n")
    (tmp_path / "more.txt").write_text("# ours\n-f wheels\n-r base.txt\nscipy>=1  # recent\n")
    text = '[models.m]\ntrain = "m.py:fit"\nrequirements = ["-r base.txt", "six"]\n'
    model = load_study(written(tmp_path, text)).models["m"]
    assert model.requirements == (
        f"--find-links={tmp_path}/wheels",
        "scipy>=1",
        f"--editable={Path.cwd()}",
        "numpy==2.1",
        "six",
    )
    assert model.code == f"{tmp_path}/m.py:fit"


def test_a_model_given_by_flag_is_the_only_one_unless_others_are_added():
    assert [(c.model, c.backend) for c in cases(dataset="bike", train="m.py:fit")] == [
        ("fit", "python")
    ]
    found = cases(dataset="bike", train="a.py:linear,b:linear", model="linear")
    assert [case.model for case in found] == ["linear#2", "linear#3", "linear"]

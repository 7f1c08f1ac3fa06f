import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from bench.core.errors import BenchError
from bench.core.scaling import Scaling
from bench.preparing.profile import profile
from bench.preparing.split import prepare
from bench.preparing.table import load
from bench.study.catalog import built_in, datasets_of
from bench.study.dataset import Dataset
from bench.study.load import load_study

EXAMPLES = Path(__file__).parents[2] / "examples"


def tables(path=None, **flags):
    return [load(*item) for item in datasets_of(load_study(path, **flags)).items()]


# A changed checksum cuts every user's history in two, so these are pinned.
@pytest.mark.parametrize(
    ("name", "n_rows", "n_features", "mean", "checksum"),
    [
        ("bike", 731, 35, 4504.3488, "8a9b25ae33445ad6"),
        ("spend", 2359, 153, 81.9366, "2071185d35207503"),
        ("spend-book", 2359, 154, 81.9366, "b4c51f4f635d96ca"),
        ("horsepower", 392, 9, 104.4694, "1abb646dff8b07cf"),
        ("diamonds", 53_940, 26, 3932.7997, "347ce296166b9b61"),
        ("friedman:100000", 100_000, 10, 14.4165, "ae64362e4457e7a4"),
    ],
)
def test_each_built_in_dataset_is_the_documented_table(name, n_rows, n_features, mean, checksum):
    found = profile(*tables(dataset=[name]))
    assert (found.n_rows, found.n_features, found.checksum) == (n_rows, n_features, checksum)
    assert found.target.mean == pytest.approx(mean, abs=1e-4)
    assert bool(found.caveat) == bool(found.warnings) == (name == "spend-book")
    assert len(found.periods) == (3 if name == "bike" else 0)


def test_a_leak_that_is_put_back_is_still_found():
    bike = replace(built_in().datasets["bike"], drop=())
    assert '"casual" and "registered" together give' in profile(load("bike", bike)).warnings[-1]


def test_loading_them_does_not_import_scikit_learn():
    script = """if True:
        import sys
        from bench.preparing.table import load
        from bench.study.catalog import built_in
        from bench.preparing.profile import profile
        for name in ("bike", "spend", "horsepower"):
            profile(load(name, built_in().datasets[name]))
        print(*{"sklearn", "scipy", "python_calamine", "arff", "bs4"} & set(sys.modules), end="")
    """
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_more_generated_rows_than_memory_holds_are_refused_at_once():
    with pytest.raises(BenchError, match=r"the limit is .* MB"):
        tables(dataset=[f"friedman:{10**13}"])


def test_the_horsepower_example_gives_the_tutorials_linear_error():
    split = prepare(*tables(EXAMPLES / "horsepower-tutorial.toml"), Scaling(), seed=4)
    model = LinearRegression().fit(split.x_fit, split.y_fit)
    errors = split.restore(model.predict(split.x_test)) - split.y_test
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(16.20, abs=0.005)


def test_the_book_example_reads_a_table_of_the_books_shape(tmp_path):
    spend = np.random.RandomState(0).normal(5, 20, (100, 4)).clip(0).round(2)
    frame = pd.DataFrame(spend, columns=["D1_1", "D1_2", "D2_1", "Y_numeric"])
    frame = frame.assign(CUST_CODE=[f"CUST{i}" for i in range(100)], Y_categ=1 * (spend[:, 3] > 0))
    frame.to_csv(tmp_path / "predict.csv", index=False)
    printed, sound = tables(Path(shutil.copy(EXAMPLES / "book.toml", tmp_path)))
    assert (printed.n_features, sound.n_features) == (4, 3)
    split = prepare(
        printed, printed.dataset.scaling_for(printed.dataset.own.model, network=True), 0
    )
    assert split.y_fit.min() == split.x_fit.min() == np.log(0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"test_size": 20},
        {"test_size": float("nan")},
        {"validation_size": 1},
        {"separator": "::"},
        {"log_columns": ("x",)},
        {"split": "time", "test_file": "test.csv"},
        {"split_seed": 1, "split": "time"},
    ],
    ids=str,
)
def test_a_definition_that_cannot_mean_anything_is_refused(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        Dataset(**options)

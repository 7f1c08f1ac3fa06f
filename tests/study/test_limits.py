import pytest

from bench.core.errors import BenchError
from bench.study.load import load_study


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("threshold = { trian_s = 0.1 }", 'Did you mean "train_s"'),
        ("threshold = { train_s = 10 }", "0.1 for 10%"),
        ("threshold = { train_s = 0 }", "above 0"),
        ("max = { rmse = nan }", "finite"),
        ("max = { rmse = 1 }\nmin = { rmse = 2 }", "above max.rmse"),
        ('dataset = "bike"', "limits nothing"),
    ],
)
def test_a_limit_that_cannot_be_meant_is_refused(tmp_path, table, message):
    (path := tmp_path / "study.toml").write_text(f"[[limits]]\n{table}\n")
    with pytest.raises(BenchError, match=f"study.toml.*{message}"):
        load_study(path)

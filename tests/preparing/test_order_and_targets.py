import numpy as np
import pytest
from support.tables import from_file, from_frame, houses

from bench.running.plan import make_plan
from bench.study.load import load_study


def test_a_split_by_time_gives_training_then_validation_then_test_rows():
    frame = houses(300)
    table = from_frame(frame, split="time", time_column="sold")
    for seed in range(3):
        parts = [frame.sold.iloc[rows] for rows in table.holdout.rows(seed)]
        assert all(part.is_monotonic_increasing for part in parts)
        assert parts[0].max() < parts[1].min() <= parts[1].max() < parts[2].min()


def test_groups_named_like_missing_values_stay_together(tmp_path):
    shops = np.random.RandomState(0).choice(["NA", "-", "null", "?", *"ABCDEFGH"], 300)
    text = houses(300).assign(shop=shops).to_csv(index=False)
    table = from_file(tmp_path / "a.csv", text, group="shop")
    for seed in range(8):
        assert sum(len(set(shops[rows])) for rows in table.holdout.rows(seed)) == 12


def test_each_target_is_a_dataset_and_no_feature_of_another(tmp_path):
    houses().to_csv(path := tmp_path / "h.csv", index=False)
    tables = make_plan(load_study(data=path, target=["price", "area"], model="linear")).tables
    features = {t.name: {f.column.name for f in t.features} for t in tables.values()}
    assert features.keys() == {"h (price)", "h (area)"}
    assert all(names == {"town", "sold", "rooms"} for names in features.values())


@pytest.mark.parametrize("flag", ["--repeats", "--split-seed", "--name", "--max-levels"])
def test_a_flag_with_one_value_is_not_taken_twice(cli, flag):
    done = cli("run", "--dry-run", flag, 2, flag, 3)
    assert (done.status, flag in done.err) == (2, True)

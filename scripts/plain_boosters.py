"""Each booster as its own documentation has it, with nothing of the harness.

Usage: plain_boosters.py LIBRARY FOLDER. FOLDER holds table.csv, with the target last, and
splits.json, which gives the category columns and each seed's rows. Prints a line of JSON per seed.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd


def xgboost(x, y, held_out, seed):
    from xgboost import XGBRegressor

    model = XGBRegressor(
        n_estimators=10_000,
        learning_rate=0.05,
        early_stopping_rounds=100,
        enable_categorical=True,
        random_state=seed,
        n_jobs=1,
    )
    return model.fit(x, y, eval_set=[held_out], verbose=False)


def lightgbm(x, y, held_out, seed):
    from lightgbm import LGBMRegressor, early_stopping

    model = LGBMRegressor(
        n_estimators=10_000, learning_rate=0.05, random_state=seed, n_jobs=1, verbosity=-1
    )
    stopping = early_stopping(100, verbose=False)
    return model.fit(x, y, eval_X=held_out[0], eval_y=held_out[1], callbacks=[stopping])


def catboost(x, y, held_out, seed):
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(
        iterations=10_000,
        learning_rate=0.05,
        early_stopping_rounds=100,
        cat_features=list(x.select_dtypes("category")),
        random_seed=seed,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
    return model.fit(x, y, eval_set=held_out)


def main(library: str, folder: Path) -> None:
    fit = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}[library]
    splits = json.loads((folder / "splits.json").read_text())
    table = pd.read_csv(folder / "table.csv")
    table = table.astype(dict.fromkeys(splits["categories"], "category"))
    x, y = table.iloc[:, :-1], table.iloc[:, -1]
    fit(x[:30], y[:30], (x[30:60], y[30:60]), 0)  # a trial does not time imports either
    for seed, parts in splits["rows"].items():
        train, validation, test = ((x.iloc[rows], y.iloc[rows]) for rows in parts)
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        model = fit(*train, validation, int(seed))
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        rmse = float(((model.predict(test[0]) - test[1]) ** 2).mean() ** 0.5)
        print(json.dumps({"rmse": rmse, "train_s": wall_s, "train_cpu_s": cpu_s}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

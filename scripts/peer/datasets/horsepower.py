import os
from pathlib import Path

import pandas as pd
from benchopt import BaseDataset


class Dataset(BaseDataset):
    name = "horsepower"

    def get_data(self):
        df = pd.read_parquet(Path(os.environ["PEER_TABLES"], "horsepower.parquet")).dropna()
        X = pd.get_dummies(df.drop(columns=["horsepower", "name"]), columns=["origin"])
        recipe = {"hidden": (100, 50, 20, 10), "loss": "mae", "epochs": 50, "batch": 5, "val": 0.2}
        return {
            "X": X.to_numpy(float),
            "y": df["horsepower"].to_numpy(),
            "scale": "X",
            "recipe": recipe,
        }

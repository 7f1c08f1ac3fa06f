import os
from pathlib import Path

import pandas as pd
from benchopt import BaseDataset

CATEGORIES = ["season", "yr", "mnth", "holiday", "weekday", "workingday", "weathersit"]


class Dataset(BaseDataset):
    name = "bike"

    def get_data(self):
        df = pd.read_parquet(Path(os.environ["PEER_TABLES"], "bike.parquet"))
        X = pd.get_dummies(df[CATEGORIES], columns=CATEGORIES)
        X = X.join(df[["temp", "hum", "windspeed"]])
        recipe = {"hidden": (100, 100, 100), "loss": "mse", "epochs": 50, "batch": 50, "val": 0.2}
        return {"X": X.to_numpy(float), "y": df["cnt"].to_numpy(), "scale": "y", "recipe": recipe}

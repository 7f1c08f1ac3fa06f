"""Small tables for tests of reading and preparation."""

import numpy as np
import pandas as pd

from bench.preparing.profile import profile
from bench.preparing.table import load
from bench.study.dataset import Dataset


def houses(n=60, seed=0):
    random = np.random.RandomState(seed)
    area = random.uniform(30, 2500, n).round(2)
    return pd.DataFrame(
        {
            "area": area,
            "town": random.choice(["Zürich", "Bad Ems", "Ulm, Donau"], n),
            "sold": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.randint(0, 700, n), "D"),
            "rooms": random.randint(1, 6, n),
            "price": (9 * area + random.normal(0, 3000, n)).round(2),
        }
    )


def from_frame(frame, target="price", **options):
    return load("test", Dataset(target=target, **options), frame)


def from_file(path, content=None, target="price", **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load("test", Dataset(file=str(path), target=target, **options))


def kinds(table):
    return {column.name: column.kind for column in profile(table).columns}


def values(table, name):
    return next(f.column.values for f in table.features if f.column.name == name)


def rmse_of_least_squares(split):
    x, test = (np.c_[x, np.ones(len(x))] for x in (split.x_fit, split.x_test))
    predicted = split.restore(test @ np.linalg.lstsq(x, split.y_fit, rcond=1e-10)[0])
    return np.sqrt(np.mean((predicted - split.y_test) ** 2))

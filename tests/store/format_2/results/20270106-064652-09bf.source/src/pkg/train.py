import time

import numpy as np

from pkg.helper import RIDGE, SLEEP_S


def fit(X, y, epochs=1, note=None):
    time.sleep(SLEEP_S * epochs)
    weights = np.linalg.solve(X.T @ X + RIDGE * np.eye(X.shape[1]), X.T @ y)
    return lambda X: X @ weights

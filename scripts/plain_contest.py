"""A network, LightGBM and linear regression, cross-validated and tuned in a plain script.

python plain_contest.py JOB.pickle prints the seconds after the imports, and each fold's RMSE.
"""

import json
import pickle
import sys
import time
from pathlib import Path

import keras
import lightgbm
import numpy as np
import optuna
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

job = pickle.loads(Path(sys.argv[1]).read_bytes())
X, y = job["x"], job["y"]


def network(
    rows,
    held,
    hidden=(100,) * 3,
    activation="relu",
    dropout=0.0,
    learning_rate=1e-3,
    weight_decay=0.0,
    batch_size=50,
):
    scale, mean, std = StandardScaler().fit(X[rows]).transform, y[rows].mean(), y[rows].std()
    decay, layers = keras.regularizers.L2(weight_decay / 2), [keras.Input(X.shape[1:])]
    for units in hidden:
        layers += [
            keras.layers.Dense(units, activation, kernel_regularizer=decay),
            keras.layers.Dropout(dropout),
        ]
    model = keras.Sequential([*layers, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(learning_rate), "mse")
    stop = keras.callbacks.EarlyStopping(patience=job["patience"], restore_best_weights=True)
    validation = scale(X[held]), (y[held] - mean) / std
    options = {"validation_data": validation, "callbacks": [stop], "verbose": 0}
    model.fit(scale(X[rows]), (y[rows] - mean) / std, batch_size, job["epochs"], **options)
    return lambda x: np.ravel(model(scale(x))) * std + mean


def booster(rows, held, **setting):
    model = lightgbm.LGBMRegressor(
        n_estimators=10_000, verbosity=-1, n_jobs=1, **{"learning_rate": 0.05} | setting
    )
    stop = lightgbm.early_stopping(100, verbose=False)
    return model.fit(X[rows], y[rows], eval_X=X[held], eval_y=y[held], callbacks=[stop]).predict


def rmse(predict, rows):
    return float(np.sqrt(np.mean((predict(X[rows]) - y[rows]) ** 2)))


def tuned(fit, space, rows, held):
    def suggest(trial, name, given):
        if isinstance(given, list):
            return given[trial.suggest_categorical(name, range(len(given)))]
        return (trial.suggest_int if isinstance(given["low"], int) else trial.suggest_float)(
            name, **given
        )

    def objective(trial):
        models.append(fit(rows, held, **{k: suggest(trial, k, v) for k, v in space.items()}))
        return rmse(models[-1], held)

    models = [fit(rows, held)]
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)).optimize(
        objective, job["settings"] - 1
    )
    return min(models, key=lambda model: rmse(model, held))


began, errors = time.perf_counter(), {"network": [], "lightgbm": [], "linear": []}
for rows, held, test in job["folds"]:
    for name, fit in (("network", network), ("lightgbm", booster)):
        errors[name].append(rmse(tuned(fit, job["spaces"][name], rows, held), test))
    fitted = np.concatenate([rows, held])
    errors["linear"].append(rmse(LinearRegression().fit(X[fitted], y[fitted]).predict, test))
print(json.dumps({"seconds": time.perf_counter() - began, "errors": errors}))

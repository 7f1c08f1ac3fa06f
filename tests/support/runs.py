"""Seeded, simulated runs: real records with made-up measurements."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from backends.models import Estimator, KerasModel, Network
from bench.core.case import Case
from bench.core.profile import ColumnProfile, Histogram, Profile, Target
from bench.core.records import FORMAT, Checked, Header, Machine, Predictions, Versions
from bench.core.trial import Trial
from bench.store import writer
from bench.store.run import StoredRun, read_run

BASELINES = {
    "linear": Estimator(code="sklearn.linear_model.LinearRegression"),
    "mean": Estimator(code="sklearn.dummy.DummyRegressor"),
}


def machine(name="box"):
    return Machine(name=name, cpu="Test CPU", cores=2, system="Linux")


def case(backend="torch", model="net", dataset="bike", *, batch_size=50, epochs=10, **fields):
    """A network's case, or a baseline's when the model is "linear" or "mean"."""
    if model in BASELINES:
        fields = {"definition": BASELINES[model], "loop": "stock", **fields}
    else:
        network = Network(hidden=(100, 100, 100), batch_size=batch_size, epochs=epochs)
        fields = {"definition": network, "loop": "tuned", **fields}
    checksum = f"sum-{dataset}-{fields.get('rows')}".replace("/", "-")
    fields = {"device": "cpu", "threads": 1, "checksum": checksum, **fields}
    return Case(dataset=dataset, model=model, backend=backend, **fields)


def profile(dataset, checksum, **fields):
    histogram = Histogram(edges=(0, 500, 1000, 1500, 2000), counts=(100, 300, 231, 100))
    target = Target(
        name="y", mean=1000, std=200, quantiles=(0, 600, 1000, 1400, 2000), histogram=histogram
    )
    columns = (
        ColumnProfile(name="x", kind="number", missing=0, features=35, treatment="standardised"),
    )
    fields = {"target": target, "columns": columns, "n_rows": 731, "n_dropped": 0, **fields}
    return Profile(dataset=dataset, checksum=checksum, n_features=35, **fields)


def simulate(
    entries, *, seeds=5, noise=0.01, rng=0, version="1.0", caveat="", warnings=(), **header
):
    """A run of `entries`: pairs of a case and the fields of its trials.

    The fields are a dict, or a function from the seed to a dict or to None for a missing trial.
    `train_s`, `rmse` and `mae` get relative `noise`; each seed also moves all errors alike, as a
    split does. Further keywords replace fields of the header.
    """
    random = np.random.default_rng(rng)
    seeds = tuple(range(seeds) if isinstance(seeds, int) else seeds)
    fields = {
        "format": FORMAT,
        "id": f"run-{rng}",
        "created": "2026-01-01T00:00:00+00:00",
        "product": "0.1.0",
        "command": "python -m bench run",
        "study": {},
        "machine": machine(),
    }
    head = Header(seeds=seeds, cases=tuple(c for c, _ in entries), **{**fields, **header})
    profiles, versions, trials, predictions = {}, {}, [], {}
    for index, (item, given) in enumerate(entries):
        profiles[item.checksum] = profile(
            item.dataset, item.checksum, caveat=caveat, warnings=warnings
        )
        for seed in seeds:
            if (values := given(seed) if callable(given) else given) is None:
                continue
            values = {"case": index, "seed": seed, "machine": head.machine.name, **values}
            trial = _trial(item, values, noise, random, first=seed == seeds[0])
            trials.append(trial)
            versions[item.backend, item.device, trial.machine] = Versions(
                backend=item.backend,
                device=item.device,
                machine=machine(trial.machine),
                version=version,
                packages={"python": "3.11.7", "numpy": "2.0.0"},
            )
            if trial.status == "ok" and index not in predictions:
                true = random.normal(1000, 200, trial.n_test)
                guess = true + random.normal(0, trial.metrics["rmse"], trial.n_test)
                predictions[index] = Predictions(
                    case=index, seed=seed, true=(*true.tolist(),), predicted=(*guess.tolist(),)
                )
    records = (*profiles.values(), *versions.values(), *trials, *predictions.values())
    return StoredRun(Path(f"{head.id}.jsonl"), head, records)


def _trial(item, values, noise, random, first):
    if values.get("status", "ok") != "ok":
        return Trial(**values)

    def jitter(value):
        return float(value * np.exp(random.normal(0, noise)))

    split = float(np.exp(np.random.default_rng(values["seed"]).normal(0, 5 * noise)))
    rmse = values.pop("rmse", 200.0 if item.model == "mean" else 100.0)
    mae = jitter(values.pop("mae", 0.8 * rmse)) * split
    train_s = jitter(values.pop("train_s", 1.0))
    epochs = range(item.epochs or 0)
    measured = {
        "status": "ok",
        "n_train": 467 if item.epochs else 584,
        "n_validation": 117 if item.epochs else 0,
        "n_test": 147,
        "n_features": 35,
        "setup_s": 0.5 if first else None,
        "train_s": train_s,
        "train_cpu_s": train_s,
        "epochs_trained": item.epochs,
        "rows_trained": 467 * item.epochs if item.epochs else 584,
        "parameters": item.definition.parameters(35) if item.definition.takes_weights else None,
        "predict_s": 1e-3,
        "predict_latency_s": 1e-4,
        "peak_rss_mb": 300.0,
        "rmse": jitter(rmse) * split,
        "mae": mae,
        "r2": 1 - (rmse / 200) ** 2,
        "epoch_s": tuple(train_s / len(epochs) for _ in epochs),
        "losses": tuple(jitter(1 / (e + 1)) for e in epochs),
        "validation_losses": tuple(jitter(0.2 + 1 / (e + 1)) for e in epochs),
    }
    fields = measured | values
    metrics = {
        name: fields.pop(name) for name in list(fields) if name not in Trial.__struct_fields__
    }
    return Trial(**fields, metrics={k: v for k, v in metrics.items() if v is not None})


def default_run(**options):
    """The shape of the default study: 3 datasets, 2 networks in 3 backends, 2 baselines."""
    entries = []
    for dataset in ("bike", "spend", "horsepower"):
        for model, rmse in (("relu-100x3", 115.0), ("tanh-dropout", 100.0)):
            for backend, train_s in (("keras", 0.25), ("torch", 0.4), ("mxnet", 0.3)):
                entries.append((case(backend, model, dataset), {"train_s": train_s, "rmse": rmse}))
        entries += [(case("sklearn", model, dataset), {"train_s": 1e-3}) for model in BASELINES]
    return simulate(entries, **options)


def gpu_run(**options):
    """One network in each loop, on a CPU and on a GPU that is three times as fast."""
    return simulate(
        [
            (case(backend, loop=loop, device=device), {"train_s": slowness * seconds * share})
            for backend, slowness in (("torch", 1.0), ("keras", 1.4))
            for loop, seconds in (("stock", 12.0), ("tuned", 3.0), ("compiled", 1.5))
            for device, share in (("cpu", 1), ("cuda:0", 1 / 3))
        ],
        **options,
    )


def with_header(run, **fields):
    return replace(run, header=msgspec.structs.replace(run.header, **fields))


def store(run, results):
    """Write a run into a results folder, and read it back."""
    return read_run(writer.write(run, results))


def own_run(ways, *, checks=(), others=(), **options):
    """A user's network. `ways` maps a backend and loop to its set-up, next set-up and training,
    and then any further figures. Each loop agrees with stock, unless `checks` says otherwise."""
    network, entries, records = KerasModel(code="nets/mine.py:build", epochs=10), [], []
    for index, ((backend, loop), (first, later, train_s, *more)) in enumerate(ways.items()):
        figures = {"setup_s": first, "next_setup_s": later, "train_s": train_s}
        entries.append(
            (case(backend, "build", loop=loop, definition=network), figures | dict(*more))
        )
        if loop != "stock" and (result := dict(checks).get((backend, loop), "agrees")):
            records.append(Checked(case=index, result=result, reason="it stays random"))
    run = simulate([*entries, *others], study={"models": {"build": {}}}, **options)
    return replace(run, records=(*run.records, *records))

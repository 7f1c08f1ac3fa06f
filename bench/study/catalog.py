"""The datasets and models that a study's names stand for."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from backends.models import Model
from bench.core.errors import BenchError, suggest
from bench.core.shipped import DATASETS
from bench.core.tree import Tree
from bench.study.dataset import Dataset
from bench.study.devices import wants_gpu
from bench.study.parse import read_study
from bench.study.study import Study

DEFAULT_DATASETS = ("bike", "spend", "horsepower")
DEFAULT_GPU_DATASETS = (*DEFAULT_DATASETS, "diamonds")
SIMPLE_MODELS = ("linear", "mean")
DEFAULT_MODELS = ("own", "tanh-dropout", *SIMPLE_MODELS)


@cache
def built_in() -> Study:
    """The shipped datasets and models, as a study that defines them."""
    studies = map(read_study, sorted(DATASETS.glob("*.toml")))
    return Study(
        datasets={name: dataset for study in studies for name, dataset in study.datasets.items()},
        models=read_study(Path(__file__).with_name("models.toml")).models,
    )


def find_dataset(study: Study, name: str) -> Dataset:
    """`NAME:ROWS` sets the number of rows."""
    known = built_in().datasets | study.datasets
    if name in known:
        return known[name]
    stem, colon, rows = name.rpartition(":")
    if not colon or stem not in known:
        hint = f"For a file, use --data {name}." if Path(name).is_file() else None
        raise BenchError(f'Unknown dataset "{name}". {hint or suggest(stem or name, known)}')
    try:
        return replace(known[stem], rows=int(rows))
    except ValueError:
        raise BenchError(f'"{name}" needs a number of rows, as in {stem}:10000.') from None


def datasets_of(study: Study) -> dict[str, Dataset]:
    """Those named, else those that the study defines, else the default ones."""
    defaults = DEFAULT_GPU_DATASETS if wants_gpu(study.run.device) else DEFAULT_DATASETS
    return {n: find_dataset(study, n) for n in study.run.dataset or study.datasets or defaults}


def found_in(tree: Tree, dataset: Dataset) -> Dataset:
    """With the files of that version of the project."""
    file, test_file = (name and str(tree.find(name)) for name in (dataset.file, dataset.test_file))
    return replace(dataset, file=file, test_file=test_file)


def models_of(study: Study, dataset: Dataset) -> dict[str, Model]:
    """Those named, else the study's own with the usual baselines, else the default ones."""
    known = built_in().models | study.models
    names = study.run.model or ((*study.models, *SIMPLE_MODELS) if study.models else None)
    chosen = {}
    for name in names or DEFAULT_MODELS:
        for one in {"own": [dataset.own.model], "all": list(known)}.get(name, [name]):
            if one not in known:
                raise BenchError(f'Unknown model "{one}". {suggest(one, [*known, "own", "all"])}')
            chosen[one] = known[one]
    return chosen

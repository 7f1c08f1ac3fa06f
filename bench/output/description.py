"""What `describe` has to say."""

import msgspec

from bench.core.profile import Profile
from bench.output.document import Document, Section
from bench.output.numbers import figure
from bench.preparing.table import Table

_BARS = " ▁▂▃▄▅▆▇█"


def description(table: Table, profile: Profile) -> Document:
    sizes = table.sizes
    data = {
        **msgspec.structs.asdict(profile),
        "n_train": sizes.train,
        "n_validation": sizes.validation,
        "n_test": sizes.test,
    }
    for plotted in ("correlations", "pairs", "periods"):
        del data[plotted]
    sections = (_overview(table, profile), _target(table, profile), _columns(profile))
    return Document(sections=sections, data=msgspec.to_builtins(data), records="columns")


def _overview(table: Table, profile: Profile) -> Section:
    dataset, sizes = table.dataset, table.sizes
    if len(table.origins) > 1:
        test = "from the test file"
    elif dataset.split == "time" and table.time:
        test = f'the latest by "{table.time.name}"'
    else:
        test = "drawn by each seed" if dataset.split_seed is None else "the same for every seed"
    together = f'Rows with one "{table.group.name}"' if table.group else "Copies of a row"
    dropped = f", and {profile.n_dropped:,} more without a target" if profile.n_dropped else ""
    notes = (
        dataset.description and f"{dataset.description}.",
        table.reading and f"Read as {table.reading}.",
        f"{profile.n_rows:,} rows{dropped}. Inputs: {profile.n_features:,}. "
        f"Checksum: {profile.checksum}.",
        f"Split: {sizes.train:,} training, {sizes.validation:,} validation and {sizes.test:,} "
        f"test rows, {test}.",
        "" if table.holdout.groups is None else f"{together} stay on one side.",
        profile.caveat,
        profile.credit and f"Source: {profile.credit}.",
    )
    return Section(title=profile.dataset, notes=tuple(filter(None, notes)))


def _target(table: Table, profile: Profile) -> Section:
    target = profile.target
    headers = ("mean", "std", "min", "25%", "median", "75%", "max")
    cells = tuple(map(figure, (target.mean, target.std, *target.quantiles)))
    most = max(target.histogram.counts)
    bars = "".join(_BARS[-(-8 * count // most)] for count in target.histogram.counts)
    log = table.dataset.log_target
    return Section(
        title=f"Target: {target.name}" + ("" if log is None else f", trained as log({log:g} + y)"),
        headers=headers,
        rows=(cells,),
        numeric=frozenset(headers),
        notes=(f"{cells[2]} {bars} {cells[-1]}",),
    )


def _columns(profile: Profile) -> Section:
    return Section(
        title="Columns",
        headers=("column", "kind", "missing", "inputs", "treatment"),
        rows=tuple(
            (c.name, c.kind, f"{c.missing:,}", f"{c.features:,}", c.treatment)
            for c in profile.columns
        ),
        numeric=frozenset({"missing", "inputs"}),
    )

"""The comparison that `run` and `show` print."""

from collections.abc import Sequence

from bench.analysis import numbers
from bench.analysis.summary import grouped, summarise
from bench.output.document import Document, Section
from bench.store.run import Run


def comparison(run: Run, *, extra: Sequence[str] = ()) -> Document:
    rows = summarise(run)
    sections = tuple(
        Section(
            title=dataset,
            headers=("model", "backend", "loop", "device", "status", "RMSE", "MAE", "training"),
            rows=tuple(
                (
                    *(r.model, r.backend, r.loop, r.device, r.status),
                    numbers.with_spread(r.rmse, r.rmse_sd),
                    numbers.with_spread(r.mae, r.mae_sd),
                    numbers.duration(r.train_s),
                )
                for r in group
            ),
            numeric=frozenset({"RMSE", "MAE", "training"}),
            notes=tuple(r.reason for r in group if r.reason),
        )
        for dataset, group in grouped(rows, lambda row: row.dataset).items()
    )
    return Document(sections=sections, data={"run": run.header.id, "rows": rows})

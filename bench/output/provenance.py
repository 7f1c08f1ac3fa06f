"""Where, when and on what a run was made, as a chapter of its page."""

from bench.output.document import Section
from bench.output.page import Chapter, Panel
from bench.output.reproduction import reproduction
from bench.store.run import StoredRun


def provenance(run: StoredRun) -> Chapter:
    header = run.header
    facts = {
        "run": header.id,
        "name": header.name,
        "started": header.created,
        "tabular-bench": header.product,
        "git commit": header.commit,
        "seeds": ", ".join(map(str, header.seeds)),
        "trials side by side": str(header.jobs),
    }
    machines = dict.fromkeys([header.machine, *(versions.machine for versions in run.versions)])
    environments = (
        (v.backend, v.device, v.version, ", ".join(" ".join(p) for p in v.packages.items()))
        for v in run.versions
    )
    tables = (
        Section(title="Run", rows=tuple((k, value) for k, value in facts.items() if value)),
        Section(
            title="Machines",
            headers=("name", "CPU", "cores", "GPU", "system"),
            rows=tuple((m.name, m.cpu, str(m.cores), m.gpu or "none", m.system) for m in machines),
        ),
        Section(
            title="Versions",
            headers=("backend", "device", "version", "environment"),
            rows=tuple(dict.fromkeys(environments)),
        ),
        Section(
            title="Data",
            headers=("dataset", "rows drawn", "checksum"),
            rows=tuple(
                {
                    (c.dataset, f"{c.rows:,}" if c.rows else "all", c.checksum): 0
                    for c in header.cases
                }
            ),
        ),
    )
    return Chapter(
        title="Provenance",
        panels=(reproduction(header), Panel(tables=tables)),
    )

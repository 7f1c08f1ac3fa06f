"""What an HTML page holds, and the part of it that describes data."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.core.labels import counted
from bench.core.profile import Profile
from bench.output import numbers
from bench.output.document import Section
from bench.output.figures import data
from bench.output.figures.canvas import Figure, Looks


@dataclass(frozen=True, kw_only=True)
class Panel:
    """Shown in the order of its fields."""

    heading: str = ""
    intro: str = ""
    code: str = ""
    notes: tuple[str, ...] = ()
    tables: tuple[Section, ...] = ()
    findings: tuple[tuple[str, str], ...] = ()  # a subject, and what is said of it
    figures: tuple[Figure, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Chapter:
    title: str
    intro: str = ""
    panels: tuple[Panel, ...]


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    subtitle: str
    alerts: tuple[str, ...] = ()  # what voids the headlines
    headlines: dict[str, tuple[str, ...]] = field(default_factory=dict)  # answers, by question
    terms: tuple[tuple[str, str], ...] = ()  # a word that the headlines use, and its meaning
    overview: tuple[Panel, ...] = ()  # side by side, below the headlines
    chapters: tuple[Chapter, ...]
    looks: Looks

    @property
    def figures(self) -> list[Figure]:
        panels = [*self.overview, *(panel for c in self.chapters for panel in c.panels)]
        return list({(f.title, f.caption): f for b in panels for f in b.figures}.values())


def data_panels(profile: Profile) -> Iterator[Panel]:
    target = profile.target
    low, _, median, _, high = map(numbers.figure, target.quantiles)
    dropped = f", after dropping {n:,} with no usable target" if (n := profile.n_dropped) else ""
    gaps = sum(column.missing for column in profile.columns)
    yield Panel(
        heading="The data",
        intro=f"{counted(profile.n_rows, 'row')}{dropped}. Beside the target, "
        f"{counted(len(profile.columns), 'column')} and {counted(profile.n_features, 'feature')}, "
        "with "
        f"{counted(gaps, 'missing value') if gaps else 'no missing values'}. The target runs "
        f"from {low} to {high}, with mean {numbers.figure(target.mean)}, median {median} and "
        f"standard deviation {numbers.figure(target.std)}.",
        notes=tuple(text for text in profile.warnings if text not in profile.leaks),
        figures=tuple(data.figures(profile)),
    )
    table = Section(
        title=counted(len(profile.columns), "column"),
        headers=("column", "kind", "missing", "features", "treatment"),
        rows=tuple(
            (c.name, c.kind, f"{c.missing:,}", f"{c.features:,}", c.treatment)
            for c in profile.columns
        ),
        numeric=frozenset({"missing", "features"}),
        values=tuple((None, None, c.missing, c.features, None) for c in profile.columns),
        notes=(f"Source: {profile.credit}",) if profile.credit else (),
    )
    yield Panel(tables=(table,))

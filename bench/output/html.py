"""A page as one HTML file that needs nothing else, and its figures as files of their own."""

import base64
import re
from collections import Counter
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bench.core.labels import counted
from bench.core.profile import Profile
from bench.output.doubts import data_doubts
from bench.output.figures.canvas import Figure
from bench.output.files import save
from bench.output.layout import layout
from bench.output.page import Chapter, Page, data_panels
from bench.output.text import printable


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _embedded(figure: Figure) -> Markup:
    # As an image, an SVG can run no script and cannot clash with the ids of the next one.
    return Markup("data:image/svg+xml;base64,") + base64.b64encode(figure.image("svg")).decode()


def write_page(page: Page, path: Path) -> None:
    templates = Environment(
        loader=PackageLoader("bench.output"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(page=page, embedded=_embedded, layout=layout)
    save(path, html.encode(), ".html")


def write_figures(page: Page, folder: Path, format: str) -> None:
    """Each under a name made from its title."""
    seen: Counter[str] = Counter()
    for figure in page.figures:
        name = re.sub(r"\W+", "-", figure.title.lower().replace("'", "")).strip("-")[-60:]
        seen[name] += 1
        number = f".{seen[name]}" if seen[name] > 1 else ""
        save(folder / f"{name}{number}.{format}", figure.image(format), f".{format}")


def write_profile(profile: Profile, path: Path) -> None:
    page = Page(
        title=f"Dataset: {profile.dataset}",
        subtitle=f"{counted(profile.n_rows, 'row')} · checksum {profile.checksum}",
        alerts=tuple(data_doubts([profile])),
        chapters=(Chapter(title="", panels=tuple(data_panels(profile))),),
        looks={},
    )
    write_page(page, path)

"""Writing a run's report, and reading its figures."""

import base64
import re
from xml.etree import ElementTree

from matplotlib.figure import Figure as Sheet
from support.runs import store

from bench.cli.main import main
from bench.output.report import report


def write(run, folder, *arguments):
    stored = store(run, folder / "results")
    page = folder / "report.html"
    assert main(["report", str(stored.path), "--output", str(page), *arguments]) == 0
    return page


def words(svg):
    return [e.text.strip() for e in ElementTree.fromstring(svg).findall(".//{*}text")]


def plotted(html):
    """The words in each of a page's figures, by title."""
    figures = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]*)"', html)
    return {title: words(base64.b64decode(data)) for data, title in figures}


def figure(run, title, others=()):
    """The report's first figure whose title ends so. No other is drawn."""
    return next(f for f in report(run, others).figures if f.title.endswith(title))


def drawn(figure):
    axes = Sheet().add_subplot()
    figure.draw(axes)
    return axes

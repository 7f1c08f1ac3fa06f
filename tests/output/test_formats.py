import csv
import io
import json
import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from bench.core.errors import BenchError
from bench.output.document import Document, Section
from bench.output.formats import FORMATS, render

NAMES = ["<script>", "=1+1", "a|b", "$x_1$", "[red]", "[a](b)", "*a*", "_a_", "`a`", "&lt;", "a\\"]
NAMES += ["- a", "1. a", "# a", "007", "1e3"]


def document(name):
    section = Section(title=name, headers=(name, "n"), rows=((name, "1"),), notes=(name,))
    return Document(sections=(section,), data={"rows": [{"name": name, "n": -1.5}]})


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_the_terminal_and_in_markdown(name):
    assert render(document(name), "table").count(name) == 4
    html = MarkdownIt("commonmark").enable("table").render(render(document(name), "markdown"))
    cells = re.findall(r"<(?:h3|th|td|li)\b[^>]*>([^<]*)</", html)
    assert [unescape(cell) for cell in cells] == [name, name, "n", name, "1", name]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_csv_disarms_formulas_and_leaves_numbers_alone(name):
    (record,) = csv.DictReader(io.StringIO(render(document(name), "csv")))
    assert record == {"name": f"'{name}", "n": "-1.5"}


def test_latex_escapes_its_special_characters():
    text = render(document(r"[red]$x_1$ & \input{a} 5% a|b"), "latex")
    assert text.count(r"{[}red{]}\$x\_1\$ \& \textbackslash{}input\{a\} 5\% a\textbar{}b") == 4


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_gets_through(format):
    text = render(document("a\x1b[2J\x9b\r\t\x07\u202eb\nc"), format)
    assert text.replace("\n", "").isprintable()
    assert "b\nc" not in text


def test_json_keeps_names_exactly_and_has_no_nan():
    data = {"name": "=é\x1b", "ratio": float("nan")}
    assert json.loads(render(Document(sections=(), data=data), "json")) == {**data, "ratio": None}


cells = st.text("ab 漢-.", max_size=70)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(cells, cells, st.booleans()), min_size=1, max_size=12), cells)
def test_any_table_fits_100_columns_and_loses_no_column(columns, note):
    headers = tuple(f"Q{chr(65 + i)} {header}" for i, (header, _, _) in enumerate(columns))
    section = Section(
        title=note * 3,
        headers=headers,
        rows=(tuple(cell for _, cell, _ in columns),),
        numeric=frozenset(h for h, column in zip(headers, columns, strict=True) if column[2]),
        notes=(note * 3,),
    )
    text = render(Document(sections=(section,), data={}), "table")
    assert max(map(cell_len, text.splitlines())) <= 100
    assert all(header[:2] in text for header in headers)


def test_an_unknown_format_names_the_nearest():
    with pytest.raises(BenchError, match='Did you mean "markdown"'):
        render(document("a"), "markdwon")

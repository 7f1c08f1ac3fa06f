import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from support.browser import DESKTOP, PHONE, chromium, printed, visit
from support.pages import figure, write
from support.runs import case, gpu_run, own_run, profile, simulate

from bench.core.profile import FLATTERS, Period
from bench.output.document import Section
from bench.output.figures import data
from bench.output.html import write_page
from bench.output.page import Chapter, Page, Panel

pytestmark = pytest.mark.slow

LEAK = f'"tax" gives the target "y" away, {FLATTERS} Unless that is meant, pass --drop "tax".'
BATCHES = (16, 200, 512, 1000, 1024, 16384)


@pytest.fixture(scope="module")
def browser():
    if not (driver := chromium()):
        pytest.skip("needs chromium and chromedriver")
    with driver:
        yield driver


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A default run's shape, on data that leaks."""
    times = {"keras": (0.107, 3.62), "torch": (1.175, 0.504), "jax": (0.166, 1.12)}
    entries = [
        (case(backend, "tanh-dropout"), {"train_s": tuned, "stock_train_s": stock, "rmse": 1046.0})
        for backend, (tuned, stock) in times.items()
    ]
    entries += [
        (case("mxnet", "tanh-dropout"), {"status": "failed", "reason": "<img src=x>"}),
        (case("sklearn", "mean"), {"train_s": 0.001}),
    ]
    return write(simulate(entries, warnings=(LEAK,)), tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def gpu_page(tmp_path_factory):
    return write(gpu_run(noise=0), tmp_path_factory.mktemp("gpu"))


def sweep():
    return simulate([(case(batch_size=size), {"train_s": 100 / size}) for size in BATCHES])


def column(table, header):
    at = [th.text for th in table.find_elements("css selector", "th")].index(header) + 1
    return [cell.text for cell in table.find_elements("css selector", f"td:nth-child({at})")]


def sort_by(table, header):
    table.find_element("xpath", f".//th[not(@class='key')]/span[.='{header}']").click()


def test_the_page_loads_offline_with_every_figure_and_no_error(browser, page):
    browser.get_log("performance")
    visit(browser, page, PHONE)
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = {r["request"]["url"] for r in requests if r["documentURL"] == page.as_uri()}
    assert {url for url in urls if not url.startswith("data:")} == {page.as_uri()}
    assert browser.get_log("browser") == []
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) == 7 and all(widths)
    assert browser.execute_script("return document.documentElement.scrollWidth") == PHONE[0]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_first_screen_has_the_leak_the_answers_and_what_the_loops_mean(browser, page, size):
    visit(browser, page, size)
    parts = browser.find_elements("css selector", ".alert, .headlines div, .terms div")
    assert max(part.rect["y"] + part.rect["height"] for part in parts) <= size[1]
    said = "\n".join(part.text for part in parts)
    assert said.startswith(f"Warning: bike: {LEAK}") and said.count("?") >= 2
    assert "model.fit" in said and "estimated" in said and "tuned loop the same training" in said
    assert "compiled" not in said


def test_a_column_sorts_by_value_with_failed_cases_last(browser, page):
    visit(browser, page)
    table = browser.find_element("css selector", "table")
    for order in ("sklearn keras jax torch mxnet", "torch jax keras sklearn mxnet"):
        sort_by(table, "training")
        assert column(table, "backend") == order.split()


def test_numbers_with_commas_sort_as_numbers(browser, tmp_path):
    visit(browser, write(sweep(), tmp_path))
    table = browser.find_element("css selector", "table")
    sort_by(table, "batch")
    assert column(table, "batch") == [f"{size:,}" for size in BATCHES]
    layers = browser.find_element("xpath", "//table[.//th[.='parameters']]")
    layers.find_element("xpath", ".//span[.='parameters']").send_keys("\n")
    assert column(layers, "parameters") == ["101", "3,600", "10,100", "10,100"]


# Scrolls every table in small steps, as a finger does, and notes what can be read at each.
SCROLL = """
const done = arguments[0], partly = new Set(), unread = new Set(), adrift = new Set();
const scrollers = [...document.querySelectorAll(".scroll")];
const shown = (scroller, cells) => [...scroller.querySelectorAll(cells)].filter(c => c.offsetWidth);
for (const scroller of scrollers) {
  scroller.style.scrollSnapType = "none";
  for (const cell of shown(scroller, "td:not(.key)")) unread.add(cell);
}
(async () => {
  const end = Math.max(...scrollers.map(s => s.scrollWidth - s.clientWidth));
  for (let x = 0; x < end + 11; x += 11) {
    for (const scroller of scrollers) scroller.scrollLeft = x;
    await new Promise(requestAnimationFrame);
    for (const scroller of scrollers) {
      const room = scroller.getBoundingClientRect();
      const key = shown(scroller, "td.key")[0]?.getBoundingClientRect();
      if (key && Math.abs(key.left - room.left) > 1) adrift.add(x);
      for (const cell of shown(scroller, "td:not(.key)")) {
        if (getComputedStyle(cell).color === "rgba(0, 0, 0, 0)") continue;
        const range = new Range();
        range.selectNodeContents(cell);
        const text = range.getBoundingClientRect(), left = key ? key.right : room.left;
        if (text.left >= left && text.right <= room.right) unread.delete(cell);
        else if (text.right > left && text.left < room.right) partly.add(cell);
      }
    }
  }
  done([...[partly, unread].map(cells => [...cells].map(c => c.textContent)), [...adrift]]);
})();
"""


def test_on_a_phone_a_number_is_whole_or_unreadable_wherever_a_table_is_scrolled(browser, page):
    visit(browser, page, PHONE)
    partly_shown, never_shown, key_adrift = browser.execute_async_script(SCROLL)
    assert (partly_shown, never_shown, key_adrift) == ([], [], [])


def test_on_a_phone_a_table_names_its_rows_and_says_that_it_scrolls(browser, gpu_page):
    visit(browser, gpu_page, PHONE)
    table = browser.find_element("css selector", ".table")
    key = table.find_element("css selector", "td.key")
    assert key.text.split() == ["net", "torch", "compiled", "cpu"]
    assert key.rect["width"] < PHONE[0] / 2
    assert table.find_element("css selector", ".hint").text == "scroll for more columns →"
    table.find_element("xpath", ".//th[@class='key']//span[@role and .='backend']").click()
    assert "keras" in table.find_element("css selector", "td.key").text


def test_on_a_phone_without_javascript_a_row_has_its_name_and_its_wait(browser, tmp_path):
    ways = {("keras", "stock"): (1, 1, 3), ("keras-torch", "tuned"): (2, 1, 1)}
    page = write(own_run(ways, noise=0), tmp_path)
    page.write_text(re.sub(r"(?s)<script>.*</script>", "", page.read_text()))
    visit(browser, page, PHONE)
    key, wait = browser.find_elements("css selector", "tbody tr:first-child :is(.key, .number)")[:2]
    assert (key.text.split(), wait.text) == (["build", "keras-torch", "tuned"], "3.00 s")
    assert key.value_of_css_property("position") == "sticky"
    assert wait.rect["x"] + wait.rect["width"] <= PHONE[0]


def test_the_gpu_is_set_beside_the_cpu_and_compiled_is_explained(browser, gpu_page):
    visit(browser, gpu_page)
    table = browser.find_element("xpath", "//h3[.='Is the GPU worth it?']/following::table")
    assert column(table, "loop")[:3] == ["stock", "tuned", "compiled"]
    assert column(table, "CPU")[:3] == ["12.0 s", "3.00 s", "1.50 s"]
    assert column(table, "GPU")[:3] == ["4.00 s", "1.00 s", "500 ms"]
    assert set(column(table, "faster")) == {"cuda:0"}
    assert "compiler" in browser.find_element("css selector", ".terms").text
    assert not any(h.is_displayed() for h in browser.find_elements("css selector", ".hint"))


def test_dark_mode_darkens_the_page_and_its_figures_but_not_the_print(browser, page):
    def shades(selector):
        shot = browser.find_element("css selector", selector).screenshot_as_png
        grey = np.array(Image.open(io.BytesIO(shot)).convert("L"))
        return np.median(grey), np.ptp(grey)

    for scheme, media, dark in (
        ("light", "screen", False),
        ("dark", "screen", True),
        ("dark", "print", False),
    ):
        visit(browser, page, scheme=scheme, media=media)
        (paper, ink), (figure_paper, figure_ink) = shades("h1"), shades("img")
        assert (paper < 64) == dark and abs(figure_paper - paper) <= 2
        assert min(ink, figure_ink) > 128


def test_a_printed_table_has_its_headers_and_last_column_on_every_sheet(browser, tmp_path):
    headers = ("model", *(f"time{n}" for n in range(19)), "lastheader")
    rows = tuple((f"row{n}", *["1,046 ± 318"] * 19, f"end{n};") for n in range(160))
    panel = Panel(tables=(Section(headers=headers, rows=rows, numeric=frozenset(headers[1:])),))
    chapters = (Chapter(title="", panels=(panel,)),)
    write_page(Page(title="", subtitle="", chapters=chapters, looks={}), tmp_path / "wide.html")
    visit(browser, tmp_path / "wide.html", PHONE)
    sheets = printed(browser)
    assert len(sheets) > 1 and all("".join(headers) in sheet for sheet in sheets)
    assert all(f"end{n};" in "".join(sheets) for n in range(160))
    visit(browser, tmp_path / "wide.html", (718, 1000), media="print")  # A4 less its margins
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 718


def crowded_figures():
    yield figure(sweep(), "throughput by batch size")
    weeks = ("2021-01-04", "2021-01-11", "2021-01-18", "2024-09-30", "2024-10-07")
    period = Period(unit="week", column="sold", starts=weeks, means=(1, 2, 3, 2, 1))
    yield [*data.figures(profile("houses", "sum", periods=(period,)))][-1]
    runs = [
        simulate([(case(), {})], rng=n, created=f"2026-01-{n:02}T00:00:00") for n in range(1, 9)
    ]
    yield figure(runs[-1], "history", runs)


def test_ticks_do_not_overprint(browser, tmp_path):
    for crowded in crowded_figures():
        (tmp_path / "figure.svg").write_bytes(crowded.image("svg"))
        visit(browser, tmp_path / "figure.svg")
        boxes = browser.execute_script(
            "return [...document.querySelectorAll('[id^=xtick] text')]"
            ".map(text => text.getBoundingClientRect()).map(box => [box.left, box.right])"
        )
        edges = [edge for box in boxes for edge in box]
        assert len(boxes) > 1 and edges == sorted(edges), crowded.title

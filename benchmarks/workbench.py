"""From a gesture in Chromium to the redrawn page."""

import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np
from books import bureau_book, dense_book
from common import generated_book, run, show
from playwright.sync_api import sync_playwright

import lpscore as lp
from lpscore import rules
from lpscore.workbench.server import Server

# It does something, and gives the seconds until the chart, and then the card, has been painted.
TIMED = """async ([label, key]) => {
    const start = performance.now();
    const root = document.querySelector(".lpw");
    const when = (element, watched, test) => new Promise((resolve) => {
        const painted = () => setTimeout(() => resolve((performance.now() - start) / 1000));
        const observer = new MutationObserver(() => {
            if (!test()) return;
            observer.disconnect();
            requestAnimationFrame(painted);
        });
        observer.observe(element, watched);
        setTimeout(() => resolve(Infinity), 20_000);
    });
    // The tab is also redrawn before Python has answered, so look for the answer in it.
    const tab = root.querySelector(".tab");
    const edges = () => tab.querySelectorAll(".handle").length;
    const before = edges();
    const isShown = () => `Show ${tab.querySelector("h2").firstChild.data}` === label;
    const chart = when(tab, { childList: true }, key ? () => edges() > before : isShown);
    const card = key && when(root, { attributes: true }, () => !root.matches(".working"));
    const control = document.querySelector(`[aria-label="${label}"]`);
    if (!key) control.click();
    else {
        control.value = key;
        control.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }
    return [await chart, await card];
}"""


def timings(page, bench):
    """Each edit splits a bin of another column. The review of the last card may still run."""
    times = []
    for own in [c for c in bench.card.characteristics if getattr(c.bins, "edges", None)][:6]:
        is_shown = page.locator("h2").inner_text().startswith(own.name) and not times
        shown = 0 if is_shown else page.evaluate(TIMED, [f"Show {own.name}", None])[0]
        chart = bench._session.view["chart"]
        # A stop at a cell's start, with rows on both sides of it.
        cells = zip(chart["stops"], chart["cells"], chart["cells"][1:], strict=False)
        free = [at for at, *sides in cells if all(own["rows"][0] for own in sides)]
        if not (free := [at for at in free if at not in chart["edges"]]):
            continue
        edge = str(free[len(free) // 2])
        times.append([shown, *page.evaluate(TIMED, ["Split at", edge])])
        page.wait_for_timeout(1000)
    return np.array(times[1:])


def loans(seed, rows, columns):
    book = generated_book(rows, columns, seed)
    return book.X, book.y


def gestures(arguments):
    rows = []
    for make, count, columns in (
        (loans, 100_000, 20),
        (dense_book, 100_000, 20),
        (loans, 1_000_000, 20),
        (dense_book, 1_000_000, 20),
        (bureau_book, 50_000, 500),
    ):
        X, y = make(301, count, columns)
        first, second, third = X.columns[:3]
        five = [rules.max_characteristics(10), rules.span(60), rules.require(first)]
        five += [rules.forbid(second), rules.max_attributes(6, third)]
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as tools:
            bench = lp.Workbench(X, y, lp.LPScorecard(step=5, rules=five), folder=Path(folder))
            server = Server(bench._session, 0)
            threading.Thread(target=server.run).start()
            try:
                browser = tools.chromium.launch(executable_path=shutil.which("chromium"))
                (page := browser.new_page()).goto(server.address)
                page.wait_for_selector(".chart")
                times = timings(page, bench)
            finally:
                server.stop()
        names = "another column's chart", "the chart after an edit", "the card"
        spans = (f"{np.median(own):.3f} ({own.max():.3f})" for own in times.T)
        rows.append(
            {
                "book": f"{make.__name__}, {count:,} x {columns}",
                **dict(zip(names, spans, strict=True)),
            }
        )
    show("Seconds: the median, and the longest", rows)


if __name__ == "__main__":
    run(__doc__, gestures)

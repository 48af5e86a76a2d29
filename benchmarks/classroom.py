"""Twenty tabs on one server, and a large upload: `python benchmarks/classroom.py`. Linux only."""

import statistics
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from playwright.sync_api import sync_playwright
from timing import header, row, seconds, timed

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driver import FLAGS, Tab, dashboard, find_chromium

TABS = 20


def a_class(browser, address):
    openings, tabs = zip(*(timed(lambda: Tab(browser, address)) for _ in range(TABS)))
    row(f"Opening a tab, median of {TABS}", seconds(statistics.median(openings)))
    for number, tab in enumerate(tabs):
        tab.type("Rank", 1 + number % 7)
    began = perf_counter()
    for tab in tabs:
        tab.page.get_by_role("button", name="Run", exact=True).dispatch_event("click")
    for number, tab in enumerate(tabs):
        tab.sees(f"Rank {1 + number % 7} has a fit")
    row("All press Run, until each has its own result", seconds(perf_counter() - began))
    spent = timed(lambda: (tabs[0].press("Replay"), tabs[0].sees("iteration", within="frame")))[0]
    row("A control's answer with all tabs open", seconds(spent))
    for tab in tabs:
        tab.page.close()


def an_upload(browser, address):
    tab = Tab(browser, address)
    tab.page.set_default_timeout(120_000)
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "x.npy"), np.random.default_rng(0).random((400, 400, 400)))
        tab.press("File")
        done = tab.page.get_by_text("400 × 400 × 400").wait_for
        row("Uploading and loading 512 MB", seconds(timed(lambda: (tab.upload(file), done()))[0]))


if __name__ == "__main__":
    header("Shared server", "Time")
    with sync_playwright() as playwright, dashboard("--address", "127.0.0.2") as process:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=FLAGS)
        an_upload(browser, process.address)
        a_class(browser, process.address)

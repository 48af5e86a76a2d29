"""Lessons, an upload and 20 tabs on one server: `python benchmarks/classroom.py [words]`.

Linux only. In a class the browsers have computers of their own. Here they share the server's, so
for the 20 tabs they run at the lowest priority.
"""

import statistics
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from time import perf_counter
from urllib.request import urlopen

import numpy as np
import psutil
from playwright.sync_api import sync_playwright
from timing import header, row, seconds, timed, wanted

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driver import FLAGS, Tab, dashboard, find_chromium

from tensorviz.dashboard.lessons import LESSONS

TABS = 20
DRAWN = """[...Bokeh.documents[0].all_models]
    .filter(m => m.type == 'Figure' && Bokeh.index.find_one(m)?.has_finished()).map(m => m.id)"""


@contextmanager
def answers(server, name):
    """How long the server keeps a trivial request waiting while something goes on."""
    waits, done, process = [], Event(), psutil.Process(server.pid)

    def ask():
        while not done.is_set():
            waits.append(timed(lambda: urlopen(f"{server.address}/favicon.ico").read())[0])

    (asking := Thread(target=ask)).start()
    began, used = perf_counter(), sum(process.cpu_times()[:2])
    try:
        yield
    finally:
        done.set()
        asking.join()
    load = f"server's CPU {seconds(sum(process.cpu_times()[:2]) - used)}"
    waited = f"answers in {seconds(statistics.median(waits))}, at worst {seconds(max(waits))}"
    row(name, f"{seconds(perf_counter() - began)}; {load}; {waited}")


def a_class(browser, server):
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            for thread in child.threads() if child.pid != server.pid else ():
                psutil.Process(thread.id).nice(19)
    with answers(server, f"Opening and drawing {TABS} tabs"):
        tabs = [Tab(browser, server.address) for _ in range(TABS)]
    for number, tab in enumerate(tabs):
        tab.page.set_default_timeout(120_000)
        tab.type("Rank", 1 + number % 7)
    with answers(server, "All press Run, until each has its own result"):
        for tab in tabs:
            tab.page.get_by_role("button", name="Run", exact=True).dispatch_event("click")
        for number, tab in enumerate(tabs):
            tab.sees(f"Rank {1 + number % 7} has a fit")
    spent = timed(lambda: (tabs[0].press("Replay"), tabs[0].sees("iteration", within="frame")))[0]
    row("A control's answer with all tabs open", seconds(spent))


def an_upload(browser, server):
    tab = Tab(browser, server.address)
    tab.page.set_default_timeout(120_000)
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "x.npy"), np.random.default_rng(0).random((400, 400, 400)))
        tab.press("File")
        done = tab.page.get_by_text("400 × 400 × 400").wait_for
        row("Uploading and loading 512 MB", seconds(timed(lambda: (tab.upload(file), done()))[0]))
    tab.page.close()


def lessons(browser, server):
    """From a change of the last control to the first new figure."""
    tab = Tab(browser, f"{server.address}?lesson=1")
    for number, lesson in enumerate(LESSONS, 1):
        tab.sees(lesson.title, within="lesson")
        tab.page.wait_for_function(f"{DRAWN}.length")
        tab.page.wait_for_timeout(2500)
        old, (name, span) = tab.page.evaluate(DRAWN), list(lesson.controls.items())[-1]
        if isinstance(span, list):
            tab.field(name.capitalize()).get_by_role("combobox").click()
            tab.page.wait_for_timeout(500)
            change = tab.page.locator(".MuiMenuItem-root", has_text=span[1]).first.click
        else:
            change = partial(tab.page.get_by_role("slider").last.press, "ArrowRight")
        began = perf_counter()
        change()
        tab.page.wait_for_function(f"{DRAWN}.some(id => !{old}.includes(id))", polling=30)
        row(f"Lesson {number} answers a control", seconds(perf_counter() - began))
        tab.press("Next")
    tab.page.close()


if __name__ == "__main__":
    header("Shared server", "Time")
    with sync_playwright() as playwright, dashboard("--address", "127.0.0.2") as server:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=FLAGS)
        for case in (lessons, an_upload, a_class):
            if wanted(case.__name__):
                case(browser, server)

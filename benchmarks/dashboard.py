"""How soon the dashboard opens, answers and stops: `python benchmarks/dashboard.py`."""

import statistics
import sys
from pathlib import Path
from time import perf_counter

import psutil
from playwright.sync_api import sync_playwright
from timing import header, row, seconds, timed, wanted

sys.path.append(str(Path(__file__).parents[1] / "tests" / "browser"))
from driver import FLAGS, Tab, dashboard, find_chromium

COUNT_UPDATES = """(window.updates = 0, plot.renderers.find(r => 'value' in r.data_source.data)
    .data_source.properties.data.change.connect(() => window.updates++))"""
# Timed inside the page, so that the driver's own polling does not count.
STOP = """async ([button, line]) => {
    const began = performance.now()
    button.click()
    while (!line.shadowRoot.textContent.includes('Stopped'))
        await new Promise(r => setTimeout(r, 2))
    return (performance.now() - began) / 1000
}"""


def measure(browser):
    began = perf_counter()
    with dashboard() as process:
        tab = Tab(browser, process.address, ready="canvas")
        opening = perf_counter() - began
        tab.pick("Solver", "Plain ALS")
        tab.unfold("Advanced")
        tab.type("Iteration limit", 10**6)
        tab.type("Tolerance", 0)
        tab.press("Run")
        tab.sees("leads at iteration")
        tab.figure("factor grid", COUNT_UPDATES)
        tab.page.wait_for_timeout(4000)
        rate = tab.page.evaluate("window.updates") / 4
        parts = [tab.page.get_by_role("button", name="Stop"), tab.page.locator(".status")]
        stop = tab.page.evaluate(STOP, [part.element_handle() for part in parts])
        tab.page.close()
    return opening, rate, stop


def features(browser):
    """From a click to its result on the page, on the maze or the page's own example."""
    with dashboard() as process:
        tab = Tab(browser, process.address, ready="canvas")
        tab.type("Rank", 7)
        jobs = {
            "Run, rank 7": lambda: (tab.press("Run"), tab.sees("Rank 7 has")),
            "Open Diagnostics": lambda: (tab.go("Diagnostics"), tab.sees("Core consistency")),
            "Open Compare": lambda: (tab.go("Compare"), tab.sees("Similarity")),
            "Open Compress": lambda: (tab.go("Compress"), tab.sees("compress the data")),
            "Open Mixtures": lambda: (tab.go("Mixtures"), tab.sees("Found")),
            "Open Rank": lambda: tab.go("Rank"),
            "Sweep ranks 1 to 10, with hold-out": lambda: (
                tab.press("Sweep"),
                tab.sees("suggested"),
            ),
        }
        tab.page.set_default_timeout(120_000)
        for name, job in jobs.items():
            tab.page.wait_for_timeout(1000)
            row(name, seconds(timed(job)[0]), "")
        tab.page.close()


def a_hundred_fits(browser):
    with dashboard() as process:
        tab, server, held = Tab(browser, process.address), psutil.Process(process.pid), []
        tab.pick("Dataset", "Fluorescence (simulated)")
        tab.sees("Rank 3 has")
        for count in range(100):
            tab.type("Rank", rank := 2 + count % 2)
            tab.press("Run")
            tab.sees(f"Rank {rank} has")
            held.append((server.memory_info().rss / 1e6, server.num_threads()))
        texts = [f"{memory:.0f} MB and {threads} threads" for memory, threads in held[24::25]]
        row("The server after 25, 50, 75 and 100 fits", ", ".join(texts), "level")
        tab.page.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=FLAGS)
        opening, rate, stop = map(statistics.median, zip(*(measure(browser) for _ in range(3))))
        header("Dashboard", "Measured", "Target")
        row("From the command to the first plot", seconds(opening), "5 s")
        row("Updates a second, maze at rank 8", f"{rate:.1f}", "10")
        row("From Stop to the stopped model", seconds(stop), "200 ms")
        for case in (features, a_hundred_fits):
            if wanted(case.__name__):
                case(browser)

"""Starts the real server, and works its pages in Chromium as a user would."""

import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-first-run"]


def find_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def running(*command):
    """A Python module as a server, and the address that it prints."""
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    log = []
    try:
        addresses = (
            re.search(r"http://(localhost|127.0.0.\d):\d+[\w/]*", x) for x in process.stdout
        )
        process.address = next(filter(None, addresses)).group()
        reader = threading.Thread(target=lambda: log.extend(process.stdout), daemon=True)
        reader.start()
        yield process
    finally:
        process.terminate()
        process.wait()
        sys.stderr.writelines(log)
    assert not any("Traceback" in line for line in log)


def dashboard(*arguments):
    return running("tensorviz", *arguments, "--no-browser", "--port", "0")


class Tab:
    """A page that notes every script error and every request to another host."""

    def __init__(self, browser, address, width=1366, height=768, ready="canvas, .status"):
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(25_000)
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(error.stack or str(error)))
        page.route(re.compile(r"^https?://(?!localhost|127\.0\.0\.)"), self._refuse)
        page.goto(address)
        page.locator(ready).first.wait_for()

    def _refuse(self, route):
        self.faults.append(route.request.url)
        route.abort()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).filter(visible=True).last.click()

    def go(self, title):
        """Until a page has arrived, controls of the same names on the last one still show."""
        self.press(title)
        self.page.locator(f".page-{title} .MuiTypography-root").first.wait_for()

    def field(self, label):
        named = self.page.locator("label", has_text=re.compile(f"^{re.escape(label)}"))
        return self.page.locator(".MuiFormControl-root", has=named).filter(visible=True).first

    def pick(self, label, option):
        self.field(label).get_by_role("combobox").click()
        self.page.locator(".MuiMenuItem-root").get_by_text(option, exact=True).click()
        self.page.locator(".MuiMenuItem-root").first.wait_for(state="detached")

    def type(self, label, value, enter=True):
        box = self.field(label).locator("input")
        box.click()
        box.press("ControlOrMeta+a")
        box.press_sequentially(str(value))
        if enter:
            box.press("Enter")

    def unfold(self, title):
        self.page.locator(".MuiAccordionSummary-root", has_text=title).filter(visible=True).click()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_text("Upload a file").filter(visible=True).last.click()
        chooser.value.set_files(path)

    def download(self, action, path):
        with self.page.expect_download() as started:
            action()
        started.value.save_as(path)
        return path

    def drag(self, name):
        left, top = self.point(name, 0, 0)
        self.page.mouse.move(left, top)
        self.page.mouse.down()
        self.page.mouse.move(left + 120, top + 20, steps=5)
        self.page.mouse.up()

    def sees(self, text, within="status"):
        """Wait for a text in the status line, or in the pane of another class, and return it."""
        pane = self.page.locator(f".{within} pre", has_text=text).filter(visible=True).first
        pane.wait_for()
        return pane.inner_text()

    def figure(self, name, expression):
        """Evaluate JavaScript on a named figure, known to it as `plot`."""
        return self.page.evaluate(_on_figure(name, expression))

    def wait_for_figure(self, name, expression="true"):
        self.page.wait_for_function(_on_figure(name, expression))

    def hover(self, name, x, y, text):
        """Move over a point until its tooltip shows, since the layout may still be settling."""
        self.wait_for_figure(name)
        for attempt in range(100):
            left, top = self.point(name, x, y)
            self.page.mouse.move(left + attempt % 2, top)
            self.page.wait_for_timeout(100)
            if self.page.locator(".bk-tooltip-content", has_text=text).count():
                return left, top
        raise AssertionError(f"No tooltip holds {text!r}.")

    def point(self, name, x, y):
        """The place on screen of a figure's data coordinates."""
        view = "Bokeh.index.find_one(plot)"
        return self.figure(
            name,
            f"[{view}.el.getBoundingClientRect().x + {view}.frame.x_scale.compute({x}),"
            f" {view}.el.getBoundingClientRect().y + {view}.frame.y_scale.compute({y})]",
        )


def _on_figure(name, expression):
    models = "(window.Bokeh?.documents ?? []).flatMap(d => [...d.all_models])"
    find = f"{models}.find(m => m.name == {name!r} && Bokeh.index.find_one(m))"
    return f"() => {{ const plot = {find}; return plot && ({expression}) }}"

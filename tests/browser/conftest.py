import socket

import pytest
from driver import FLAGS, Tab, dashboard, find_chromium
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser(needs):
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        needs(path, "Chromium is absent. Install it, or run: playwright install chromium")
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="package")
def server(browser):
    with dashboard() as process:
        yield process


@pytest.fixture
def visit(browser):
    """Opens tabs. None may raise a script error or ask another host for anything."""
    tabs = []
    yield lambda address: tabs.append(Tab(browser, address)) or tabs[-1]
    for tab in tabs:
        tab.page.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(visit, server):
    return visit(server.address)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

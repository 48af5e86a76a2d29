import sys

import pytest
from driver import dashboard, running
from test_decompose_page import APPS

from tensorviz.dashboard.lessons import LESSONS


def test_each_lesson_has_a_link_and_fits_a_projector(visit, free_port):
    options = ["--address", "127.0.0.1", "--port", free_port]
    options += ["--allow-websocket-origin", f"127.0.0.1:{free_port}"]
    with running("panel", "serve", APPS / "lessons.py", *options) as process:
        tab = visit(f"{process.address}?lesson=2")
        for step in range(10):
            number = (step + 1) % 10 + 1
            tab.sees(LESSONS[number - 1].title, within="lesson")
            tab.page.wait_for_url(f"**?lesson={number}")
            tab.page.locator("canvas").first.wait_for()
            tab.page.locator(".status pre", has_not_text="…").filter(
                has_not_text="Computing"
            ).wait_for()
            box = tab.page.locator(".status").bounding_box()
            assert box["y"] + box["height"] <= 768
            tab.press("Next")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has loopback addresses to spare.")
def test_a_served_class_reaches_only_the_hosts_folder(visit, tmp_path):
    with dashboard("--address", "127.0.0.2", "--folder", tmp_path) as process:
        tab = visit(process.address)
        tab.press("File")
        tab.type("Or a file in the shared folder", APPS / "dashboard.py")
        tab.sees("only the files in the folder", within="error")

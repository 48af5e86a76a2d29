"""`explore`: the dashboard in a notebook cell, or in a browser tab from a script."""

import asyncio
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn
import param

from tensorviz.dashboard.app import Dashboard
from tensorviz.dashboard.host import OWN_COMPUTER
from tensorviz.dashboard.server import LOOPBACK, free_port, make_server
from tensorviz.models.storage import Saveable
from tensorviz.passes import is_lazy
from tensorviz.tensors.cloud import as_points
from tensorviz.tensors.intake import as_labelled

_POLLING: set[asyncio.Future] = set()  # The event loop itself holds its tasks only weakly.
POLL_SECONDS = 0.25  # A notebook's channel to the browser is slower than the server's.


class Arrival(pn.custom.JSComponent):
    """Calls from the browser until it is answered. Updates sent any sooner would be lost."""

    calls = param.Integer()
    answered = param.Boolean()
    _esm = """export function render({model}) {
        const timer = setInterval(() => model.answered ? clearInterval(timer) : model.calls++, 300)
        return document.createElement("span")
    }"""


class Explorer:
    """Shows itself as the last line of a cell. `result` is what was fitted in it last."""

    def __init__(self, content: Any) -> None:
        self._content = content
        self._dashboards: list[Dashboard] = []

    @property
    def result(self) -> Any:
        """None until the first fit has ended."""
        return self._dashboards[-1].result if self._dashboards else None

    def show(self, port: int | None = None, browser: bool = True) -> None:
        """Open it in a browser tab. In a script, this returns after Ctrl-C."""
        port = free_port(port)
        print(f"The dashboard is at http://localhost:{port}.", flush=True)
        with suppress(KeyboardInterrupt):
            make_server(lambda: self._build().attach(), LOOPBACK, port, show=browser, start=True)

    def _build(self, **look: Any) -> Dashboard:
        self._dashboards[:] = [dashboard := Dashboard(OWN_COMPUTER, **look)]
        if isinstance(self._content, str | PathLike):
            dashboard.open_file(Path(self._content))
            return dashboard.go("Decompose")
        return dashboard.open(self._content, "Your data")

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Inline resources make the cell large, and are what lets it work with no network.
        pn.extension(inline=True)
        dashboard = self._build(height=760, sizing_mode="stretch_width")
        arrival = Arrival(width=0, height=0, margin=0)
        arrival.param.watch(lambda _: setattr(arrival, "answered", True), "calls")
        dashboard.shell.header = [*dashboard.shell.header, arrival]
        display(dashboard.shell)

        _POLLING.add(task := asyncio.ensure_future(_follow(dashboard, arrival)))
        task.add_done_callback(_POLLING.remove)


async def _follow(dashboard: Dashboard, arrival: Arrival) -> None:
    while dashboard.shell._models:  # Until the cell's output is gone.
        await asyncio.sleep(POLL_SECONDS)
        if arrival.answered:
            dashboard.poll()
            pn.io.push_notebook(dashboard.shell)
    dashboard.close(None)


def explore(content: Any = None) -> Explorer:
    """The dashboard on a tensor, a table of points, a result or a file, or else on the example."""
    if isinstance(content, pd.DataFrame) or (is_lazy(content) and hasattr(content, "columns")):
        content = as_points(content)
    elif not (content is None or isinstance(content, Saveable | str | PathLike)):
        content = as_labelled(content)
    return Explorer(content)

"""The shell around the pages. Each browser tab gets its own."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as mui
import xarray as xr
from bokeh.themes import Theme
from panel.util import edit_readonly

from tensorviz.dashboard import widgets
from tensorviz.dashboard.compare_page import ComparePage
from tensorviz.dashboard.compress_page import CompressPage
from tensorviz.dashboard.data_panel import data_panel
from tensorviz.dashboard.decompose_page import DecomposePage
from tensorviz.dashboard.mixture_state import MixtureState
from tensorviz.dashboard.mixtures_page import MixturesPage
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.sources import FileAccess
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import POLL_MILLISECONDS

THEME = {
    "light": {"palette": {"primary": {"main": "#27618F"}}},
    "dark": {"palette": {"primary": {"main": "#4F8FC4"}}},
}
TABS = {
    "& button": {"border": 0, "padding": "7px 12px"},
    "&& button.Mui-selected:hover": {"backgroundColor": "#FFFFFF !important"},
}


class Dashboard:
    def __init__(
        self, data: xr.DataArray | None = None, name: str = "", access: FileAccess | None = None
    ) -> None:
        access = access or FileAccess()
        self.workspace = workspace = Workspace.with_example() if data is None else Workspace()
        if data is not None:
            workspace.use(data, name)
            workspace.fit()
        self.shell = mui.Page(
            title="tensorviz",
            sidebar_width=290,
            busy_indicator=None,
            theme_config=THEME,
            sx={"& .header": {"background": "#27618F"}},
        )
        # Left linked to the server's own flag, each poll of any tab would walk this whole page.
        with edit_readonly(self.shell):
            self.shell.busy = False
        chooser = data_panel(workspace, access)

        def go(title: str) -> None:
            self.tabs.value = title

        self._makers: dict[str, Callable[[bool], Page]] = {
            "Decompose": lambda dark: DecomposePage(workspace, chooser, dark),
            "Compare": lambda dark: ComparePage(workspace, go, dark),
            "Compress": lambda dark: CompressPage(workspace, data_panel(workspace, access), dark),
            "Mixtures": lambda dark: MixturesPage(MixtureState(), access, dark),
        }
        self._pages: dict[str, Page] = {}
        self.shell.param.watch(self._change_theme, "dark_theme")
        self.tabs = mui.RadioButtonGroup(options=list(self._makers), value="Decompose", sx=TABS)
        self.tabs.param.watch(lambda event: self.open(event.new), "value")
        self._sidebar, self._main = widgets.column(), widgets.column()
        self.shell.param.update(header=[self.tabs], sidebar=[self._sidebar], main=[self._main])
        self.open("Decompose")

    @pn.io.hold()
    def open(self, title: str) -> None:
        """Show a page. Each is built on its first visit, and then only hidden."""
        if title not in self._pages:
            page = self._pages[title] = self._makers[title](self.shell.dark_theme)
            self._sidebar.append(widgets.column(*page.sidebar))
            self._main.append(widgets.column(*page.main))
        for (name, page), sidebar, main in zip(self._pages.items(), self._sidebar, self._main):
            sidebar.visible = main.visible = name == title
            page.set_shown(name == title)

    def attach(self) -> mui.Page:
        """Follow jobs for as long as the session lives, and stop them when it ends."""
        # Material UI restyles every part of a plot that the document's theme does not name.
        parts = ("Axis", "Grid", "Legend", "Plot", "Title", "ColorBar")
        pn.state.curdoc.theme = Theme(json={"attrs": {part: {} for part in parts}})
        pn.state.add_periodic_callback(self._poll, POLL_MILLISECONDS)
        pn.state.on_session_destroyed(self._close)
        return self.shell

    def _poll(self) -> None:
        with pn.io.hold():
            self.workspace.poll()
            for page in list(self._pages.values()):
                page.poll()

    def _close(self, _: Any) -> None:
        self.workspace.stop()
        for page in self._pages.values():
            page.worker.stop()

    def _change_theme(self, event: Any) -> None:
        for page in self._pages.values():
            page.dark = event.new
            page.refresh()

"""The shell around the pages. Each browser tab gets its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui
from bokeh.themes import Theme
from panel.util import edit_readonly

from tensorviz.analysis.sweeping import Sweep
from tensorviz.dashboard import widgets
from tensorviz.dashboard.compare_page import ComparePage
from tensorviz.dashboard.compress_page import CompressPage
from tensorviz.dashboard.data_panel import data_panel
from tensorviz.dashboard.decompose_page import DecomposePage
from tensorviz.dashboard.diagnostics_page import DiagnosticsPage
from tensorviz.dashboard.host import Host
from tensorviz.dashboard.import_page import ImportPage
from tensorviz.dashboard.lessons.page import LessonsPage
from tensorviz.dashboard.mixture_state import MixtureState
from tensorviz.dashboard.mixtures_page import MixturesPage
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.rank_page import RankPage
from tensorviz.dashboard.result_page import ResultPage
from tensorviz.dashboard.state import Workspace
from tensorviz.io import load
from tensorviz.io.results import is_result, load_result
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.mixture import Mixture
from tensorviz.models.storage import Saveable
from tensorviz.tensors.cloud import COLUMN, POINT

THEME = {
    "light": {"palette": {"primary": {"main": "#27618F"}}},
    "dark": {"palette": {"primary": {"main": "#6AA6D8"}}},
}
TABS = {
    "& button": {"border": 0, "padding": "7px 11px", "color": "#FFFFFF !important"},
    "&& button.Mui-selected": {"color": "#27618F !important", "background": "#FFFFFF !important"},
}


class Dashboard:
    def __init__(self, host: Host, **look: Any) -> None:
        self.workspace, self.mixtures = Workspace(host=host), MixtureState(host=host)
        self.result: Any = None
        """What was fitted or opened last, on any page."""
        self.shell = mui.Page(
            title="tensorviz",
            sidebar_width=290,
            busy_indicator=None,
            theme_config=THEME,
            sx={"& .header": {"background": "#27618F", "color": "#FFFFFF"}},
            **look,
        )
        # Left linked to the server's own flag, each poll of any tab would walk this whole page.
        with edit_readonly(self.shell):
            self.shell.busy = False
        workspace, chooser = self.workspace, partial(data_panel, self.workspace, self.open_file)
        self._makers: dict[str, Callable[[bool], Page]] = {
            "Decompose": lambda dark: DecomposePage(workspace, chooser(), dark),
            "Rank": lambda dark: RankPage(workspace, chooser(), self.go, dark),
            "Diagnostics": lambda dark: DiagnosticsPage(workspace, dark),
            "Compare": lambda dark: ComparePage(workspace, self.go, dark),
            "Compress": lambda dark: CompressPage(workspace, chooser(), dark),
            "Import": lambda dark: ImportPage(workspace, self.go, dark),
            "Mixtures": lambda dark: MixturesPage(self.mixtures, dark),
            "Lessons": lambda dark: LessonsPage(host, dark),
        }
        self._pages: dict[str, Any] = {}
        self.tabs = mui.RadioButtonGroup(options=list(self._makers), value="Decompose", sx=TABS)
        # Each page has its place from the start, since a new one would make the others redraw.
        self._slots = {
            title: [
                widgets.column(visible=False, css_classes=own) for own in ([f"page-{title}"], [])
            ]
            for title in (*self._makers, "Result")
        }
        sidebar, main = (widgets.column(*slots) for slots in zip(*self._slots.values()))
        self.shell.param.update(header=[self.tabs], sidebar=[sidebar], main=[main])
        self.tabs.param.watch(lambda event: self._show(event.new), "value")
        self.shell.param.watch(self._change_theme, "dark_theme")
        workspace.param.watch(self._ask_how, "undecided", onlychanged=False)
        workspace.param.watch(self._note_result, ["run", "sweep"])
        self.mixtures.param.watch(self._note_result, "run")

    def open(
        self, content: Any = None, name: str = "", source: partial | None = None
    ) -> "Dashboard":
        """Begin with data, points or a result, or else with the example."""
        if isinstance(content, Mixture):
            self.mixtures.show(content, name)
            return self.go("Mixtures")
        if isinstance(content, Decomposition | Sweep):
            self.workspace.show(content, name)
            return self.go("Rank" if isinstance(content, Sweep) else "Decompose")
        if isinstance(content, Saveable):
            self._makers["Result"] = ResultPage
            self.tabs.options, self.result = list(self._makers), content
            self.go("Result")._pages["Result"].take(content)
            return self
        if content is not None and content.dims == (POINT, COLUMN):
            self.mixtures.use(content, name)
            self.mixtures.suggest()
            return self.go("Mixtures")
        if content is not None:
            self.workspace.use(content, name, source=source)
            self.workspace.fit()
        return self.go("Decompose")

    def open_file(self, file: Any) -> None:
        """A saved result is shown, and data is fitted."""
        name = Path(file).name
        if Path(file).suffix.lower() == ".nc" and is_result(file):
            self.workspace.start(
                f"Opening {name}",
                lambda _: load_result(file),
                lambda job: self.open(job.value, name),
            )
        else:
            self.workspace.open(name, partial(load, file), 3)

    def go(self, title: str) -> "Dashboard":
        self.tabs.value = title
        self._show(title)
        return self

    def attach(self) -> mui.Page:
        """Follow jobs for as long as the session lives, and stop them when it ends."""
        # Material UI restyles every part of a plot that the document's theme does not name.
        parts = ("Axis", "Grid", "Legend", "Plot", "Title", "ColorBar")
        pn.state.curdoc.theme = Theme(json={"attrs": {part: {} for part in parts}})
        # A figure that arrives while the page is first drawn would be lost.
        pn.state.onload(partial(widgets.keep_calling, pn.state.curdoc, self.poll))
        pn.state.on_session_destroyed(self.close)
        return self.shell

    def poll(self) -> None:
        if not self.workspace.is_due and not any(page.is_active for page in self._pages.values()):
            return
        with pn.io.hold():
            self.workspace.poll()
            for page in list(self._pages.values()):
                page.poll()

    def close(self, session: Any) -> None:
        for worker in (self.workspace, *(page.worker for page in self._pages.values())):
            worker.stop()

    @pn.io.hold()
    def _show(self, title: str) -> None:
        """Each page is built on its first visit, and then only hidden."""
        untouched = not self.workspace.data_name and self.workspace.job is None
        if untouched and title not in ("Import", "Mixtures", "Lessons", "Result"):
            self.workspace.use_example()
        if title not in self._pages:
            page = self._pages[title] = self._makers[title](self.shell.dark_theme)
            for slot, content in zip(self._slots[title], (page.sidebar, page.main)):
                slot.objects = content
        for name, page in self._pages.items():
            for slot in self._slots[name]:
                slot.visible = name == title
            page.set_shown(name == title)

    def _ask_how(self, event: Any) -> None:
        self.go("Import")._pages["Import"].take(event.new)

    def _note_result(self, *events: Any) -> None:
        for latest in (event.new for event in events if event.new is not None):
            self.result = latest if isinstance(latest, Sweep) else latest.result

    def _change_theme(self, event: Any) -> None:
        for page in self._pages.values():
            page.dark = event.new
            page.refresh()


def for_visitor(
    host: Host, content: Any = None, name: str = "", source: partial | None = None
) -> mui.Page:
    """The page for one tab. A link with ?lesson=3 opens that lesson."""
    dashboard = Dashboard(host)
    if "lesson" in pn.state.session_args and content is None:
        return dashboard.go("Lessons").attach()
    return dashboard.open(content, name, source).attach()

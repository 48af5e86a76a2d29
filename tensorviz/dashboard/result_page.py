"""Shows a result that no other page fits: a Tucker, symmetric or planted model."""

from typing import Any

import panel as pn

from tensorviz.dashboard import widgets
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.save_panel import save_section
from tensorviz.dashboard.workers import Worker
from tensorviz.plots.report import figures_of


class ResultPage(Page):
    def __init__(self, dark: bool) -> None:
        self.worker, self.dark = Worker(), dark
        self._result: Any = None
        self._status, self._table = widgets.StatusLine(self.worker), widgets.TableView()
        self._figures = widgets.column()
        self.sidebar = [save_section(self.worker, lambda: self._result)]
        self.main = [self._status.view, self._table.view, self._figures]

    def take(self, result: Any) -> None:
        self._result = result
        self.refresh()

    @pn.io.hold()
    def redraw(self) -> None:
        summary = self._result.summary()
        facts = [f"{name}: {value}" for name, value in summary.facts.items()]
        self._status.say([summary.title, *facts, *summary.notes])
        self._table.show(summary.table)
        self._figures.objects = [widgets.picture(k) for k in figures_of(self._result, self.dark)]

"""The Compress page: a Tucker model of the loaded data."""

import re
from functools import partial
from typing import Any

import panel as pn
import param

from tensorviz import plots
from tensorviz.dashboard import widgets
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.save_panel import save_section
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import control, heading
from tensorviz.dashboard.workers import Worker
from tensorviz.models.tucker import compress
from tensorviz.tensors.intake import shape_text


class Compression(Worker):
    result = param.Parameter()
    goal = param.Selector(objects=["ranks", "an error"], label="Compress to", doc="What to fix.")
    ranks = param.String("20", doc="One rank for all modes, or one each, such as 10, 5, 8.")
    bound = param.Number(
        0.1, bounds=(1e-9, 0.999), label="Relative error", doc="The most that may be lost."
    )
    randomized = param.Boolean(False, doc="Quicker where the ranks are far below the sizes.")

    def run(self, workspace: Workspace) -> None:
        ranks = [int(k) if k.isdecimal() else k for k in re.findall(r"[^\s,;x×]+", self.ranks)]
        goal: dict[str, Any] = {"ranks": ranks[0] if len(ranks) == 1 else ranks}
        goal = goal if self.goal == "ranks" else {"error": self.bound}
        work: Any = partial(compress, randomized=self.randomized, **goal)
        self.start(
            "Compressing",
            lambda monitor: work(workspace.loaded(), progress=False, monitor=monitor),
            lambda job: setattr(self, "result", job.value),
        )


class CompressPage(Page):
    def __init__(self, workspace: Workspace, data_panel: pn.Column, dark: bool) -> None:
        self.worker = self.state = state = Compression(host=workspace.host)
        self.workspace, self.dark, self._data = workspace, dark, None
        self._status = widgets.StatusLine(state, workspace)
        self._errors, self._spectra = widgets.picture(), widgets.picture()
        by_ranks = state.param.goal.rx() == "ranks"
        self.sidebar = [
            data_panel,
            heading("Tucker model"),
            control(state.param.goal),
            control(state.param.ranks, visible=by_ranks),
            control(state.param.bound, visible=by_ranks.rx.not_()),
            control(state.param.randomized),
            widgets.run_and_stop(state, lambda: state.run(workspace), "Compress"),
            save_section(state, lambda: state.result),
        ]
        errors = [heading("Error against compression"), self._errors]
        spectra = [heading("The spectrum of each mode"), self._spectra]
        self.main = [self._status.view, widgets.side_by_side((errors, 440), (spectra, 440))]
        workspace.param.watch(self.refresh, "data")
        state.param.watch(self.refresh, ["result", "job"])
        state.param.watch(lambda _: self._status.say([state.progress()]), "ticks")
        self.redraw()

    def redraw(self) -> None:
        state = self.state
        if self._data is not self.workspace.data:
            self._data, state.result = self.workspace.data, None
            state.run(self.workspace)
        model = state.result
        self._errors.object = model and plots.compression(model, dark=self.dark, height=460)
        self._spectra.object = model and plots.spectra(model, dark=self.dark, height=460)
        if state.job is not None or model is None:
            idle = "No model yet. Change the data or the settings, then press Compress."
            self._status.say([f"{state.activity}…" if state.job else idle])
        else:
            line = f"Ranks {shape_text(model.ranks)} compress the data {model.ratio:,.1f} to 1"
            self._status.say([f"{line}, with a relative error of {model.error:.4g}."], "good")

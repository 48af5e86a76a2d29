"""The Diagnostics page: where the model misses, and how far it can be trusted."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import param

from tensorviz import analysis, plots
from tensorviz.dashboard import widgets
from tensorviz.dashboard.jobs import Job
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.slice_view import SliceView
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import button, control, heading
from tensorviz.dashboard.workers import Worker
from tensorviz.models.decomposition import Decomposition, label_text
from tensorviz.models.summary import counted
from tensorviz.plots.diagnostic_plot import draw_residual
from tensorviz.prepare import Drop


class Inspection(Worker):
    mode = param.Selector(objects=[""], doc="The mode whose slices are examined and resampled.")
    index = param.Integer(0, bounds=(0, None), label="Slice", doc="Its position, counted from 0.")
    selected = param.List([])


class DiagnosticsPage(Page):
    def __init__(self, workspace: Workspace, dark: bool) -> None:
        self.worker = self.state = state = Inspection(host=workspace.host)
        self.workspace, self.dark = workspace, dark
        self._status, self._table = widgets.StatusLine(state, workspace), widgets.TableView()
        self._outliers, self._bands = widgets.picture(), widgets.picture()
        self._slice = SliceView(workspace.host)
        self._findings: list[str] = []
        self._result: Decomposition | None = None
        nothing = state.param.selected.rx().rx.not_()
        self.sidebar = [
            heading("Slices"),
            control(state.param.mode),
            control(state.param.index),
            widgets.text(
                "Click points, or drag a box around them, to select outliers.", small=True
            ),
            button("Drop the selected and refit", self._drop, disabled=nothing),
            heading("Resample this mode"),
            button("Split-half agreement", self._split, variant="outlined"),
            button("Bootstrap bands", self._bootstrap, variant="outlined"),
            button(
                "Stop", state.stop, variant="outlined", disabled=state.param.activity.rx() == ""
            ),
        ]
        outliers = [heading("Leverage against residual"), self._outliers]
        parts = (outliers, 480), ([heading("Components"), self._table.view], 400)
        self.main = [self._status.view, self._slice.view, widgets.side_by_side(*parts), self._bands]
        workspace.param.watch(self.refresh, ["run", "job"])
        state.param.watch(self.refresh, "mode")
        state.param.watch(lambda _: self._draw_slice(), "index")
        state.param.watch(lambda _: self._say(), "ticks")
        self.redraw()

    @property
    def is_active(self) -> bool:
        return self._slice.is_due or super().is_active

    def poll(self) -> None:
        self._slice.poll()
        busy = self.state.job is not None
        super().poll()
        if busy and self.state.job is None:
            self._say()

    def redraw(self) -> None:
        run, state = self.workspace.run, self.state
        result = (
            run.result if run and run.result.data is not None and not self.workspace.job else None
        )
        self._result, self._findings, state.selected = None, [], []
        state.cancel()
        self._slice.clear()
        self._outliers.object = self._bands.object = None
        self._table.show(run and _components(run.result))
        if result is not None:
            if state.param.mode.objects != (modes := list(result.factors)):
                with self.adjusting():
                    state.param.mode.objects = modes
                    state.mode = modes[-1]
            self._result, mode, dark = result, state.mode, self.dark

            def examine(_: Any) -> tuple[Any, float]:
                return plots.outliers(
                    result, mode, dark=dark, height=280
                ), analysis.core_consistency(result)

            state.start("Examining the model", examine, self._examined)
        self._say()

    def _examined(self, job: Job) -> None:
        self._outliers.object, consistency = job.value
        source = job.value[0].renderers[0].data_source
        source.selected.on_change("indices", lambda attr, old, new: self._select(list(new)))
        if not np.isnan(consistency):
            self._findings.append(
                f"Core consistency is {max(consistency, 0):.0f}%; above 85% is sound."
            )
        self.state.index = int(np.argmax(source.data["y"]))
        self._draw_slice()

    def _select(self, indices: list[int]) -> None:
        self.state.selected = indices
        self.state.index = indices[-1] if indices else self.state.index
        self._say()

    def _draw_slice(self) -> None:
        if (result := self._result) is not None:
            index = min(self.state.index, len(result.factors[self.state.mode]) - 1)
            self._slice.draw(partial(draw_residual, result, self.state.mode, index, self.dark, 270))

    def _say(self) -> None:
        state = self.state
        if self._result is None:
            missing = "Fit a model on the Decompose page, with its data loaded, to examine it here."
            self._status.say([f"{self.workspace.activity}…" if self.workspace.job else missing])
        elif state.job is not None:
            self._status.say([state.progress()])
        else:
            listed = ", ".join(map(label_text, self._selected_labels()[:10]))
            selected = [f"Selected {counted(len(state.selected), 'slice')}: {listed}."] * bool(
                listed
            )
            self._status.say([" ".join([f"Rank {self._result.rank}.", *self._findings, *selected])])

    def _selected_labels(self) -> list:
        mode = self.state.mode
        return (
            self._result.factors[mode].get_index(mode)[self.state.selected].tolist()
            if self._result
            else []
        )

    def _drop(self) -> None:
        if (result := self._result) is not None and (labels := self._selected_labels()):
            self.workspace.adopt(result)
            self.workspace.steps = [*self.workspace.steps, Drop(self.state.mode, labels=labels)]
            self.workspace.fit()

    def _split(self) -> None:
        def finish(job: Job) -> None:
            self._findings.append(
                f"Halves of {mode} agree at {job.value:.3f}; above 0.95 is sound."
            )

        if (result := self._result) is not None:
            mode = self.state.mode
            self.state.start(
                "Fitting halves", lambda m: analysis.split_half(result, mode, monitor=m), finish
            )

    def _bootstrap(self) -> None:
        def finish(job: Job) -> None:
            self._bands.object = plots.factors(result, bands=job.value, dark=self.dark)  # type: ignore[arg-type]
            self._findings.append("The factors below have 90% bands.")

        if (result := self._result) is not None:
            mode = self.state.mode
            self.state.start(
                "Refitting 50 times", lambda m: analysis.bootstrap(result, mode, monitor=m), finish
            )


def _components(result: Decomposition) -> pd.DataFrame:
    shares, found = analysis.shares(result), analysis.findings(result)
    rows = [
        (k, f"{share:.1%}", found.get(k, "")) for k, share in zip(range(1, result.rank + 1), shares)
    ]
    return pd.DataFrame(rows, columns=["component", "share", "meaning"]).iloc[:, : 2 + bool(found)]

"""The main page: run a decomposition, watch it converge and read its factors."""

from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import panel as pn
import param
from bokeh.events import Tap

from tensorviz.analysis import findings
from tensorviz.dashboard import widgets
from tensorviz.dashboard.model_panel import advanced_controls, loss_section, model_controls
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.player import Player
from tensorviz.dashboard.prepare_panel import prepare_section
from tensorviz.dashboard.save_panel import save_section
from tensorviz.dashboard.script import script
from tensorviz.dashboard.slice_view import SliceView
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.style_panel import StylePanel
from tensorviz.dashboard.widgets import control
from tensorviz.models.canonical import canonical
from tensorviz.models.decomposition import CPModel, Decomposition, label_factors
from tensorviz.models.summary import counted
from tensorviz.plots.convergence_plot import AXES, ConvergencePlot
from tensorviz.plots.factor_grid import FactorGrid
from tensorviz.plots.raw_plot import draw_slice
from tensorviz.solvers import Status, Step
from tensorviz.tensors import kruskal


def outcome(result: Decomposition) -> tuple[list[str], str]:
    """What happened, in plain words, and its tone."""
    how = f"{result.solver.title}, {counted(result.starts, 'start')}, {result.seconds:.2g} s"
    how += f", {result.passes} passes over the data" * bool(result.passes)
    line = f"{result.status.explanation} Rank {result.rank} has a fit of {result.fit:.4f}"
    line += (
        f" and explains {result.deviance_explained:.1%} of the {result.loss.key} deviance ({how})."
    )
    return [line, *result.notes], "good" if result.status == Status.CONVERGED else "warning"


class CurveView(param.Parameterized):
    against = param.Selector(objects=list(AXES))


class DecomposePage(Page):
    def __init__(self, workspace: Workspace, data_panel: pn.Column, dark: bool) -> None:
        self.worker = self.workspace = workspace
        self.dark = dark
        self._status = widgets.StatusLine(workspace)
        self._styles = StylePanel(self.redraw)
        self._player = Player(self._show_frame)
        self._view = CurveView()
        self._grid_pane, self._curve_pane = widgets.picture(), widgets.picture()
        self._raw = SliceView(workspace.host)
        self._meaning = widgets.text(small=True, css_classes=["meaning"])
        self._grid: FactorGrid | None = None
        self._framed = 0.0
        self._drawn: Any = None
        self._labels: list[pd.Index] = []
        self._live: Step | None = None
        self._live_units: kruskal.Factors | None = None
        self._selected: tuple[str, int] | None = None
        self.sidebar = [
            data_panel,
            model_controls(workspace, control(workspace.param.rank)),
            widgets.run_and_stop(workspace, workspace.fit),
            prepare_section(workspace),
            loss_section(workspace, lambda: self.dark),
            advanced_controls(workspace),
            widgets.folded("Plot style", lambda: self._styles.view),
            save_section(
                workspace,
                lambda: workspace.run and workspace.run.result,
                lambda: script(workspace.source, workspace.run.result) if workspace.run else "",
            ),
        ]
        self.main = [self._status.view, self._lay_out()]
        self._view.param.watch(lambda _: self.redraw(), "against")
        workspace.param.watch(self._forget_data, ["data", "data_name"], precedence=0)
        workspace.param.watch(lambda *_: self._show_state(), ["run", "job"], precedence=1)
        workspace.param.watch(lambda _: self._show_live(), "ticks")
        self.redraw()

    @property
    def is_active(self) -> bool:
        return self._player.playing or self._raw.is_due

    def poll(self) -> None:
        self._raw.poll()
        super().poll()
        self._player.advance()

    @pn.io.hold()
    def redraw(self) -> None:
        self._curves = ConvergencePlot(self._view.against, self.dark, 230)
        self._curve_pane.object = self._curves.figure
        self._show_state()

    def _lay_out(self) -> pn.FlexBox:
        hint = widgets.text("Click a bar, line or point to see the data behind it.", small=True)
        left = [widgets.heading("Factors"), self._grid_pane, hint, self._meaning]
        title = widgets.titled("Convergence", widgets.toggle(self._view.param.against))
        right = [title, self._curve_pane, self._player.view, self._raw.view]
        return widgets.side_by_side((left, 640), (right, 320))

    def _forget_data(self, *_: Any) -> None:
        self._styles.reset()
        self._selected = self._drawn = self._grid = None
        self._grid_pane.object = None
        self._raw.clear()

    @pn.io.hold()
    def _show_state(self) -> None:
        workspace = self.workspace
        self._live = self._live_units = None
        if workspace.job is not None:
            self._player.load(0)
            self._raw.clear()
            self._meaning.object = ""
            self._status.say([f"{workspace.activity}…"])
        elif workspace.run is None:
            self._player.load(0)
            self._curve_pane.visible = False
            self._status.say(["No model yet. Change the data or the settings, then press Run."])
        else:
            result = workspace.run.result
            self._status.say(*outcome(result))
            self._draw_grid(result)
            self._styles.offer(result)
            self._meaning.object = " ".join(
                f"Component {k} {v}." for k, v in findings(result).items()
            )
            self._curve_pane.visible = True
            self._curves.show(result.history, result.best_start, result.measure)
            self._player.load(len(workspace.run.snapshots) + 1)
            first = next(iter(result.factors))
            peak = int(np.nan_to_num(np.abs(result.units[0][0])).argmax())
            self._select(self._selected or (first, peak))

    def _show_live(self) -> None:
        # A slow browser gets fewer frames, or it would show a Stop only after all of them.
        if self._curves.backlog > 2 and perf_counter() < self._framed + 1:
            return
        monitor, self._framed = self.workspace.job.monitor, perf_counter()
        if monitor.stopped:
            return
        if (step := monitor.best) is None:
            self._status.say([self.workspace.progress()])
            return
        self._status.say(
            [
                f"{self.workspace.progress()} Start {step.start} "
                f"leads at iteration {step.iteration}, with an error of {step.error:.6f}."
            ]
        )
        self._curve_pane.visible = True
        self._curves.show(monitor.history(), step.start, monitor.measure)
        if step is self._live:
            return
        weights, units = _frame(step, self._live_units)
        if self._live_units is None:
            self._draw_grid(CPModel(weights, label_factors(units, monitor.data)))
        self._live, self._live_units = step, units
        self._show_values(weights, units, step)

    def _show_frame(self, frame: int) -> str:
        result, snapshots = self.workspace.run
        if frame == len(snapshots):
            last = result.history[result.history.start == result.best_start].iloc[-1]
            self._show_values(result.weights, result.units, last)
            return "The final model."
        step = snapshots[frame]
        self._show_values(*_frame(step, [np.nan_to_num(unit) for unit in result.units]), step)
        return f"Start {step.start}, iteration {step.iteration} ({step.stage}): {step.error:.6f}"

    def _show_values(self, weights: np.ndarray, units: kruskal.Factors, step: Any) -> None:
        if self._grid is not None:
            self._grid.show(weights, units)
        self._curves.point_at(step)

    def _draw_grid(self, model: CPModel) -> None:
        """Build the grid anew only if its shape or style differs from the one on show."""
        styles = self._styles.styles(model)
        sorted_by_model = any(style.sort == "component" for style in styles.values())
        labels = [factor.get_index(mode) for mode, factor in model.factors.items()]
        if len(labels) != len(self._labels) or not all(map(pd.Index.equals, labels, self._labels)):
            self._labels, self._drawn, self._selected = labels, None, None
        wanted = (model.rank, styles, self.dark, model if sorted_by_model else None)
        if wanted != self._drawn:
            self._drawn, self._grid = wanted, FactorGrid(model, styles, self.dark)
            self._grid.figure.on_event(Tap, self._tapped)
            self._grid_pane.object = self._grid.figure

    def _tapped(self, event: Tap) -> None:
        place = self._grid.locate(event.x, event.y) if self._grid else None
        if place is not None and self.workspace.job is None and self.workspace.run is not None:
            self._select(place)

    def _select(self, place: tuple[str, int]) -> None:
        self._selected, result = place, self.workspace.run.result
        if self._grid is not None:
            self._grid.select({place[0]: [place[1]]})
        if result.data is not None:
            styles = self._styles.styles(result)
            self._raw.draw(partial(draw_slice, result, *place, styles, None, self.dark, 280))


def _frame(step: Step, reference: kruskal.Factors | None) -> tuple[np.ndarray, kruskal.Factors]:
    """A step's model, with each component in the row and with the sign that it has elsewhere."""
    factors = step.model()
    weights, units = canonical(factors, [bool(factor.min() >= 0) for factor in factors])
    return (weights, units) if reference is None else kruskal.align(weights, units, reference)

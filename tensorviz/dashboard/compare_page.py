"""The Compare page: earlier runs on the loaded data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import param

from tensorviz import plots
from tensorviz.dashboard import widgets
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import control, heading
from tensorviz.models.decomposition import CPModel, Decomposition
from tensorviz.plots.convergence_plot import AXES
from tensorviz.plots.factor_grid import FactorGrid
from tensorviz.plots.styles import choose_styles
from tensorviz.tensors import kruskal


class Choice(param.Parameterized):
    left = param.Selector(doc="The run whose components set the order.")
    right = param.Selector(doc="Its components are put beside their nearest on the left.")
    overlaid = param.ListSelector(
        default=[], objects=[], label="Overlay", doc="Runs under the same loss as the left one."
    )
    against = param.Selector(objects=list(AXES)[::-1])


class ComparePage(Page):
    def __init__(self, workspace: Workspace, go: Callable[[str], object], dark: bool) -> None:
        self.worker = self.workspace = workspace
        self.dark, self._go, self._choice = dark, go, Choice()
        self._status, self._table = widgets.StatusLine(workspace), widgets.TableView()
        self._left, self._right, self._curves = (widgets.picture() for _ in range(3))
        self._left_name, self._right_name = widgets.text(), widgets.text()
        choice = self._choice.param
        self._offer()
        self.sidebar = [
            heading("Runs"),
            control(choice.left),
            widgets.button("Reopen the left run", self._reopen, variant="outlined"),
            control(choice.right),
            control(choice.overlaid),
        ]
        sides = ([self._left_name, self._left], 480), ([self._right_name, self._right], 480)
        curves = [widgets.titled("Convergence", widgets.toggle(choice.against)), self._curves]
        self.main = [
            self._status.view,
            widgets.side_by_side(([heading("Runs"), self._table.view], 560), (curves, 400)),
            widgets.side_by_side(*sides),
        ]
        workspace.param.watch(self._offer, "runs")
        choice.watch(self._offer_overlays, "left")
        choice.watch(self.refresh, ["right", "overlaid", "against"])

    def redraw(self) -> None:
        runs, choice = {k: run.result for k, run in self.workspace.runs.items()}, self._choice
        self._table.show(pd.DataFrame([_row(*run) for run in runs.items()]) if runs else None)
        left, right = runs.get(choice.left), runs.get(choice.right) if len(runs) > 1 else None
        overlaid = {name: runs[name] for name in choice.overlaid if name in runs}
        look: dict[str, Any] = {"dark": self.dark, "height": 230}
        self._curves.object = plots.overlay(overlaid, choice.against, **look) if overlaid else None
        self._left_name.object = left and f"Run {choice.left}"
        self._right_name.object = right and f"Run {choice.right}"
        self._left.object = left and self._grid(left)
        if left is None or right is None:
            self._right.object = None
            self._status.say(
                ["Press Run on the Decompose page with other settings, then compare here."]
            )
            return
        aligned = right.aligned_to(left)
        self._right.object = self._grid(aligned)
        cosines = kruskal.congruence(
            *([np.nan_to_num(u) for u in m.units] for m in (left, aligned))
        )
        listed = ", ".join(f"{cosine:.2f}" for cosine in cosines.max(axis=0)[:20])
        self._status.say(
            [f"Similarity of each right component to the left (1 is the same): {listed}."]
        )

    def _grid(self, model: CPModel) -> Any:
        return FactorGrid(model, choose_styles(model), self.dark, pixels=400).figure

    def _offer(self, *_: Any) -> None:
        names, choice = list(self.workspace.runs), self._choice
        with self.adjusting():
            choice.param.left.objects = choice.param.right.objects = names or [""]
            choice.param.update(left=(names[-2:] or [""])[0], right=(names or [""])[-1])
        self._offer_overlays()

    def _offer_overlays(self, *_: Any) -> None:
        runs, choice = self.workspace.runs, self._choice
        losses = {name: run.result.loss.description for name, run in runs.items()}
        comparable = [name for name, loss in losses.items() if loss == losses.get(choice.left)]
        with self.adjusting():
            choice.overlaid = []
            choice.param.overlaid.objects = comparable
            choice.overlaid = comparable[-4:]
        self.refresh()

    def _reopen(self) -> None:
        if self._choice.left:
            self.workspace.run = self.workspace.runs[self._choice.left]
            self._go("Decompose")


def _row(name: str, result: Decomposition) -> dict[str, Any]:
    return {
        "run": name.partition(":")[0],
        "rank": result.rank,
        "loss": result.loss.description,
        "solver": result.solver.title,
        "fit": f"{result.fit:.4f}",
        "explained": f"{result.deviance_explained:.1%}",
        "time": f"{result.seconds:.2g} s",
        "status": result.status.value,
    }

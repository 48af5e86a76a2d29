"""The Rank page: a sweep whose curves fill in live."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
import param

from tensorviz import plots
from tensorviz.analysis import baselines
from tensorviz.analysis.sweeping import Sweep, sweep
from tensorviz.dashboard import widgets
from tensorviz.dashboard.model_panel import advanced_controls, model_controls
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.recorder import Run
from tensorviz.dashboard.save_panel import save_section
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import control, heading
from tensorviz.dashboard.workers import Worker
from tensorviz.errors import counts_in
from tensorviz.plots.sweep_plot import SweepPlot
from tensorviz.simulate import truth
from tensorviz.solvers import Status


class RankSearch(Worker):
    ranks = param.String("1-10", doc="A range such as 1-10, or a list such as 2, 4, 8.")
    holdout = param.Number(
        0.1, bounds=(0, 0.5), step=0.05, label="Share held out", doc="0 is quicker and less sure."
    )
    baselines = param.Parameter()


class RankPage(Page):
    def __init__(
        self, workspace: Workspace, data_panel: pn.Column, go: Callable[[str], object], dark: bool
    ) -> None:
        self.worker = self.search = search = RankSearch(host=workspace.host)
        self.workspace, self.dark, self._go = workspace, dark, go
        self._status = widgets.StatusLine(search, workspace)
        self._errors, self._trust, self._pca = (widgets.picture() for _ in range(3))
        self._drawn: Sweep | None = None
        self.sidebar = [
            data_panel,
            model_controls(workspace, control(search.param.ranks), control(search.param.holdout)),
            widgets.run_and_stop(search, self._sweep, "Sweep"),
            advanced_controls(workspace),
            save_section(search, lambda: workspace.sweep),
        ]
        hint = widgets.text("Click any point to open that rank's model.", small=True)
        left, right = [heading("Error"), self._errors, hint], [heading("Trust"), self._trust]
        pca = widgets.titled(
            "CP beside PCA", widgets.small_button("Compare with PCA", self._compare)
        )
        about = "Takes the last mode as the trials, and fits the ranks above by each method."
        self._curves = widgets.side_by_side((left, 440), (right, 440))
        self.main = [self._status.view, self._curves, pca]
        self.main += [widgets.text(about, small=True), self._pca]
        workspace.param.watch(self._forget, "data")
        workspace.param.watch(self.refresh, "sweep")
        search.param.watch(self.refresh, ["job", "baselines"])
        search.param.watch(lambda _: self._show_live(), "ticks")
        self.redraw()

    def redraw(self) -> None:
        search, self._drawn = self.search, None
        self._plot = SweepPlot(self.dark, 330, self._open)
        runs = None if search.activity == "Sweeping" else self.workspace.sweep
        self._curves.visible = runs is not None
        if runs is not None:
            self._plot.show(runs)
        self._errors.object, self._trust.object = self._plot.errors, self._plot.trust
        table = search.baselines
        self._pca.object = None if table is None else plots.baselines(table, dark=self.dark)
        if search.job is not None:
            self._status.say([f"{search.activity}…"])
        elif runs is None:
            self._status.say(["Press Sweep to fit each rank and see which one the data supports."])
        else:
            stopped = "Stopped on request. " * (runs.status == Status.STOPPED)
            line = f"{stopped}The suggested rank is {runs.suggested_rank}. {runs.reason}"
            self._status.say([line], "warning" if stopped or "weak" in runs.reason else "good")

    def _sweep(self) -> None:
        workspace, ranks, holdout = self.workspace, self.search.ranks, self.search.holdout
        settings = {k: v for k, v in workspace.settings().items() if v is not None} | {
            "holdout": holdout
        }

        def work(monitor: Any) -> Sweep:
            return sweep(workspace.loaded(), counts_in("Ranks", ranks), monitor=monitor, **settings)

        self.search.start("Sweeping", work, lambda job: setattr(workspace, "sweep", job.value))

    def _compare(self) -> None:
        def work(ranks: str, monitor: Any) -> Any:
            data = self.workspace.loaded()
            planted = truth(data) if "simulation" in data.attrs else None
            return baselines(
                data, counts_in("Ranks", ranks), truth=planted, monitor=monitor, progress=False
            )

        self.search.start(
            "Comparing with PCA",
            partial(work, self.search.ranks),
            lambda job: setattr(self.search, "baselines", job.value),
        )

    def _show_live(self) -> None:
        monitor = self.search.job.monitor
        done = 0 if monitor.partial is None else len(monitor.partial.models)
        self._status.say([f"{self.search.progress()} Ranks done: {done}."])
        if self.search.activity == "Sweeping" and monitor.partial is not self._drawn:
            self._drawn, self._curves.visible = monitor.partial, True
            self._plot.show(monitor.partial)

    def _open(self, rank: int) -> None:
        if (runs := self._drawn or self.workspace.sweep) is not None:
            self.workspace.cancel()
            self.workspace.rank = rank
            self.workspace.keep(Run(runs.best(rank), []))
            self._go("Decompose")

    def _forget(self, _: Any) -> None:
        self.search.cancel()
        self.search.baselines = None

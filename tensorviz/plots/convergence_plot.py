"""The error of every start against iterations or seconds."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import BasicTicker, BasicTickFormatter, ColumnDataSource, CustomJS
from bokeh.plotting import figure

from tensorviz.errors import look_up
from tensorviz.plots.theme import GREY, RED, add_hover, add_legend, new_figure, theme

AXES = {"iterations": "iteration", "seconds": "seconds"}
_ACKNOWLEDGE = (
    "const [frame] = cb_obj.data.frame; requestAnimationFrame(() => cb_obj.tags = [frame])"
)


def thinned(count: int, most: int = 250) -> np.ndarray:
    """Positions along a curve to draw: every early one, and the last."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.r_[0:50, np.linspace(0, count - 1, most - 50).astype(int)])


class ConvergencePlot:
    """A plot that can be given a longer history, for live runs."""

    def __init__(self, against: str, dark: bool = False, height: int = 300) -> None:
        self._column = look_up("axis", against, AXES)
        self.figure = plot = new_figure(dark, against, height=height, name="convergence")
        plot.x_range.start = 0
        plot.xaxis.ticker = BasicTicker(desired_num_ticks=5, min_interval=int(against != "seconds"))
        plot.yaxis.formatter = BasicTickFormatter(precision=4)
        self._others, self._best = (ColumnDataSource(_curves([], "")) for _ in range(2))
        self._ends = ColumnDataSource({"x": [], "y": []})
        self._cursor, self._frames = ColumnDataSource({"x": [], "y": []}, tags=[0]), 0
        self._cursor.js_on_change("data", CustomJS(code=_ACKNOWLEDGE))
        curve = {"xs": "xs", "ys": "ys", "line_dash": "dash"}
        others = plot.multi_line(**curve, source=self._others, color=GREY, alpha=0.7)
        plot.scatter("x", "y", source=self._ends, color=GREY, size=4)
        best = plot.multi_line(**curve, source=self._best, color=theme(dark).accent, line_width=2.5)
        cursor = plot.scatter("x", "y", source=self._cursor, color=RED, size=8)
        add_hover(plot, [others, best], "start @start ends at <b>@last{%.6g}</b>")
        add_legend(plot, [("best start", best), ("others", others), ("shown", cursor)], dark)

    def show(self, history: pd.DataFrame, best_start: int | None, measure: str) -> None:
        """Curves of estimated errors are dashed."""
        self.figure.yaxis[0].axis_label = measure
        runs = list(history.groupby(["start", "estimated"], sort=False))
        others = _curves([run for key, run in runs if key[0] != best_start], self._column)
        self._others.data = others
        self._best.data = _curves([run for key, run in runs if key[0] == best_start], self._column)
        self._ends.data = {"x": [x[-1] for x in others["xs"]], "y": others["last"]}

    @property
    def backlog(self) -> int:
        """How many of the marked steps the browser has yet to draw."""
        return self._frames - self._cursor.tags[0]

    def point_at(self, step: Any) -> None:
        """Mark the step whose model is on show."""
        self._frames += 1
        place = {"x": [getattr(step, self._column)], "y": [step.error]}
        self._cursor.data = place | {"frame": [self._frames]}


def convergence(result: Any, against: str = "iterations", *, dark: bool = False) -> figure:
    """Draw the error of each start of a fit against "iterations" or "seconds"."""
    plot = ConvergencePlot(against, dark)
    plot.show(result.history, result.best_start, result.measure)
    plot.point_at(result.history[result.history.start == result.best_start].iloc[-1])
    return plot.figure


def _curves(runs: list[pd.DataFrame], column: str) -> dict[str, list]:
    return {
        "xs": [run[column].to_numpy(float)[thinned(len(run))] for run in runs],
        "ys": [run["error"].to_numpy()[thinned(len(run))] for run in runs],
        "start": [int(run["start"].iat[0]) for run in runs],
        "last": [run["error"].iat[-1] for run in runs],
        "dash": ["dashed" if run["estimated"].iat[0] else "solid" for run in runs],
    }

"""The curves of a sweep of ranks, and CP beside PCA."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from bokeh.events import Tap
from bokeh.models import BasicTicker, ColumnDataSource, Row
from bokeh.plotting import figure

from tensorviz.analysis.sweeping import Sweep
from tensorviz.plots.theme import (
    PALETTE,
    RED,
    add_hover,
    add_legend,
    in_a_row,
    new_figure,
    plain_log_ticks,
    theme,
)

_COLUMNS = ("rank", "error", "heldout_error", "similarity", "core", "diverging")


class SweepPlot:
    """Errors on the left and trust on the right. It can be given more ranks as they finish."""

    def __init__(
        self, dark: bool, height: int = 340, clicked: Callable[[int], None] | None = None
    ) -> None:
        self._source = ColumnDataSource({name: [] for name in _COLUMNS})
        self._suggested = ColumnDataSource({"x": []})
        self._clicked, self._dark, self._height = clicked, dark, height
        self.errors = self._draw("error", {"error": "all data", "heldout_error": "held out"})
        curves = {"similarity": "similarity of starts", "core": "core consistency / 100"}
        self.trust = self._draw("trust", curves, y_range=(-0.05, 1.05))

    def show(self, runs: Sweep) -> None:
        table = runs.table.assign(core=runs.table.core_consistency.clip(lower=0) / 100)
        table["diverging"] = np.where(table.diverging, 0.0, np.nan)
        self._source.data = {name: table[name].to_numpy(float) for name in _COLUMNS}
        self._suggested.data = {"x": [runs.suggested_rank]}
        self.errors.yaxis[0].axis_label = runs.best().measure

    def _draw(self, name: str, curves: dict[str, str], **options: object) -> figure:
        plot = new_figure(self._dark, "rank", name, height=self._height, name=name, **options)
        plot.xaxis.ticker = BasicTicker(min_interval=1, desired_num_ticks=10)
        look = {"line_color": theme(self._dark).faint, "line_dash": "dashed"}
        entries = [("suggested", plot.vspan("x", source=self._suggested, **look))]
        for (column, text), colour in zip(curves.items(), (theme(self._dark).accent, PALETTE[0])):
            entries.append(
                (text, plot.line("rank", column, source=self._source, color=colour, line_width=2))
            )
            points = plot.scatter("rank", column, source=self._source, color=colour, size=9)
            add_hover(plot, [points], f"rank @rank, {text}: <b>@{column}{{%.4g}}</b>")
        if name == "trust":
            cross = {"marker": "x", "color": RED, "size": 11, "line_width": 2}
            entries.append(
                ("diverging", plot.scatter("rank", "diverging", source=self._source, **cross))
            )
        add_legend(plot, entries, self._dark, 3 if name == "error" else 2)
        if self._clicked is not None:
            plot.on_event(Tap, self._tapped)
        return plot

    def _tapped(self, event: Tap) -> None:
        ranks = np.asarray(self._source.data["rank"])
        if self._clicked is not None and len(ranks) and event.x is not None:
            self._clicked(int(ranks[np.abs(ranks - event.x).argmin()]))


def sweep(runs: Sweep, *, dark: bool = False) -> Row:
    """Draw the errors of a sweep against the rank, beside the measures of trust."""
    plot = SweepPlot(dark)
    plot.show(runs)
    return in_a_row(plot.errors, plot.trust)


def baselines(table: pd.DataFrame, *, dark: bool = False, height: int = 300) -> Row:
    """Draw the table of `tv.analysis.baselines`: error against parameters, and any recovery."""
    errors = new_figure(dark, "parameters", "relative error", x_axis_type="log", height=height)
    errors.name = "baselines"
    plain_log_ticks(errors.xaxis, mantissas=(1,))
    parts = [(errors, "parameters", "error")]
    if table.recovery.notna().any():
        recovery = new_figure(
            dark, "rank", "recovery of planted factors", y_range=(0, 1.05), height=height
        )
        parts.append((recovery, "rank", "recovery"))
    for plot, x, y in parts:
        entries = []
        for (method, own), colour in zip(table.groupby("method"), (theme(dark).accent, *PALETTE)):
            entries.append((str(method), plot.line(own[x], own[y], color=colour, line_width=2)))
            plot.scatter(own[x], own[y], color=colour, size=6)
        add_legend(plot, entries, dark)
    return in_a_row(*(plot for plot, *_ in parts))

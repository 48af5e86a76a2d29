"""Several fits of the same data in one view."""

from collections.abc import Mapping

import numpy as np
from bokeh.plotting import figure

from tensorviz.errors import InputError, look_up
from tensorviz.models.decomposition import Decomposition
from tensorviz.plots.convergence_plot import AXES, thinned
from tensorviz.plots.theme import PALETTE, add_legend, new_figure, shorten


def overlay(
    results: Mapping[str, Decomposition],
    against: str = "seconds",
    *,
    dark: bool = False,
    height: int = 300,
) -> figure:
    """Draw the lowest error so far of several named fits. They must share one loss."""
    if len(losses := {result.loss.description for result in results.values()}) != 1:
        raise InputError(
            f"Only fits under one loss can be overlaid, not {', '.join(sorted(losses))}."
        )
    column, entries = look_up("axis", against, AXES), []
    plot = new_figure(
        dark, against, next(iter(results.values())).measure, height=height, name="overlay"
    )
    for (name, result), colour in zip(results.items(), PALETTE * len(results)):
        steps = result.history.sort_values(column, kind="stable")
        shown = thinned(len(steps))
        x, y = steps[column].to_numpy()[shown], np.minimum.accumulate(steps.error.to_numpy())[shown]
        dash = "dashed" if steps.estimated.all() else "solid"
        entries.append(
            (shorten(name, 44), plot.line(x, y, color=colour, line_width=2, line_dash=dash))
        )
        plot.scatter(x[-1:], y[-1:], color=colour, size=8)
    add_legend(plot, entries, dark, 2)
    return plot

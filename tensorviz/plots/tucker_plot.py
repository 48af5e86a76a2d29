"""What compression costs, and how much each mode can give."""

import numpy as np
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure

from tensorviz.models.tucker import Tucker
from tensorviz.plots.theme import (
    PALETTE,
    RED,
    add_hover,
    add_legend,
    new_figure,
    plain_log_ticks,
    shorten,
    theme,
)


def compression(model: Tucker, *, dark: bool = False, height: int = 380) -> figure:
    """Draw the error against the compression ratio, for a Tucker model and those inside it."""
    plot = new_figure(dark, "compression ratio", "relative error", x_axis_type="log", height=height)
    plot.name = "compression"
    plain_log_ticks(plot.xaxis)
    source, colour = ColumnDataSource(model.tradeoff().to_dict("list")), theme(dark).accent
    plot.line("ratio", "error", source=source, color=colour, line_width=2)
    smaller = plot.scatter("ratio", "error", source=source, color=colour, size=6)
    own = plot.scatter([model.ratio], [model.error], color=RED, size=11)
    add_hover(plot, [smaller], "ranks @ranks<br>error <b>@error{%.4g}</b> at @ratio{%.1f} to 1")
    add_legend(plot, [("this model", own), ("lower ranks", smaller)], dark)
    return plot


def spectra(model: Tucker, *, dark: bool = False, height: int = 380) -> figure:
    """Draw each mode's singular values. Kept ones are filled. A cliff marks a rank."""
    plot = new_figure(dark, "direction", "singular value / ‖X‖", y_axis_type="log", height=height)
    plot.name = "spectra"
    plain_log_ticks(plot.yaxis)
    entries = []
    for (mode, values), rank, colour in zip(model.spectra.items(), model.ranks, PALETTE * 2):
        values = values[values > 1e-14][: max(30, 2 * max(model.ranks))]
        numbers = np.arange(1, len(values) + 1)
        line = plot.line(numbers, values, color=colour, line_width=2)
        plot.scatter(numbers, values, color=colour, size=6, fill_alpha=1.0 * (numbers <= rank))
        entries.append((f"{shorten(mode, 18)} (keeps {rank})", line))
    add_legend(plot, entries, dark)
    return plot

"""The shape of a loss."""

import numpy as np
from bokeh.plotting import figure

from tensorviz.losses import BINARY, REAL, Loss, as_loss
from tensorviz.plots.theme import PALETTE, add_legend, new_figure


def loss(chosen: str | Loss, *, dark: bool = False, height: int = 280) -> figure:
    """Draw a loss against the model's value, for a few entries x, each from its own least."""
    own = as_loss(chosen).adapted(np.array([-1.0, 0, 1]))
    unit = getattr(own, "delta", 1)
    entries = (
        [0, 1] if own.domain is BINARY else [k for k in (0, 1, 3) if own.domain.holds(np.array(k))]
    )
    low = 0.01 if own.nonnegative else -2 if own.domain is REAL else -4
    m = unit * np.linspace(low, 6 if own.nonnegative else 5 if own.domain is REAL else 4, 200)
    plot = new_figure(
        dark, "model value m", "loss", height=height, y_range=(0, 6 * unit**2), name="loss"
    )
    legend = []
    for x, colour in zip(unit * np.c_[entries], PALETTE):
        values = own.value(x, m) - own.value(x, own.best(x))
        legend.append((f"x = {x[0]:.3g}", plot.line(m, values, color=colour, line_width=2)))
    add_legend(plot, legend, dark)
    return plot

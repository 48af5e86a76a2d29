"""What a lesson is, and the small plots that several use."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from bokeh.plotting import figure

from tensorviz.plots.theme import GREY, PALETTE, add_legend, new_figure, plain

HEIGHT = 420


class Scene(NamedTuple):
    figures: list[Any]
    caption: str


class Lesson(NamedTuple):
    title: str
    idea: str
    formula: str
    try_this: str
    draw: Callable[..., Scene]
    """Takes a monitor, whether the theme is dark, and the controls. It may publish early scenes."""
    controls: dict[str, Any]
    """For each argument of `draw`, (least, most, step) or a list of choices."""


def titled(plot: figure, title: str) -> figure:
    plot.title.text = plain(title)
    return plot


def curves(
    x: Any, rows: np.ndarray, labels: tuple[str, str, str], dark: bool, behind: Any = ()
) -> figure:
    """One line a row, with the truth as wide grey lines behind. `labels` are title, x and y."""
    plot = titled(new_figure(dark, *labels[1:], height=HEIGHT), labels[0])
    true = [plot.line(x, row, color=GREY, alpha=0.35, line_width=7) for row in behind]
    found = [plot.line(x, row, color=c, line_width=2) for row, c in zip(rows, PALETTE)]
    add_legend(plot, [("found", found[0]), *(("true", line) for line in true[:1])], dark)
    return plot


def named_lines(
    lines: Mapping[str, tuple[Any, Any]], labels: tuple[str, str, str], dark: bool, **options: Any
) -> figure:
    plot = titled(new_figure(dark, *labels[1:], height=HEIGHT, **options), labels[0])
    entries = []
    for (name, (x, y)), colour in zip(lines.items(), PALETTE):
        entries.append((name, plot.line(x, y, color=colour, line_width=2)))
        plot.scatter(x, y, color=colour, size=6)
    add_legend(plot, entries, dark, 2)
    return plot

"""The data behind one index of a mode, with the model over it."""

from collections.abc import Mapping

import numpy as np
from bokeh.models import FixedTicker
from bokeh.plotting import figure

from tensorviz.errors import look_up
from tensorviz.models.decomposition import Decomposition, label_text, position_of
from tensorviz.plots.mode_axis import ModeAxis, extremes
from tensorviz.plots.styles import ModeStyle, choose_styles, colour_by, mode_title
from tensorviz.plots.theme import GREY, RED, add_legend, new_figure, plain, shorten, theme
from tensorviz.tensors import kruskal

MOST_LINES = 80
MOST_POINTS = 600


def raw(
    result: Decomposition, mode: str, label: object, *, along: str | None = None, dark: bool = False
) -> figure:
    """Draw one slice, such as a neuron: thin lines for its trials, their mean, and the model's.

    `along` names the mode on the horizontal axis. By default it is the first drawn as a line.
    """
    index = position_of(look_up("mode", mode, result.factors), label)
    return draw_slice(result, mode, index, choose_styles(result), along, dark)


def draw_slice(
    result: Decomposition,
    mode: str,
    index: int,
    styles: Mapping[str, ModeStyle],
    along: str | None = None,
    dark: bool = False,
    height: int = 320,
) -> figure:
    others = {name: factor for name, factor in result.factors.items() if name != mode}
    along = along or min(others, key=lambda name: (styles[name].kind != "line", -len(others[name])))
    axis = ModeAxis(look_up("other mode", along, others), ModeStyle("line"))
    across = [name for name in others if name != along]
    data = result.data.isel({mode: index}).transpose(*across, along)
    lines = np.asarray(data, float).reshape(-1, len(axis.order))[:, axis.order]
    weights = result.weights * result.factors[mode].values[index]
    units = [others[name].values.T for name in (*across, along)]
    model = kruskal.full([weights[:, None], *units]).reshape(lines.shape)[:, axis.order]
    seen = ~np.isnan(lines)
    counts = np.where(seen.any(axis=0), seen.sum(axis=0), np.nan)
    means = np.array([np.where(seen, values, 0).sum(axis=0) / counts for values in (lines, model)])

    title = f"{mode} {label_text(result.factors[mode].get_index(mode)[index])}"
    plot = new_figure(dark, mode_title(others[along]), str(data.name or "value"), height=height)
    plot.update(name="raw data")
    plot.title.text = plain(shorten(title, 44))
    _label_axis(plot, axis)
    entries = []
    if across:
        shown = np.unique(np.linspace(0, len(lines) - 1, MOST_LINES).astype(int))
        colours = np.full(len(lines), GREY)
        legend = {shorten(" × ".join(across), 20): GREY}
        if len(across) == 1 and (name := styles[across[0]].color):
            colours, legend = colour_by(name, others[across[0]][name].to_series())
        look = {"alpha": 0.35 if len(shown) > 20 else 0.7, "line_width": 0.7}
        plot.multi_line(*_thin(axis, lines[shown]), color=colours[shown].tolist(), **look)
        entries = [(text, plot.line([np.nan], [np.nan], color=c)) for text, c in legend.items()]
        if len(shown) < len(lines):
            plot.title.text = plain(f"{shorten(title, 22)} ({len(shown)} of {len(lines):,} lines)")
    xs, ys = _thin(axis, means)
    mean = plot.line(xs[0], ys[0], color=theme(dark).ink, line_width=3)
    fitted = plot.line(xs[1], ys[1], color=RED, line_width=2, line_dash=[5, 3])
    add_legend(plot, [("mean" if across else "data", mean), ("model", fitted), *entries], dark, 2)
    return plot


def _label_axis(plot: figure, axis: ModeAxis) -> None:
    places, texts = axis.ticks(260)
    plot.xaxis.ticker = FixedTicker(ticks=places.tolist())
    plot.xaxis.major_label_overrides = {x: plain(text) for x, text in zip(places.tolist(), texts)}
    if sum(map(len, texts)) > 36:
        plot.xaxis.major_label_orientation = np.pi / 3


def _thin(axis: ModeAxis, rows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    shown = extremes(rows, MOST_POINTS)
    ys = np.take_along_axis(rows, shown, axis=1)
    return list(axis.places[shown].astype(np.float32)), list(ys)

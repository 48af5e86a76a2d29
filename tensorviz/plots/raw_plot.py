"""The data behind one index of a mode, with the model over it."""

from collections.abc import Mapping
from math import prod

import numpy as np
from bokeh.models import FixedTicker
from bokeh.plotting import figure

from tensorviz.errors import look_up
from tensorviz.losses import Loss
from tensorviz.models.decomposition import Decomposition, label_text, position_of
from tensorviz.passes import is_lazy
from tensorviz.plots.mode_axis import ModeAxis, extremes
from tensorviz.plots.styles import ModeStyle, choose_styles, colour_by, mode_title
from tensorviz.plots.theme import GREY, RED, add_legend, new_figure, plain, shorten, theme
from tensorviz.tensors import kruskal
from tensorviz.tensors.intake import is_sparse
from tensorviz.tensors.slices import Lines, lines_of, spread_over, take

MOST_LINES = 80
MOST_POINTS = 600
MOST_READ = 2**22  # Entries of a slice that lies on the disk.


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
    count, chosen = prod(len(others[name]) for name in across), {}
    if is_lazy(result.data) and count * len(axis.order) > MOST_READ:
        most = max(1, int((MOST_READ / len(axis.order)) ** (1 / max(len(across), 1))))
        chosen = {name: spread_over(len(others[name]), most) for name in across}
        others = {k: f.isel(chosen, missing_dims="ignore") for k, f in others.items()}
    data = take(result.fitted_data(), {mode: np.array([index]), **chosen})
    lines = lines_of(data.transpose(mode, *across, along), MOST_LINES)
    weights = result.weights * result.factors[mode].values[index]
    units = [others[name].values.T for name in (*across, along)]
    means = np.array([lines.mean, _model_mean(result, [weights[:, None], *units], lines)])

    title = f"{mode} {label_text(result.factors[mode].get_index(mode)[index])}"
    plot = new_figure(dark, mode_title(others[along]), str(data.name or "value"), height=height)
    plot.update(name="raw data")
    plot.title.text = plain(shorten(title, 44))
    _label_axis(plot, axis)
    entries, names = [], ("mean" if across else "data", "model")
    if across:
        shown = len(lines.numbers)
        names = (f"mean of {data.size // len(axis.order):,}", "model") if chosen else names
        colours, legend = np.full(shown, GREY), {shorten(" × ".join(across), 20): GREY}
        if len(across) == 1 and (name := styles[across[0]].color):
            colours, legend = colour_by(name, others[across[0]][name].to_series())
            colours = colours[lines.numbers]
        look = {"alpha": 0.35 if shown > 20 else 0.7, "line_width": 0.7}
        plot.multi_line(*_thin(axis, lines.values), color=colours.tolist(), **look)
        entries = [(text, plot.line([np.nan], [np.nan], color=c)) for text, c in legend.items()]
        if shown < count:
            plot.title.text = plain(f"{shorten(title, 22)} ({shown} of {count:,} lines)")
        # Among mostly empty lines the mean would lie flat on zero, so the sum is shown.
        if is_sparse(data) and 0 < 20 * np.nanmax(np.abs(means), initial=0) < np.nanmax(
            np.abs(lines.values), initial=0
        ):
            means, names = means * count, ("sum", "model's sum")
    xs, ys = _thin(axis, means)
    mean = plot.line(xs[0], ys[0], color=theme(dark).ink, line_width=3)
    fitted = plot.line(xs[1], ys[1], color=RED, line_width=2, line_dash=[5, 3])
    add_legend(plot, [*zip(names, (mean, fitted)), *entries], dark, 2)
    return plot


def _model_mean(result: Decomposition, factors: kruskal.Factors, lines: Lines) -> np.ndarray:
    """Over the observed entries of all fibers, or in a huge slice over a sample of the fibers."""
    *across, along = (np.nan_to_num(factor) for factor in factors)
    shape = [factor.shape[1] for factor in across]
    if type(result.loss).mean is Loss.mean and lines.observed is None:
        return kruskal.hadamard(factor.mean(axis=1) for factor in across) @ along
    count, most = prod(shape), max(1, 2**22 // along.shape[1])
    numbers = (
        np.arange(count) if count <= most else np.random.default_rng(0).integers(count, size=most)
    )
    rows = kruskal.hadamard(f[:, k] for f, k in zip(across, np.unravel_index(numbers, shape)))
    seen = np.ones((len(numbers), 1)) if lines.observed is None else lines.observed[numbers]
    totals = (result.expected(rows.T @ along) * seen).sum(axis=0)
    return totals / np.where(seen.any(axis=0), seen.sum(axis=0), np.nan)


def _label_axis(plot: figure, axis: ModeAxis) -> None:
    places, texts = axis.ticks(260)
    plot.xaxis.ticker = FixedTicker(ticks=places.tolist())
    plot.xaxis.major_label_overrides = {x: plain(text) for x, text in zip(places.tolist(), texts)}
    if sum(map(len, texts)) > 36:
        plot.xaxis.major_label_orientation = np.pi / 3


def _thin(axis: ModeAxis, rows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    rows = rows[:, axis.order]
    shown = extremes(rows, MOST_POINTS)
    ys = np.take_along_axis(rows, shown, axis=1)
    return list(axis.places[shown].astype(np.float32)), list(ys)

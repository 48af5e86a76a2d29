"""Data, model and residual of one slice, and the slices that stand out."""

from math import prod

import numpy as np
import xarray as xr
from bokeh.models import (
    BasicTicker,
    ColorBar,
    ColumnDataSource,
    LinearColorMapper,
    PrintfTickFormatter,
    Row,
    TapTool,
)
from bokeh.palettes import RdBu11, Viridis256, interp_palette
from bokeh.plotting import figure

from tensorviz.analysis.diagnostics import known_units, leverage, residuals
from tensorviz.errors import look_up
from tensorviz.models.decomposition import Decomposition, label_text, position_of
from tensorviz.plots.mode_axis import ModeAxis
from tensorviz.plots.styles import ModeStyle, mode_title
from tensorviz.plots.theme import RED, add_hover, in_a_row, new_figure, plain, shorten, theme
from tensorviz.tensors import kruskal
from tensorviz.tensors.slices import spread_over, take

MOST_PIXELS = 300  # Along each side. Longer modes are shown by evenly spaced indices.


def heatmap(
    values: np.ndarray,
    title: str,
    limits: tuple[float, float],
    dark: bool,
    height: int,
    axes: tuple[xr.DataArray, xr.DataArray] | None = None,
) -> figure:
    """Rows run upward. Limits that mirror each other get a diverging scale. Gaps are grey."""
    names = [mode_title(axis) for axis in axes[::-1]] if axes else []
    plot = new_figure(
        dark, *[shorten(k, 30) for k in names], x_range=(0, 1), y_range=(0, 1), height=height
    )
    plot.title.text, plot.grid.visible = plain(title), False
    palette = interp_palette(RdBu11, 255) if limits[0] == -limits[1] else Viridis256
    colours = LinearColorMapper(palette, low=limits[0], high=limits[1], nan_color="#8A909966")
    image = plot.image([values.astype(np.float32)], x=0, y=0, dw=1, dh=1, color_mapper=colours)
    add_hover(plot, [image], "<b>@image{%.4g}</b>")
    look = {"background_fill_alpha": 0, "major_label_text_color": theme(dark).faint, "padding": 2}
    ticker = BasicTicker(desired_num_ticks=4)
    plot.add_layout(ColorBar(color_mapper=colours, width=9, ticker=ticker, **look), "right")
    plot.toolbar_location, plot.axis.visible = "above", axes is not None
    for drawn, factor in zip((plot.yaxis, plot.xaxis), axes or ()):
        places, texts = ModeAxis(factor, ModeStyle("bars")).ticks(190)
        drawn.ticker = places.tolist()
        drawn.major_label_overrides = {
            x: plain(shorten(k, 10)) for x, k in zip(places.tolist(), texts)
        }
        if drawn[0] in plot.below and sum(map(len, texts)) > 24:
            drawn.major_label_orientation = np.pi / 2
    return plot


def residual(result: Decomposition, mode: str, label: object, *, dark: bool = False) -> Row:
    """Draw the data, model and residual of one slice, averaged over any further modes."""
    return draw_residual(
        result, mode, position_of(look_up("mode", mode, result.factors), label), dark
    )


def draw_residual(
    result: Decomposition, mode: str, index: int, dark: bool, height: int = 290
) -> Row:
    others = sorted((k for k in result.factors if k != mode), key=lambda k: -len(result.factors[k]))
    shown = [k for k in result.factors if k in others[:2]]
    chosen = {mode: np.array([index])}
    for name in others:
        size = len(result.factors[name])
        most = MOST_PIXELS if name in shown else max(1, 2**21 // prod(map(len, chosen.values())))
        chosen[name] = spread_over(size, most)
    data = take(result.fitted_data(), chosen).as_numpy().astype(float)
    units = [unit[:, chosen[name]] for name, unit in zip(result.factors, known_units(result))]
    model = data.copy(data=result.expected(kruskal.full(kruskal.absorb(result.weights, units))))
    axes = [mode, *shown][-2:]
    rest = [name for name in data.dims if name not in axes]
    counts = data.count(rest)
    seen, fitted = data.sum(rest) / counts.where(counts > 0), model.mean(rest)
    misfit = (data - model).sum(rest) / counts.where(counts > 0)
    seen, fitted, misfit = (part.transpose(*axes) for part in (seen, fitted, misfit))
    both = np.r_[seen.values.ravel(), fitted.values.ravel()]
    low, high = np.nanmin(both), np.nanmax(both)
    peak = float(np.nan_to_num(np.abs(misfit.values)).max()) or 1.0
    labels = tuple(result.factors[name].isel({name: chosen[name]}) for name in axes)
    name = shorten(f"{mode} {label_text(result.factors[mode].get_index(mode)[index])}", 24)
    limits = (low, high if high > low else low + 1)
    parts = [
        (seen, f"Data, {name}", limits),
        (fitted, "Model", limits),
        (misfit, "Residual", (-peak, peak)),
    ]
    plots = [heatmap(part.values, title, own, dark, height, labels) for part, title, own in parts]  # type: ignore[arg-type]
    plots[0].name = "slice"
    return in_a_row(*plots)


def outliers(result: Decomposition, mode: str, *, dark: bool = False, height: int = 300) -> figure:
    """Draw each slice's leverage against its residual. Outliers lie far up or to the right."""
    pulls = leverage(result, mode)
    labels = [f"{mode} {label_text(label)}" for label in pulls.get_index(mode)]
    source = ColumnDataSource(
        {"x": pulls.values, "y": residuals(result, mode).values, "label": labels}
    )
    options = {"tools": "box_select,box_zoom,reset", "height": height, "name": "outliers"}
    plot = new_figure(dark, "leverage", "share of the residual", **options)
    plot.axis.formatter = PrintfTickFormatter(format="%.3g")
    plot.toolbar.active_drag = plot.toolbar.tools[0]
    look = {
        "color": theme(dark).accent,
        "alpha": 0.7,
        "selection_color": RED,
        "nonselection_alpha": 0.5,
    }
    points = plot.scatter("x", "y", source=source, size=8, **look)
    plot.add_tools(TapTool(mode="xor", visible=False))
    add_hover(plot, [points], "@label<br>leverage @x{%.3g}, residual @y{%.3g}")
    return plot

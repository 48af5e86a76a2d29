"""The look that all plots share, in light and dark."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from bokeh.models import (
    GlyphRenderer,
    HoverTool,
    Legend,
    LegendItem,
    PlainText,
    PrintfTickFormatter,
    Row,
)
from bokeh.plotting import figure

from tensorviz.plots.saving import add_downloads, self_displaying

FONT = "Helvetica, Arial, sans-serif"
# Okabe and Ito's colours, then two of Tol's: colour-blind readers can tell them apart.
PALETTE = ("#E69F00", "#009E73", "#56B4E9", "#CC79A7", "#0072B2", "#D55E00", "#999933", "#AA4499")
RED = "#E3242B"
GREY = "#8A9099"


class Theme(NamedTuple):
    paper: str
    ink: str
    faint: str
    accent: str


def theme(dark: bool) -> Theme:
    if dark:
        return Theme("#121212", "#E8EAED", "#A8AEB6", "#7DB7E8")
    return Theme("#FFFFFF", "#1F2328", "#5C636B", "#27618F")


def new_figure(dark: bool, x_label: str = "", y_label: str = "", **options: Any) -> figure:
    colours = theme(dark)
    defaults = {"height": 300, "sizing_mode": "stretch_width", "tools": "pan,box_zoom,reset"}
    plot = figure(
        background_fill_color=colours.paper,
        border_fill_color=colours.paper,
        outline_line_color=None,
        toolbar_location="right",
        **(defaults | options),
    )
    add_downloads(plot)
    plot.toolbar.update(logo=None, autohide=True, active_drag=None)
    for grid, axis in zip(plot.grid, plot.axis):
        grid.update(grid_line_color=GREY, grid_line_alpha=0.15)
        axis.update(
            axis_line_color=GREY,
            major_tick_line_color=GREY,
            minor_tick_line_color=None,
            major_label_text_color=colours.faint,
            axis_label_text_color=colours.ink,
            axis_label_text_font_style="normal",
        )
    plot.title.update(text_color=colours.ink, text_font_style="normal")
    plot.xaxis.axis_label, plot.yaxis.axis_label = plain(x_label), plain(y_label)
    return self_displaying(plot)


def in_a_row(*plots: figure) -> Row:
    return self_displaying(Row(children=list(plots), sizing_mode="stretch_width"))


def add_hover(
    plot: figure, renderers: Sequence[GlyphRenderer], template: str, **options: Any
) -> None:
    """The template is markup, so users' text may enter it only through @columns."""
    plot.add_tools(
        HoverTool(
            renderers=list(renderers),
            tooltips=f'<div style="font-size: 12px; max-width: 260px">{template}</div>',
            formatters=dict.fromkeys(re.findall(r"(@\w+){%", template), "printf"),
            visible=False,
            **options,
        )
    )


def plain_log_ticks(*axes: Any, mantissas: tuple[int, ...] = (1, 3)) -> None:
    """Ticks at 1, 3, 10 and so on, written as ordinary numbers."""
    ticks = [float(f"{mantissa}e{power}") for power in range(-16, 17) for mantissa in mantissas]
    for axis in axes:
        axis.ticker, axis.formatter = ticks, PrintfTickFormatter(format="%g")


def plain(text: str) -> PlainText:
    """Text that Bokeh will not typeset, whatever dollar signs it holds."""
    return PlainText(text=text)


def shorten(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def add_legend(
    plot: figure, entries: Sequence[tuple[str, GlyphRenderer]], dark: bool, columns: int = 3
) -> None:
    """A legend under the plot, where it hides no data."""
    items = [LegendItem(label={"value": text}, renderers=[sample]) for text, sample in entries]
    legend = Legend(
        items=items,
        ncols=max(1, min(columns, len(items))),
        orientation="horizontal",
        location="center",
        border_line_color=None,
        background_fill_alpha=0,
        label_text_color=theme(dark).ink,
        label_text_font_size="12px",
        spacing=10,
        padding=2,
        margin=2,
        glyph_height=12,
        label_height=12,
    )
    if items:
        plot.add_layout(legend, "below")

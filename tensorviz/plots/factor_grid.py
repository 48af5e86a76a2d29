"""The factor grid: one row a component, one column a mode.

It is a single figure, so that it redraws quickly and saves as one image.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from bokeh.core.properties import field
from bokeh.models import ColumnDataSource, TapTool
from bokeh.plotting import figure

from tensorviz.errors import look_up
from tensorviz.models.decomposition import CPModel, position_of
from tensorviz.plots.factor_column import Box, FactorColumn
from tensorviz.plots.mode_axis import ModeAxis
from tensorviz.plots.styles import ModeStyle, choose_styles, mode_title
from tensorviz.plots.theme import FONT, GREY, add_hover, add_legend, new_figure, shorten, theme
from tensorviz.tensors.kruskal import Factors

GAP = 0.03
GUTTER = 84  # Pixels at the left for each component's number and weight.
# The overlay is not clipped, so text may stand in the border.
LETTERS = {"level": "overlay", "text_font": {"value": FONT}}


class FactorGrid:
    """A grid that can be given new values, for live runs and replay."""

    def __init__(
        self,
        model: CPModel,
        styles: Mapping[str, ModeStyle],
        dark: bool = False,
        pixels: int = 620,
        tall: int = 448,
    ) -> None:
        self._theme, self._rank = theme(dark), model.rank
        self._row_height = float(np.clip(tall // model.rank, 48 * tall // 448, 120))
        self._bottom = -self._row_height * model.rank
        self.figure = plot = new_figure(
            dark, x_range=(-GAP / 3, 1 + GAP / 3), y_range=(0, 1), tools="", height=None
        )
        plot.update(min_border_left=GUTTER, min_border_bottom=14, name="factor grid")
        plot.axis.visible = plot.grid.visible = False
        self._texts: list[pd.DataFrame] = []
        self._draw_rows()
        shares = np.array([np.clip(len(f), 8, 250) ** 0.2 for f in model.factors.values()])
        widths = shares / shares.sum() * (1 - GAP * (len(shares) - 1))
        weighted = next((mode for mode, style in styles.items() if style.kind == "bars"), None)
        self.columns: dict[str, FactorColumn] = {}
        left = depth = 0.0
        for (mode, factor), width in zip(model.factors.items(), widths):
            box = Box(left, width, width * pixels, self._row_height, model.rank)
            axis = ModeAxis(factor, styles[mode])
            self.columns[mode] = FactorColumn(plot, axis, box, mode == weighted, self._theme)
            title = shorten(mode_title(factor), int(box.pixels / 8))
            depth = max(depth, self._label(axis, box, title, mode == weighted))
            left += width + GAP
        texts = pd.concat(self._texts).to_dict("list")
        plot.text(source=ColumnDataSource(texts), **{k: field(k) for k in texts}, **LETTERS)
        plot.y_range.update(start=self._bottom - depth, end=36)
        plot.frame_height = int(36 + depth - self._bottom)
        entries = [entry for column in self.columns.values() for entry in column.legend]
        longest = max((len(text) for text, _ in entries), default=1)
        add_legend(plot, entries, dark, columns=int(pixels / (6.2 * longest + 30)))
        cells = [column.cells for column in self.columns.values()]
        template = "@label<br>component @component: <b>@value{%.4g}</b>"
        add_hover(plot, cells, template, point_policy="follow_mouse")
        self.show(model.weights, model.units)

    def show(self, weights: np.ndarray, units: Factors) -> None:
        self._weights.data["text"] = [
            f"{w:,.0f}" if 100 <= w < 1e6 else f"{w:.3g}" for w in weights
        ]
        for column, unit in zip(self.columns.values(), units):
            column.show(weights, unit)

    def select(self, indices: Mapping[str, Sequence[int]]) -> None:
        for mode, column in self.columns.items():
            column.select(indices.get(mode, ()))

    def locate(self, x: float, y: float) -> tuple[str, int] | None:
        """The mode and index at a point of the figure."""
        for mode, column in self.columns.items():
            if abs(x - column.box.left - column.box.width / 2) < (column.box.width + GAP) / 2:
                row = int(np.clip(-y // self._row_height, 0, self._rank - 1))
                return mode, column.index_at(x, row)
        return None

    def _draw_rows(self) -> None:
        tops = -self._row_height * np.arange(self._rank)
        bottoms = tops - self._row_height
        self.figure.quad(-1, 2, tops - 2, bottoms + 2, color=GREY, alpha=0.09, line_width=0)
        middles, numbers = (tops + bottoms) / 2, [str(k + 1) for k in range(self._rank)]
        self._write(0, middles, numbers, 16, "center_right", bold=True, shift=-70)
        self._write(0, 4, ["weight"], 11, "bottom_right", shift=-14)
        self._weights = ColumnDataSource({"y": middles, "text": numbers})
        look = {"text_font_size": "11px", "text_color": self._theme.faint, "x_offset": -14}
        self.figure.text(0, "y", source=self._weights, anchor="center_right", **look, **LETTERS)

    def _label(self, axis: ModeAxis, box: Box, title: str, weighted: bool) -> float:
        """Write a column's title and ticks, and return the pixels needed under it."""
        sort = axis.style.sort
        remarks = ["× weight"] * weighted + [f"by {sort}"] * (sort is not None)
        middle = [box.left + box.width / 2]
        self._write(middle, [16], [title], 14, "bottom_center", bold=True)
        remark = shorten(", ".join(remarks), int(box.pixels / 5.5))
        self._write(middle, [2], [remark], 11, "bottom_center")
        places, texts = axis.ticks(box.pixels)
        x = box.left + box.width * places
        self.figure.segment(x, self._bottom + 2, x, self._bottom - 2, color=GREY)
        longest = 6.2 * max(map(len, texts), default=0)
        room = np.diff(places).min() * box.pixels if len(places) > 1 else box.pixels
        if longest + 3 < room:
            self._write(x, self._bottom - 5, texts, 11, "top_center")
            return 24
        self._write(x, self._bottom - 5, texts, 10, "center_right", angle=np.pi / 2)
        return longest + 10

    def _write(
        self,
        x: Any,
        y: Any,
        texts: list[str],
        size: int,
        anchor: str,
        bold: bool = False,
        shift: int = 0,
        angle: float = 0,
    ) -> None:
        """Collect fixed text. It is drawn as one glyph, since each glyph slows a page's opening."""
        look = {
            "text_font_size": f"{size}px",
            "text_font_style": "bold" if bold else "normal",
            "text_color": self._theme.ink if bold else self._theme.faint,
        }
        place = {"x": x, "y": y, "anchor": anchor, "x_offset": shift, "angle": angle}
        self._texts.append(pd.DataFrame({"text": texts} | place | look))


def factors(
    model: CPModel,
    *,
    color: Any = "auto",
    fill: Any = "auto",
    marks: Any = "auto",
    sort: Any = None,
    kind: Mapping[str, str] | None = None,
    selected: Mapping[str, Any] | None = None,
    bands: Mapping[str, Any] | None = None,
    dark: bool = False,
) -> figure:
    """Draw one row a component and one column a mode.

    Parameters
    ----------
    color, fill, marks
        The metadata column that colours bars and points, that fills points or leaves them open,
        and whose changes are marked. Give a list for several modes, or None for none.
    sort
        A metadata column, or "component" to group bars by their strongest component. A mapping
        from mode to either sorts only that mode.
    kind
        A mapping from mode to "bars", "line" or "points", where the suggested one does not suit.
    selected
        A mapping from mode to one or more labels to show in red.
    bands
        What `tv.analysis.bootstrap` returns.
    """
    styles = choose_styles(model, kind, color=color, fill=fill, marks=marks, sort=sort)
    grid = FactorGrid(model, styles, dark)
    grid.select(
        {
            mode: [position_of(look_up("mode", mode, model.factors), k) for k in np.ravel(labels)]
            for mode, labels in (selected or {}).items()
        }
    )
    grid.figure.add_tools(
        TapTool(renderers=[c.cells for c in grid.columns.values()], visible=False)
    )
    for mode, band in (bands or {}).items():
        look_up("mode", mode, grid.columns).show_band(model.weights, np.asarray(band).mT)
    return grid.figure

"""One column of the factor grid: one mode, with a row a component."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, GlyphRenderer
from bokeh.plotting import figure

from tensorviz.models.decomposition import label_text
from tensorviz.plots.mode_axis import ModeAxis, extremes
from tensorviz.plots.styles import changes, colour_by, level_text
from tensorviz.plots.theme import GREY, RED, Theme, shorten


class Box(NamedTuple):
    """A column's place: across in shares of the grid's width, and down in pixels."""

    left: float
    width: float
    pixels: float
    """The least width that it is likely to have on screen."""
    row_height: float
    rows: int


class FactorColumn:
    def __init__(
        self, plot: figure, axis: ModeAxis, box: Box, weighted: bool, theme: Theme
    ) -> None:
        self.axis, self.box, self.weighted = axis, box, weighted
        self.legend: list[tuple[str, GlyphRenderer]] = []
        self._plot, self._theme = plot, theme
        self._x = box.left + box.width * axis.places
        self._tops = -box.row_height * np.arange(box.rows)
        self._most = int(np.clip(12_000 / box.rows, 300, 1500))
        self._selected = np.zeros(0, int)
        self._lists_top = axis.style.kind == "bars" and (
            len(axis.labels) > self._most
            or (axis.labels.dtype.kind not in "iufMm" and len(axis.labels) > box.pixels / 10)
        )
        self._zeros, self._entries, self._lines, self._picked, self._names = (
            ColumnDataSource({name: [] for name in names.split()})
            for names in (
                "y",
                "x y zero colour fill left right top bottom",
                "xs ys",
                "x y zero",
                "y text",
            )
        )
        self._colours, self._fills = self._colour_entries()
        self._draw()
        for renderer in plot.renderers:  # A selected cell is marked, and the rest stay as they are.
            renderer.nonselection_glyph = renderer.muted_glyph = None
        look = {
            "alpha": 0,
            "nonselection_alpha": 0,
            "selection_alpha": 0.25,
            "selection_color": RED,
        }
        self.cells = plot.quad("left", "right", "top", "bottom", source=self._entries, **look)
        """Unseen cells that make thin bars and lines easy to hover over."""

    def show(self, weights: np.ndarray, unit: np.ndarray) -> None:
        rows = unit[:, self.axis.order]
        self._y, self._zero = self._heights(rows * weights[:, None] if self.weighted else rows)
        self._shown = shown = extremes(rows, self._most)
        y = np.take_along_axis(self._y, shown, axis=1).astype(np.float32)
        moving = {
            "y": y.ravel(),
            "zero": np.repeat(self._zero, shown.shape[1]).astype(np.float32),
            "value": np.take_along_axis(rows, shown, axis=1).ravel().astype(np.float32),
        }
        if "value" in self._entries.data and shown.shape == rows.shape:
            self._entries.data.update(moving)
        else:
            self._entries.data = moving | self._fixed_columns(shown)
        self._zeros.data = {"y": self._zero}
        if self.axis.style.kind == "line":
            self._lines.data = {"xs": list(self._x[shown].astype(np.float32)), "ys": list(y)}
        if self._lists_top:
            self._names.data = {"y": self._tops - 3, "text": [self._top_labels(u) for u in unit]}
        self._show_selection()

    def show_band(self, weights: np.ndarray, bounds: np.ndarray) -> None:
        """`bounds` holds the low and the high values, each component × index."""
        rows = bounds[:, :, self.axis.order] * (weights[:, None] if self.weighted else 1)
        heights = np.take_along_axis(rows * self._scale + self._zero[:, None], self._shown[None], 2)
        low, high = np.clip(heights, self._tops[:, None] - self.box.row_height, self._tops[:, None])
        x = self._x[self._shown]
        if self.axis.style.kind == "line":
            outline = list(np.c_[x, x[:, ::-1]]), list(np.c_[low, high[:, ::-1]])
            band = self._plot.patches(*outline, color=self._theme.accent, alpha=0.3, line_width=0)
        else:
            band = self._plot.segment(
                x.ravel(), low.ravel(), x.ravel(), high.ravel(), color=self._theme.ink, alpha=0.6
            )
        band.name = "band"

    def select(self, indices: Sequence[int]) -> None:
        self._selected = np.flatnonzero(np.isin(self.axis.order, indices))
        self._show_selection()

    def index_at(self, x: float, row: int) -> int:
        """The index under a click. Among bars thinner than a pixel, that is the tallest."""
        shown = self._shown[row]
        distance = np.abs(self._x[shown] - x)
        near = shown[distance <= max(distance.min(), 0.7 * self.box.width / self.box.pixels)]
        heights = np.nan_to_num(np.abs(self._y[row, near] - self._zero[row]))
        return int(self.axis.order[near[heights.argmax()]])

    def _heights(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weighted rows share one scale. Otherwise each fills its row."""
        peaks = np.nan_to_num(np.abs(rows)).max(axis=None if self.weighted else 1, keepdims=True)
        rows = rows / np.where(peaks > 0, peaks, 1)
        finite = np.nan_to_num(rows)
        low, high = min(finite.min(), 0), max(finite.max(), 0)
        scale = (self.box.row_height - (26 if self._lists_top else 16)) / ((high - low) or 1)
        self._scale = scale / np.where(peaks > 0, peaks, 1)
        zero = self._tops - self.box.row_height + 8 - low * scale
        return zero[:, None] + rows * scale, zero

    def _fixed_columns(self, shown: np.ndarray) -> dict[str, Any]:
        x, indices = self._x[shown], self.axis.order[shown.ravel()]
        between = (x[:, 1:] + x[:, :-1]) / 2
        row = np.repeat(np.arange(len(shown)), shown.shape[1])
        right = self.box.left + self.box.width
        return {
            "x": x.ravel(),
            "left": np.insert(between, 0, self.box.left, axis=1).ravel(),
            "right": np.insert(between, between.shape[1], right, axis=1).ravel(),
            "top": self._tops[row],
            "bottom": self._tops[row] - self.box.row_height,
            "component": row + 1,
            "label": self.axis.descriptions(indices).tolist(),
            "colour": self._colours[indices].tolist(),
            "fill": self._fills[indices],
        }

    def _show_selection(self) -> None:
        chosen = self._selected
        if len(chosen) or len(self._picked.data["x"]):
            self._picked.data = {
                "x": np.tile(self._x[chosen], self.box.rows),
                "y": self._y[:, chosen].ravel(),
                "zero": np.repeat(self._zero, len(chosen)),
            }

    def _top_labels(self, unit: np.ndarray) -> str:
        sizes = np.nan_to_num(np.abs(unit))
        top = np.argpartition(-sizes, 4)[:4]
        top = top[np.argsort(-sizes[top])]
        labels = self.axis.labels[top[sizes[top] > 0.1 * sizes.max()]]
        return shorten(", ".join(map(label_text, labels)), int(self.box.pixels / 5.5))

    def _colour_entries(self) -> tuple[np.ndarray, np.ndarray]:
        style, size = self.axis.style, len(self.axis.labels)
        colours, fills = np.full(size, self._theme.accent), np.full(size, 0.9)
        if style.color and style.kind != "line":
            colours, legend = colour_by(style.color, self.axis.metadata[style.color])
            marker = "circle" if style.kind == "points" else "square"
            for text, colour in legend.items():
                self._explain(text, marker=marker, color=colour)
        if style.fill and style.kind == "points":
            codes, levels = pd.factorize(self.axis.metadata[style.fill], sort=True)
            fills = np.where(codes == len(levels) - 1, 0.9, 0)
            for level, alpha in zip(levels[::-1], (0.9, 0)):
                self._explain(level_text(style.fill, level), color=GREY, fill_alpha=alpha)
        return colours, fills

    def _explain(self, text: str, **look: Any) -> None:
        self.legend.append((text, self._plot.scatter([np.nan], [np.nan], size=8, **look)))

    def _draw(self) -> None:
        plot, box, style, size = self._plot, self.box, self.axis.style, len(self.axis.labels)
        dash = "solid" if style.kind == "bars" else "dashed"
        ends = {"x0": box.left, "x1": box.left + box.width}
        plot.segment(**ends, y0="y", y1="y", source=self._zeros, color=GREY, line_dash=dash)
        if style.marks:
            self._mark_changes(style.marks)
        bar = {"x": "x", "top": "y", "bottom": "zero", "width": 0.75 * box.width / size}
        if style.kind == "bars":
            plot.vbar(**bar, source=self._entries, color="colour", line_width=0.6)
            plot.vbar(**bar, source=self._picked, color=RED, line_width=2 if size > 60 else 0.6)
        if style.kind == "line":
            plot.multi_line(
                "xs", "ys", source=self._lines, color=self._theme.accent, line_width=1.8
            )
        if style.kind == "points" or (style.kind == "line" and size <= 24):
            dot = {"size": 3.6 if size > 100 else 5, "line_width": 0.8, "fill_alpha": "fill"}
            plot.scatter("x", "y", source=self._entries, color="colour", **dot)
        if style.kind != "bars" or size > 60:
            dot = {"size": 4 if style.kind == "bars" else 7}
            plot.scatter("x", "y", source=self._picked, color=RED, **dot)
        small = {"text_font_size": "10px", "text_color": self._theme.faint, "anchor": "top_left"}
        plot.text(box.left, "y", "text", source=self._names, **small)

    def _mark_changes(self, name: str) -> None:
        at = changes(self.axis.metadata[name].iloc[self.axis.order])
        x = (self._x[at] + self._x[at - 1]) / 2
        bottom = -self.box.rows * self.box.row_height
        look = {"color": self._theme.ink, "line_dash": "dotted", "line_alpha": 0.7}
        if len(x):
            marks = self._plot.segment(x, 0, x, bottom, **look)
            self.legend.append((f"{shorten(name, 18)} changes", marks))

"""A 3D box that turns when dragged. The browser does the turning, so it works in any saved page."""

from itertools import product
from typing import Any

import numpy as np
from bokeh.core.properties import expr
from bokeh.events import Pan, PanStart
from bokeh.models import ColumnDataSource, CustomJS, CustomJSExpr, GlyphRenderer

from tensorviz.plots.mode_axis import round_numbers
from tensorviz.plots.theme import GREY, new_figure, shorten, theme

# `out` is an expression in across, up and near, which run from about -1 to 1.
_TURN = """
const [yaw, pitch] = view.tags
const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)]
const [xs, ys, zs] = ["x", "y", "z"].map(name => this.data[name + suffix])
return Float32Array.from(xs, (x, i) => {
    const away = sy * x + cy * ys[i]
    const near = sp * zs[i] - cp * away
    const across = (cy * x - sy * ys[i]) / (1 - 0.1 * near)
    const up = (cp * zs[i] + sp * away) / (1 - 0.1 * near)
    return %s
})
"""
_DRAG = """
const [yaw, pitch, left, top] = view.tags
const moved = cb_obj.event_name == "pan"
view.tags = [
    yaw + moved * (cb_obj.sx - left) / 120,
    Math.max(-1.5, Math.min(1.5, pitch + moved * (cb_obj.sy - top) / 120)),
    cb_obj.sx,
    cb_obj.sy,
]
for (const source of sources) source.change.emit()
"""


class Scene:
    def __init__(
        self, low: np.ndarray, high: np.ndarray, names: list[str], dark: bool, height: int
    ) -> None:
        self._middle, self._half = (low + high) / 2, (high - low) / 2
        self.figure = plot = new_figure(dark, frame_height=height, height=None, tools="")
        # Two unseen corners fix the view, and keep it square at any width.
        corners = plot.scatter([-2.1, 2.1], [-1.85, 1.75], alpha=0)
        for span in (plot.x_range, plot.y_range):
            span.update(renderers=[corners], range_padding=0)
        plot.match_aspect = True
        plot.axis.visible = plot.grid.visible = False
        plot.stylesheets = [".bk-events { cursor: grab }"]
        self._view = ColumnDataSource(tags=[-0.5, 0.4, 0, 0], syncable=False, name="view")
        self._drag = CustomJS(args={"view": self._view, "sources": []}, code=_DRAG)
        plot.js_on_event(PanStart, self._drag)
        plot.js_on_event(Pan, self._drag)
        self._draw_box(low, high, names, theme(dark).ink, theme(dark).faint)

    def columns(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip("xyz", ((points - self._middle) / self._half).T.astype(np.float32)))

    def scatter(
        self, source: ColumnDataSource, size: float, fade: bool, **look: Any
    ) -> GlyphRenderer:
        """Markers that grow, and if asked darken, as they come near."""
        if fade:
            look["line_alpha"] = self._turned("Math.max(0.15, Math.min(1, 0.6 + 0.4 * near))")
        sizes = self._turned(f"{size} * Math.max(0.4, Math.min(1.5, 1 + 0.25 * near))")
        return self.figure.scatter(**self._placed(source), size=sizes, **look)

    def _turned(self, out: str, suffix: str = "") -> Any:
        return expr(CustomJSExpr(args={"view": self._view, "suffix": suffix}, code=_TURN % out))

    def _placed(
        self, source: ColumnDataSource, suffixes: tuple[str, ...] = ("",)
    ) -> dict[str, Any]:
        self._drag.args = self._drag.args | {"sources": [*self._drag.args["sources"], source]}
        places = {f"x{k}": self._turned("across", k) for k in suffixes}
        return places | {f"y{k}": self._turned("up", k) for k in suffixes} | {"source": source}

    def _draw_box(
        self, low: np.ndarray, high: np.ndarray, names: list[str], ink: str, faint: str
    ) -> None:
        corners = np.array(list(product([-1.0, 1.0], repeat=3)))
        edges = [
            (a, b, 0.3)
            for a in corners
            for b in corners
            if np.abs(a - b).sum() == (b - a).sum() == 2
        ]
        texts = []
        # Each axis runs along one edge, with its labels pushed outward.
        for axis, (edge, out) in enumerate(
            [((0, -1, -1), (0, -1, -0.6)), ((1, 0, -1), (1, 0, -0.6)), ((-1, -1, 0), (-1, -0.6, 0))]
        ):
            along, push = np.eye(3)[axis], np.array(out)
            edges.append((edge - along, edge + along, 1))
            for value in round_numbers(low[axis], high[axis], 4):
                place = edge + along * (value - self._middle[axis]) / self._half[axis]
                edges.append((place, place + 0.04 * push, 1))
                texts.append((place + 0.15 * push, f"{value:.10g}", faint))
            title = edge + 1.2 * along + 0.1 * push if axis == 2 else edge + 0.42 * push
            texts.append((title, shorten(names[axis], 20), ink))
        starts, ends, alphas = map(np.array, zip(*edges))
        lines = {f"{k}0": v for k, v in zip("xyz", starts.T)} | {
            f"{k}1": v for k, v in zip("xyz", ends.T)
        }
        source = ColumnDataSource(lines | {"alpha": alphas})
        self.figure.segment(**self._placed(source, ("0", "1")), color=GREY, alpha="alpha")
        places, words, colours = zip(*texts)
        labels = dict(zip("xyz", np.transpose(places))) | {
            "text": list(words),
            "colour": list(colours),
        }
        look = {"text_color": "colour", "text_font_size": "12px", "anchor": "center"}
        self.figure.text(**self._placed(ColumnDataSource(labels)), level="overlay", **look)

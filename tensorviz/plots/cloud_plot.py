"""A point cloud in 2D or 3D, with the true and the recovered means on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.models import ColumnDataSource
from bokeh.palettes import Category20_20
from bokeh.plotting import figure

from tensorviz.errors import InputError, look_up
from tensorviz.models.mixture import Mixture, MixtureModel, pair_means
from tensorviz.plots.projection import choose_projection
from tensorviz.plots.scene import Scene
from tensorviz.plots.styles import colour_by, metadata
from tensorviz.plots.theme import GREY, PALETTE, add_hover, add_legend, new_figure, plain, theme
from tensorviz.simulate import truth as planted
from tensorviz.tensors.cloud import COLUMN, POINT, as_points

FOUND = "found cluster"
MOST_POINTS = 3000


def truth_of(points: xr.DataArray) -> MixtureModel | None:
    """The planted mixture, if the points are simulated and still have all their columns."""
    model = planted(points) if "simulation" in points.attrs else None
    fits = isinstance(model, MixtureModel) and len(model.columns) == points.shape[1]
    return model if fits else None


class CloudPlot:
    """A cloud whose recovered means can be moved, for live runs and replay."""

    def __init__(
        self,
        points: xr.DataArray,
        model: MixtureModel | None,
        color: str | None = FOUND,
        onto: str | Sequence[str] | None = None,
        dimensions: int = 3,
        dark: bool = False,
        height: int = 480,
    ) -> None:
        rows = np.random.default_rng(0).choice(len(points), min(len(points), MOST_POINTS), False)
        shown, self._truth = points.isel({POINT: np.sort(rows)}), truth_of(points)
        shown = shown.compute().dropna(POINT)
        values, known = shown.values.astype(float), self._truth or model
        columns = [str(name) for name in points[COLUMN].values]
        self._project = choose_projection(
            values, columns, known.means if known else None, onto, dimensions
        )
        self._ink, self._scene = theme(dark).ink, None
        places = self._project(values)
        self._frame(places, dark, height)
        self.figure.name = "cloud"
        if len(points) > MOST_POINTS:
            count = max(len(points), getattr(model, "count", 0))
            self.figure.title.text = plain(f"{len(shown):,} of {count:,} points, at random")
        colours, legend = self._colour(shown, model, color)
        cloud = ColumnDataSource(self._columns(places) | {"colour": colours.tolist()})
        self._scatter(cloud, 6, True, line_color="colour", fill_color=None)
        entries = [
            (text, self._sample(line_color=c, fill_color=None)) for text, c in legend.items()
        ]
        if self._truth is not None:
            count = len(self._truth.means)
            fills = _palette(count) if color in (FOUND, "cluster") else np.full(count, GREY)
            true = self._columns(self._project(self._truth.means)) | {"colour": fills.tolist()}
            self._scatter(ColumnDataSource(true), 24, False, color="colour", line_color=self._ink)
            entries.append(("true mean", self._sample(color=GREY, line_color=self._ink)))
        self._means = ColumnDataSource({k: [] for k in ("x", "y", "z", "number", "weight")})
        square = {"marker": "square", "fill_color": self._ink, "line_color": theme(dark).paper}
        found = self._scatter(self._means, 12, False, line_width=1.5, name="means", **square)
        add_hover(self.figure, [found], "component @number<br>weight <b>@weight{%.3f}</b>")
        add_legend(self.figure, [*entries, ("recovered mean", self._sample(**square))], dark, 3)
        if model is not None:
            self.show(model.means, model.weights)

    def show(self, means: np.ndarray, weights: np.ndarray) -> None:
        about = {"number": np.arange(len(means)), "weight": weights}
        self._means.data = self._columns(self._project(means)) | about

    def _frame(self, places: np.ndarray, dark: bool, height: int) -> None:
        names, low, high = self._project.names, places.min(axis=0), places.max(axis=0)
        half = np.where(high > low, 0.52 * (high - low), 1)
        half = np.full_like(half, half.max()) if self._project.comparable else half
        if len(names) == 3:
            self._scene = Scene(
                (low + high) / 2 - half, (low + high) / 2 + half, names, dark, height
            )
            self.figure = self._scene.figure
        else:
            self.figure = new_figure(dark, *names, height=height + 50)
            self.figure.match_aspect = self._project.comparable and len(names) == 2
            self.figure.yaxis.visible = len(names) == 2

    def _columns(self, places: np.ndarray) -> dict[str, Any]:
        if self._scene is not None:
            return self._scene.columns(places)
        # A single column is spread upward at random, so that its points can be told apart.
        jitter = np.random.default_rng(0).normal(size=len(places)) * (len(places) > 40)
        return {"x": places[:, 0], "y": places[:, 1] if places.shape[1] > 1 else jitter}

    def _scatter(self, source: ColumnDataSource, size: int, fade: bool, **look: Any) -> Any:
        if self._scene is not None:
            return self._scene.scatter(source, size, fade, **look)
        look |= {"line_alpha": 0.7} if fade else {}
        return self.figure.scatter("x", "y", source=source, size=size, **look)

    def _sample(self, **look: Any) -> Any:
        return self.figure.scatter([np.nan], [np.nan], size=9, **look)

    def _colour(
        self, shown: xr.DataArray, model: MixtureModel | None, color: str | None
    ) -> tuple[np.ndarray, dict[str, str]]:
        if color is None or (color == FOUND and model is None):
            return np.full(len(shown), GREY), {"points": GREY}
        if color == FOUND and model is not None:
            count = len(model.means)
            shades = np.arange(count)
            if self._truth is not None and len(self._truth.means) == count:
                shades = pair_means(self._truth.means, model.means)[0]
            palette, labels = _palette(count)[shades], model.predict(shown.values)
            names = "found"
        elif color == "cluster" and self._truth is not None:
            palette, labels, names = _palette(len(self._truth.means)), shown[color].values, "true"
        else:
            column: pd.Series = look_up("column", color, {FOUND: None} | metadata(shown))
            return colour_by(color, column)
        legend = {f"{names} cluster {k}": str(colour) for k, colour in enumerate(palette)}
        return palette[labels], legend if len(legend) <= 9 else {f"points by {names} cluster": GREY}


def _palette(count: int) -> np.ndarray:
    return np.resize([*PALETTE, *Category20_20], count)


def mixture(
    result: Mixture | Any,
    *,
    color: str | None = FOUND,
    onto: str | Sequence[str] | None = None,
    dimensions: int = 3,
    dark: bool = False,
) -> figure:
    """Draw a fitted mixture, or bare points. In 3 dimensions, drag to turn the cloud.

    `color` is "found cluster" or a metadata column. `onto` is "span of the means", "principal
    components", or 2 or 3 column names. Simulated points show their true means too.
    """
    points, model = (
        (result.data, result) if isinstance(result, Mixture) else (as_points(result), None)
    )
    if points is None:
        raise InputError("This result was saved without its points. Save with include_data=True.")
    return CloudPlot(points, model, color, onto, dimensions, dark).figure

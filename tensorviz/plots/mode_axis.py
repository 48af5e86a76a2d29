"""Where a mode's indices lie along an axis, and what is written under them."""

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.models.decomposition import label_text
from tensorviz.plots.styles import BY_COMPONENT, ModeStyle, changes, level_text, metadata
from tensorviz.plots.theme import shorten


class ModeAxis:
    """Places from 0 to 1 for the indices of a mode, in the order in which they are drawn."""

    def __init__(self, factor: xr.DataArray, style: ModeStyle) -> None:
        self.mode, self.style = str(factor.dims[0]), style
        self.labels = factor.get_index(self.mode)
        self.metadata = metadata(factor)
        self.numeric = self.labels.dtype.kind in "iuf" and style.sort is None
        self.to_scale = self.numeric and style.kind == "line" and self.labels.is_unique
        if self.to_scale and 2 < len(self.labels) <= 24:  # Doses in powers would pile up at zero.
            gaps = np.diff(np.sort(self.labels.to_numpy(float)))
            self.to_scale = bool(gaps.max() < 20 * gaps.min())
        self.order = self._sort(np.nan_to_num(factor.values))
        """The index drawn first, second and so on."""
        self._steps = np.arange(len(self.labels), dtype=float)
        if self.to_scale:
            self._steps = self.labels.to_numpy(float)[self.order]
        half = 0.5 * (np.diff(self._steps).min() if len(self._steps) > 1 else 1)
        self._limits = [self._steps[0] - half, self._steps[-1] + half]
        self.places = np.interp(self._steps, self._limits, [0, 1])

    def ticks(self, pixels: float) -> tuple[np.ndarray, list[str]]:
        """As many places and texts as fit the width."""
        size, sort = len(self.labels), self.style.sort
        counts_rows = self.numeric and size > 12 and (np.diff(self.labels) == 1).all()
        if (self.to_scale and size > 4) or counts_rows:
            steps = self.labels.to_numpy(float)[self.order]
            values = round_numbers(steps[0], steps[-1], max(3, int(pixels / 40)))
            return np.interp(values, steps, self.places), [f"{value:.10g}" for value in values]
        if sort in self.metadata and self.metadata[sort].nunique() <= pixels / 14:
            column = self.metadata[sort].iloc[self.order]
            edges = np.r_[0, changes(column), size]
            texts = [shorten(label_text(level), 20) for level in column.iloc[edges[:-1]]]
            return (edges[:-1] + edges[1:]) / (2 * size), texts
        if size <= pixels / 10:
            shown = np.arange(size)
        elif self.labels.dtype.kind in "iufMm" and sort is None:
            shown = np.unique(np.linspace(0, size - 1, 4).astype(int))
        else:
            shown = np.arange(0)
        return self.places[shown], [
            shorten(label_text(k), 20) for k in self.labels[self.order[shown]]
        ]

    def descriptions(self, indices: np.ndarray) -> np.ndarray:
        """The label and metadata of some indices, for hover."""
        distinct, inverse = np.unique(indices, return_inverse=True)
        parts = [[f"{self.mode} {label_text(label)}" for label in self.labels[distinct]]]
        for name, column in list(self.metadata.items())[:5]:
            parts.append([level_text(name, level) for level in column.iloc[distinct]])
        return np.array([", ".join(texts) for texts in zip(*parts)], object)[inverse]

    def _sort(self, values: np.ndarray) -> np.ndarray:
        if self.style.sort == BY_COMPONENT:
            return np.lexsort((-np.abs(values).max(axis=1), np.abs(values).argmax(axis=1)))
        if self.style.sort is not None:
            codes = pd.factorize(self.metadata[self.style.sort], sort=True)[0]
            return np.argsort(codes, kind="stable")
        return np.argsort(self.labels) if self.to_scale else np.arange(len(self.labels))


def round_numbers(low: float, high: float, most: int) -> np.ndarray:
    """At most about `most` round numbers between two values."""
    rough = (high - low) / most
    power = 10 ** np.floor(np.log10(rough))
    step = power * min(m for m in (1, 2, 5, 10) if m * power >= rough * 0.999)
    return np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0


def extremes(rows: np.ndarray, most: int) -> np.ndarray:
    """For each row, the positions to draw: all, or the least and greatest of each stretch."""
    count, size = rows.shape
    if size <= most:
        return np.broadcast_to(np.arange(size), rows.shape)
    stretch = -(-2 * size // most)
    padded = np.pad(np.nan_to_num(rows), ((0, 0), (0, -size % stretch)), "edge")
    padded = padded.reshape(count, -1, stretch)
    pairs = np.sort(np.stack([padded.argmin(axis=2), padded.argmax(axis=2)], axis=2))
    return (pairs + np.c_[0:size:stretch]).reshape(count, -1)

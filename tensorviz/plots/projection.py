"""Two or three directions in which to look at a cloud."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorviz.errors import InputError, look_up
from tensorviz.solvers.mixture.starts import Subspace

MEANS, PRINCIPAL = "span of the means", "principal components"


@dataclass(frozen=True)
class Projection:
    centre: np.ndarray
    directions: np.ndarray
    names: list[str]
    comparable: bool
    """Whether all directions have the same unit, so that they should be drawn to one scale."""

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.directions.T


def choose_projection(
    points: np.ndarray,
    columns: Sequence[str],
    means: np.ndarray | None,
    onto: str | Sequence[str] | None,
    dimensions: int,
) -> Projection:
    """Without `onto`, few columns are shown as they are, and many on the span of the means."""
    if dimensions not in (2, 3):
        raise InputError(f"dimensions must be 2 or 3, not {dimensions!r}.")
    size, spread = len(columns), points.std(axis=0)
    dimensions = min(dimensions, size)
    mixed_units = spread.max() > 5 * spread[spread > 0].min(initial=np.inf)
    if onto is None:
        onto = list(columns) if size <= dimensions else MEANS
    if not isinstance(onto, str):
        chosen = [look_up("column", str(k), dict(zip(columns, range(size)))) for k in onto]
        if not min(size, 2) <= len(chosen) <= 3:
            raise InputError(f"Choose 2 or 3 columns to show, not {len(chosen)}.")
        names = [
            columns[k] if not columns[k].isdecimal() else f"column {columns[k]}" for k in chosen
        ]
        directions = (np.c_[chosen] == np.arange(size)).astype(float)
        return Projection(np.zeros(size), directions, names, not mixed_units)
    look_up("projection", onto, dict.fromkeys([MEANS, PRINCIPAL]))
    centre = points.mean(axis=0)
    scale = np.where(spread > 0, spread, 1) if mixed_units else np.ones(size)
    scaled, spanned = (points - centre) / scale, np.zeros((0, size))
    if onto == MEANS and means is not None:
        _, lengths, axes = np.linalg.svd((means - means.mean(axis=0)) / scale, full_matrices=False)
        spanned = axes[lengths > 1e-9 * lengths[0]][:dimensions]
    rest = Subspace(scaled - scaled @ spanned.T @ spanned, dimensions, np.random.default_rng(0))
    names = [f"means {k + 1}" for k in range(len(spanned))] + ["PC 1", "PC 2", "PC 3"]
    directions = np.r_[spanned, rest.basis][:dimensions] / scale
    return Projection(centre, directions, names[:dimensions], True)

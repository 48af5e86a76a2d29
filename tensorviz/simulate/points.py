"""Simulated Gaussian mixtures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, look_up, whole_number
from tensorviz.memory import check_memory
from tensorviz.models.mixture import MixtureModel
from tensorviz.simulate.planting import noise_stream, plant, planter, share
from tensorviz.solvers.mixture.em import EQUAL
from tensorviz.tensors.cloud import COLUMN, POINT

PRESETS: dict[str, dict[str, Any]] = {
    "easy 3D": {"n": 3, "noise": 0.12},
    "hard 3D": {"n": 3, "noise": 0.35},
    "easy 2D": {"n": 2, "noise": 0.12},
    "hard 2D": {"n": 2, "noise": 0.35},
    "published 1": {"n": 100, "p": 1000, "r": 5, "noise": 0.05},
    "published 2": {"n": 300, "p": 1000, "r": 5, "noise": 0.05},
    "published 3": {"n": 75, "p": 1000, "r": 5, "noise": 0.05},
    "published 4": {"n": 1000, "p": 10_000, "r": 5, "noise": 0.05},
}
"""The published comparisons use a moment of order 3, and of order 4 for the third size."""


def mixture(
    n: int = 3,
    p: int = 1000,
    r: int = 3,
    *,
    noise: float = 0.15,
    separation: float = 1.0,
    weights: str | Sequence[float] = "equal",
    seed: int = 0,
) -> xr.DataArray:
    """Simulate p points in n dimensions from r round Gaussians, with metadata `cluster`.

    `noise` is the standard deviation in each dimension, and `separation` the distance between
    the closest two means. `weights` is "equal", "unequal" (from 4 down to 1) or r numbers.
    """
    n, p, r = whole_number("n", n), whole_number("p", p), whole_number("r", r, most=1000)
    check_memory(16.0 * n * p, "This cloud", "Choose fewer points or dimensions.")
    if isinstance(weights, str):
        weights = np.linspace(
            look_up("weighting", weights, {"equal": 1, "unequal": 4}), 1, r
        ).tolist()
    if len(weights) != r or not min(weights) > 0:
        raise InputError(f"weights must be {r} positive numbers, not {weights}.")
    sizes = {"noise": share("noise", noise, np.inf), "gap": share("separation", separation, np.inf)}
    model, attrs = plant(clusters, "Gaussian mixture", seed, n=n, weights=list(weights), **sizes)
    rng = noise_stream(seed)
    labels = rng.choice(r, p, p=model.weights)
    values = rng.normal(0, noise, (p, n))
    values += model.means[labels]
    return xr.DataArray(
        values, dims=(POINT, COLUMN), coords={"cluster": (POINT, labels)}, attrs=attrs
    )


def mixture_preset(name: str, seed: int = 0) -> xr.DataArray:
    """One of the `PRESETS`: "easy 2D", "hard 3D", "published 1" and so on."""
    return mixture(**look_up("preset", name, PRESETS), seed=seed)


@planter
def clusters(
    rng: np.random.Generator, n: int, weights: list[float], noise: float, gap: float
) -> MixtureModel:
    count = len(weights)
    options = rng.standard_normal((count, 8, n))
    if count <= n:  # Directions at wide angles, with lengths that differ.
        axes = np.linalg.qr(options[:, 0].T).Q.T
        options = ((axes + 0.5 * axes.mean(axis=0)) * rng.uniform(0.8, 1.3, (count, 1)))[:, None]
    means, closest = options[:, 0].copy(), np.inf
    for k in range(1, count):
        room = np.linalg.norm(options[k, :, None] - means[:k], axis=2).min(axis=1)
        means[k], closest = options[k, room.argmax()], min(closest, room.max())
    return MixtureModel(
        means=means * (gap / closest if count > 1 else 1),
        weights=np.array(weights) / sum(weights),
        spread=np.full(means.shape, noise),
        correlations=None,
        shape=EQUAL,
        columns=tuple(map(str, range(n))),
    )

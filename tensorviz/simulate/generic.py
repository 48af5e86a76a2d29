"""Simulated tensors of a chosen difficulty."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.memory import check_memory
from tensorviz.models.decomposition import CPModel
from tensorviz.simulate.planting import (
    add_noise,
    noise_stream,
    plant,
    planted_model,
    planter,
    share,
)
from tensorviz.tensors.intake import mode_names


def collinear(
    shape: Sequence[int] = (60, 50, 40),
    rank: int = 4,
    *,
    cosine: float = 0.9,
    noise: float = 0.01,
    missing: float = 0.0,
    seed: int = 0,
) -> xr.DataArray:
    """Simulate a tensor whose factors meet at a given cosine in every mode.

    A mode shorter than the rank cannot hold that cosine exactly, and has it on average. `noise`
    is the norm of the noise over that of the signal, and `missing` the share of NaN entries.
    """
    sizes = [whole_number("each size in shape", size) for size in shape]
    if len(sizes) < 2:
        raise InputError(f"shape needs at least 2 sizes, not {tuple(shape)}.")
    check_memory(24.0 * np.prod(sizes, dtype=float), "This tensor", "Choose a smaller shape.")
    settings = {"rank": whole_number("rank", rank), "cosine": share("cosine", cosine)}
    model, attrs = plant(equal_angles, "collinear tensor", seed, shape=sizes, **settings)
    data, rng = model.reconstruct().rename("value").assign_attrs(attrs), noise_stream(seed)
    add_noise(data.values, noise, rng)
    if share("missing", missing) > 0:
        data.values[rng.random(data.shape) < missing] = np.nan
    return data


@planter
def equal_angles(rng: np.random.Generator, shape: list[int], rank: int, cosine: float) -> CPModel:
    mixing = np.linalg.cholesky(cosine + (1 - cosine) * np.eye(rank))
    factors = []
    for size in shape:
        vectors = rng.standard_normal((size, rank))
        factor = mixing @ (np.linalg.qr(vectors).Q if size >= rank else vectors).T
        factors.append(factor / np.linalg.norm(factor, axis=1, keepdims=True))
    factors[0] *= np.c_[np.linspace(1, 0.5, rank)] * np.sqrt(np.prod(shape, dtype=float))
    return planted_model(factors, dict(zip(mode_names(len(shape)), map(np.arange, shape))))

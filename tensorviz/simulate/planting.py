"""How simulated data carries its truth.

The data holds the settings that planted it, as text. So it can be saved and sliced like any
DataArray, and the truth is planted again on request.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.models.canonical import canonical
from tensorviz.models.decomposition import CPModel, label_factors
from tensorviz.tensors import kruskal
from tensorviz.tensors.kruskal import Factors

Planter = TypeVar("Planter", bound=Callable[..., Any])
_PLANTERS: dict[str, Callable[..., Any]] = {}


def planter(function: Planter) -> Planter:
    """Register a function from a random generator and settings to a truth."""
    _PLANTERS[function.__name__] = function
    return function


def plant(function: Callable[..., Any], title: str, seed: int, **settings: Any) -> tuple[Any, dict]:
    """The truth, and the attributes from which `truth` finds it again."""
    recipe = {"planter": function.__name__, "seed": whole_number("seed", seed, 0), **settings}
    text = json.dumps(recipe, default=lambda value: np.asarray(value).tolist())
    return _follow(text), {"title": f"Simulated {title}", "simulation": text}


def noise_stream(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def truth(data: xr.DataArray) -> Any:
    """What was planted in simulated data: a model with `weights`, `factors` and `reconstruct()`."""
    if "simulation" not in getattr(data, "attrs", {}):
        raise InputError("This data has no planted truth. Only what tv.simulate returns has one.")
    planted = _follow(data.attrs["simulation"])
    if not isinstance(planted, CPModel):
        return planted
    if set(data.dims) != set(planted.factors):
        raise InputError(f"The truth has the modes {list(planted.factors)}, and the data does not.")
    rows = [planted.factors[str(mode)].sel({mode: data[mode].values}) for mode in data.dims]
    norms, units = kruskal.normalize([row.values.T for row in rows])
    return replace(planted, weights=planted.weights * norms, factors=label_factors(units, data))


def planted_model(factors: Factors, modes: dict[str, Any], **metadata: Any) -> CPModel:
    shape = [len(factor.T) for factor in factors]
    template = xr.DataArray(np.broadcast_to(0.0, shape), dims=list(modes), coords=modes | metadata)
    weights, units = canonical(factors, [bool(factor.min() >= 0) for factor in factors])
    return CPModel(weights, label_factors(units, template))


def add_noise(signal: np.ndarray, level: float, rng: np.random.Generator) -> None:
    """Add Gaussian noise whose norm is about `level` times the signal's, in place."""
    if share("noise", level, most=np.inf) > 0:
        spread = level * np.linalg.norm(signal) / np.sqrt(signal.size)
        for part in np.array_split(signal, min(len(signal), 16)):
            part += rng.normal(0, spread, part.shape)


def share(name: str, value: float, most: float = 1) -> float:
    if not 0 <= value < most:
        below = f" and below {most}" if np.isfinite(most) else ""
        raise InputError(f"{name} must be at least 0{below}, not {value}.")
    return float(value)


def bump(axis: np.ndarray, centres: Any, widths: Any) -> np.ndarray:
    """One Gaussian bump a row."""
    return np.exp(-0.5 * ((axis - np.c_[centres]) / np.c_[widths]) ** 2)


def _follow(recipe: str) -> Any:
    settings = json.loads(recipe)
    function, seed = _PLANTERS[settings.pop("planter")], settings.pop("seed")
    return function(np.random.default_rng([seed, 0]), **settings)

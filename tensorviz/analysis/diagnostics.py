"""Whether to trust a fit. Each function says how to read its number."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, look_up
from tensorviz.losses import Gaussian
from tensorviz.models.decomposition import CPModel, Decomposition, coords_of
from tensorviz.tensors import kruskal
from tensorviz.tensors.base import Stored, Terms
from tensorviz.tensors.intake import COMPONENT
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.kruskal import Factors


def known_units(model: CPModel) -> Factors:
    return [np.nan_to_num(unit) for unit in model.units]


def factor_match(
    one: CPModel, other: CPModel, *, skip: str | None = None, weights: bool = True
) -> float:
    """How alike two models are, from 0 to 1, whatever their order and signs.

    It is the mean over paired components of the product of their cosines in all modes but `skip`,
    lowered by any difference in weight. Above 0.95 they are the same, and below 0.8 they differ.
    """
    if skip is not None:
        look_up("mode", skip, one.factors)
    kept = [k for k, mode in enumerate(one.factors) if mode != skip]
    left, right = _comparable(one, other, kept)
    if weights and skip is None:
        return match_score(kruskal.absorb(one.weights, left), kruskal.absorb(other.weights, right))
    return match_score(left, right)


def match_score(left: Factors, right: Factors) -> float:
    from scipy.optimize import linear_sum_assignment

    (a, left), (b, right) = kruskal.normalize(left), kruskal.normalize(right)
    alike = np.minimum.outer(a, b) / np.maximum(np.maximum.outer(a, b), 1e-300)
    scores = np.abs(kruskal.inner_products(left, right)) * alike
    return float(scores[linear_sum_assignment(scores, maximize=True)].mean())


def align(model: CPModel, reference: CPModel) -> CPModel:
    """The same model with each component in the row, and with the signs, of its nearest."""
    _comparable(model, reference, list(range(len(model.factors))))
    return model.aligned_to(reference)


def core_consistency(result: Decomposition) -> float:
    """How far the components act alone rather than in combination, as a percentage.

    Above about 85 the model suits the data, and near or below 0 it has too many components. It
    also falls for a true model whose factors are nearly collinear under noise. It is NaN where it
    is not defined: for matrices, other losses, and ranks above the size of a mode.
    """
    return consistency_on(*as_tensor(result.fitted_data()), result)


def consistency_on(tensor: Stored, unit: float, result: Decomposition) -> float:
    order, rank = len(tensor.shape), result.rank
    defined = order > 2 and rank <= min(tensor.shape) and rank**order < 1e7 and result.weights.all()
    if not defined or not isinstance(result.loss, Gaussian):
        return np.nan
    factors = kruskal.absorb(result.weights / unit, known_units(result))
    core = tensor.completed(factors).project([np.linalg.pinv(factor.T) for factor in factors])
    core[(np.arange(rank),) * order] -= 1
    return float(100 - 100 * (core**2).sum() / rank)


def leverage(model: CPModel, mode: str) -> xr.DataArray:
    """How strongly each slice pulls on the model, from 0 to 1.

    The values sum to the rank. A slice with over three times the mean may have a component to
    itself, and is an outlier if its residual is large too.
    """
    factor = look_up("mode", mode, model.factors)
    rows = np.nan_to_num(factor.values[:, model.weights > 0])
    return _along(model, mode, np.vecdot(rows, np.linalg.pinv(rows).T), "leverage")


def residuals(result: Decomposition, mode: str) -> xr.DataArray:
    """Each slice's share of the squared error. One far above the others is poorly described."""
    look_up("mode", mode, result.factors)
    (tensor, unit), loss = as_tensor(result.fitted_data()), result.loss

    def squared(x: np.ndarray, m: np.ndarray) -> np.ndarray:
        return (x - loss.mean(m)) ** 2

    factors = kruskal.absorb(result.weights / unit, known_units(result))
    ones = [np.ones((1, size)) for size in tensor.shape]
    sums = tensor.accumulate(Terms(lambda x, m: np.zeros(1), squared), factors, ones)[1]
    own = np.maximum(sums[list(result.factors).index(mode)][0], 0)
    return _along(result, mode, own / (own.sum() or 1), "residual")


def shares(model: CPModel) -> pd.Series:
    """Each component's sum of squares over that of the whole model.

    They sum to 1 for orthogonal components, to less for overlapping ones, and to far more for
    components that cancel each other.
    """
    relative = model.weights / model.weights.max()
    factors = kruskal.absorb(relative, known_units(model))
    index = pd.RangeIndex(1, model.rank + 1, name=COMPONENT)
    return pd.Series(
        relative**2 / kruskal.inner_products(factors, factors).sum(), index, name="share"
    )


def _comparable(one: CPModel, other: CPModel, modes: list[int]) -> tuple[Factors, Factors]:
    sizes = [[len(factor) for factor in model.factors.values()] for model in (one, other)]
    if len(sizes[0]) != len(sizes[1]) or any(sizes[0][k] != sizes[1][k] for k in modes):
        raise InputError(f"Models of the shapes {sizes[0]} and {sizes[1]} cannot be compared.")
    left, right = known_units(one), known_units(other)
    return [left[k] for k in modes], [right[k] for k in modes]


def _along(model: CPModel, mode: str, values: Any, name: str) -> xr.DataArray:
    return xr.DataArray(values, coords_of({mode: model.factors[mode]}), [mode], name)

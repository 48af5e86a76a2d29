"""CP models to and from TensorLy and pyttb."""

from importlib import import_module
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.models.canonical import canonical
from tensorviz.models.decomposition import CPModel, label_factors
from tensorviz.tensors import kruskal
from tensorviz.tensors.intake import as_labelled, mode_names


def to_tensorly(model: CPModel) -> Any:
    """A `tensorly.cp_tensor.CPTensor`."""
    factors = [factor.values.copy() for factor in model.factors.values()]
    return import_module("tensorly.cp_tensor").CPTensor((model.weights.copy(), factors))


def to_pyttb(model: CPModel) -> Any:
    """A `pyttb.ktensor`."""
    return import_module("pyttb").ktensor([f.values for f in model.factors.values()], model.weights)


def from_peer(model: Any, like: Any = None) -> CPModel:
    """A TensorLy `CPTensor`, a pyttb `ktensor` or a pair of weights and factors, as a `CPModel`.

    `like` is data whose labels it should take.
    """
    weights, matrices = (
        (model.weights, model.factor_matrices) if hasattr(model, "factor_matrices") else model
    )
    factors = [np.asarray(matrix, float).T for matrix in matrices]
    factors = kruskal.absorb(
        np.ones(len(factors[0])) if weights is None else np.asarray(weights), factors
    )
    shape = tuple(factor.shape[1] for factor in factors)
    blank = xr.DataArray(np.broadcast_to(0.0, shape), dims=mode_names(len(shape)))
    if (like := blank if like is None else as_labelled(like)).shape != shape:
        raise InputError(f"The model has the shape {shape} and the data {like.shape}.")
    weights, units = canonical(factors, [bool(factor.min() >= 0) for factor in factors])
    return CPModel(weights, label_factors(units, like))

"""The loadings of new slices under a fitted model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.losses import Gaussian, Loss
from tensorviz.passes import is_lazy
from tensorviz.prepare import Preparation
from tensorviz.solvers.base import Problem
from tensorviz.solvers.deviance import Deviance
from tensorviz.solvers.refit import solve_mode
from tensorviz.tensors.inspection import first_outside
from tensorviz.tensors.intake import as_array, as_labelled, is_sparse
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.slices import regroup, take


def matched(
    new: Any, mode: str, factors: Mapping[str, xr.DataArray], preparation: Preparation
) -> xr.DataArray:
    """New data in the model's order of modes and labels, and prepared as the old was."""
    modes = list(factors)
    if not isinstance(new, xr.DataArray):
        values = as_labelled(new).data if is_sparse(new) or is_lazy(new) else as_array(new)
        values = np.ma.filled(values) if isinstance(values, np.ndarray) else values
        if values.ndim not in (len(modes), len(modes) - 1):
            raise InputError(f"The new data has {values.ndim} modes, and the model {len(modes)}.")
        new = xr.DataArray(
            values, dims=[k for k in modes if k != mode or values.ndim == len(modes)]
        )
    new = new if mode in new.dims else new.expand_dims(mode)
    if set(new.dims) != set(modes):
        raise InputError(f"The new data has the modes {list(new.dims)}. Rename them to {modes}.")
    new = as_labelled(new.transpose(*modes))
    for name, old in zip(modes, preparation.labels or factors.values()):
        if name != mode:
            new = _relabelled(new, name, old)
    return preparation.apply(new, mode)


def loadings(
    new: xr.DataArray,
    weights: np.ndarray,
    units: list[np.ndarray],
    mode: int,
    loss: Loss,
    nonnegative: tuple[bool, ...],
) -> np.ndarray:
    """Component × new index, on the scale of the old unit vectors."""
    if found := first_outside(new, loss.domain.holds):
        raise InputError(
            f"The model's loss needs {loss.domain.text}, and the new data holds {found}."
        )
    known = {k: np.flatnonzero(~np.isnan(u[0])) for k, u in enumerate(units) if k != mode}
    new = take(
        new, {str(new.dims[k]): rows for k, rows in known.items() if len(rows) < new.shape[k]}
    )
    if not first_outside(new, lambda x: x == 0) and (
        loss.nonnegative or isinstance(loss, Gaussian)
    ):
        seen = new.notnull().any([k for k in new.dims if k != new.dims[mode]]).as_numpy()
        return np.where(seen, np.zeros((len(weights), 1)), np.nan)
    tensor, unit = as_tensor(new)
    start = np.repeat(
        weights[:, None] * np.nanmean(units[mode], axis=1, keepdims=True), new.shape[mode], 1
    )
    factors = [u[:, known[k]] if k in known else start / unit for k, u in enumerate(units)]
    live = weights > 0
    problem = Problem(Deviance(tensor, loss), int(live.sum()), nonnegative, 1, 0)
    solved = np.zeros_like(start)
    solved[live] = (
        solve_mode(problem, [f[live] for f in factors], mode) * unit / weights[live, None]
    )
    return np.where(tensor.observed_slices(mode), solved, np.nan)


def _relabelled(new: xr.DataArray, mode: str, old: xr.DataArray) -> xr.DataArray:
    """Labels that the model lacks are dropped, and those that the new data lacks are missing."""
    wanted, own = old.get_index(mode), new.get_index(mode)
    if mode not in new.coords or mode not in old.coords or own.equals(wanted):
        if len(own) != len(wanted):
            raise InputError(
                f"Mode {mode!r} has {len(own)} indices in the new data and {len(wanted)} in the "
                "model. Give both labels, so that they can be matched."
            )
        return new.assign_coords({mode: wanted})
    if not (wanted.is_unique and own.is_unique):
        raise InputError(
            f"Mode {mode!r} repeats a label, so it cannot be matched. Make them unique."
        )
    targets = wanted.get_indexer(own)
    if (targets < 0).all():
        raise InputError(
            f"No label of mode {mode!r} is in the model: the new data has {own[0]!r} and the "
            f"model {wanted[0]!r}. Give them the same labels."
        )
    if is_sparse(new):  # As everywhere in sparse data, what is absent is zero.
        return regroup(new, mode, targets, np.zeros(len(wanted), int)).assign_coords({mode: wanted})
    return new.reindex({mode: wanted})

"""One slice of the data as a bundle of lines, without making a sparse or lazy tensor dense."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from tensorviz.tensors.intake import is_sparse


class Lines(NamedTuple):
    """Some fibers of a slice along its last mode, and the mean of them all."""

    numbers: np.ndarray
    """Of the chosen fibers, in row-major order."""
    values: np.ndarray
    mean: np.ndarray
    observed: np.ndarray | None
    """Fiber × index, for a dense slice with gaps."""


def lines_of(part: xr.DataArray, most: int) -> Lines:
    """Of a dense slice, fibers spread evenly. Of a sparse one, those with the most in them."""
    part = part.compute()
    size = part.shape[-1]
    count = part.size // size
    if not is_sparse(part):
        lines = np.asarray(part, float).reshape(count, size)
        seen, numbers = ~np.isnan(lines), np.unique(np.linspace(0, count - 1, most).astype(int))
        counts = np.where(seen.any(axis=0), seen.sum(axis=0), np.nan)
        return Lines(
            numbers, lines[numbers], np.nansum(lines, 0) / counts, None if seen.all() else seen
        )
    listed = np.nan_to_num(part.data.data.astype(float))
    fiber, index = np.divmod(np.ravel_multi_index(tuple(part.data.coords), part.shape), size)
    filled, own = np.unique(fiber, return_inverse=True)
    numbers = np.sort(filled[np.argsort(-np.bincount(own, np.abs(listed)), kind="stable")[:most]])
    values, shown = np.zeros((len(numbers), size)), np.isin(fiber, numbers)
    values[np.searchsorted(numbers, fiber[shown]), index[shown]] = listed[shown]
    return Lines(numbers, values, np.bincount(index, listed, size) / count, None)

"""Parts of the data, without making a sparse or lazy tensor dense."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr

from tensorviz.passes import is_lazy
from tensorviz.tensors.intake import is_sparse


class Lines(NamedTuple):
    """Some fibers of a slice along its last mode, and the mean of them all."""

    numbers: np.ndarray
    """Of the chosen fibers, in row-major order."""
    values: np.ndarray
    mean: np.ndarray
    observed: np.ndarray | None
    """Fiber × index, for a dense slice with gaps."""


def spread_over(size: int, most: int) -> np.ndarray:
    """All positions of a mode, or some at even steps."""
    return np.linspace(0, size - 1, min(size, most)).astype(int)


def lines_of(part: xr.DataArray, most: int) -> Lines:
    """Of a dense slice, fibers spread evenly. Of a sparse one, those with the most in them."""
    size = part.shape[-1]
    count = part.size // size
    if not is_sparse(part):
        lines = np.asarray(part.data, float).reshape(count, size)
        seen, numbers = ~np.isnan(lines), spread_over(count, most)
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


def take(data: xr.DataArray, chosen: Mapping[str, np.ndarray]) -> xr.DataArray:
    """Like `isel` with positions. pydata's own indexing would compile for seconds."""
    if is_lazy(data):  # Dask hands a range down to the file, but reads whole chunks for a list.
        data = data.isel({k: slice(own.min(), own.max() + 1) for k, own in chosen.items()})
        chosen = {k: own - own.min() for k, own in chosen.items() if len(own) > 1}
    if not is_sparse(data):
        return data.isel(chosen)
    for mode, positions in chosen.items():
        data = _relisted(data, mode, positions, np.arange(len(positions)), positions)
    return data


def regroup(
    data: xr.DataArray, mode: str, targets: np.ndarray, labelled_as: np.ndarray
) -> xr.DataArray:
    """Sum each index of a sparse tensor's mode into its target, or drop it where that is −1.

    Each target gets the labels and metadata of its position in `labelled_as`.
    """
    sources = np.flatnonzero(targets >= 0)
    return _relisted(data, mode, sources, targets[sources], labelled_as)


def _relisted(
    data: xr.DataArray, mode: str, sources: np.ndarray, targets: np.ndarray, labelled_as: np.ndarray
) -> xr.DataArray:
    """Add the slice at each source to its target."""
    import sparse

    axis = data.dims.index(mode)
    own, order = data.data.coords[axis], np.argsort(sources)
    counts = np.bincount(sources, minlength=data.shape[axis])
    kept = np.repeat(np.arange(len(own)), counts[own])
    copy = np.arange(len(kept)) - np.searchsorted(kept, kept)
    places = data.data.coords[:, kept].astype(np.intp)
    places[axis] = targets[order][(np.cumsum(counts) - counts)[own[kept]] + copy]
    values = data.data.data[kept].astype(np.result_type(data.dtype, np.int64))
    coords = data.coords.to_dataset().isel({mode: labelled_as}, missing_dims="ignore").coords
    shape = (*data.shape[:axis], len(labelled_as), *data.shape[axis + 1 :])
    listed = sparse.COO(places, values, shape)
    return xr.DataArray(listed, coords, data.dims, data.name, data.attrs)

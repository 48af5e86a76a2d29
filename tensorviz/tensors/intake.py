"""From what users bring to a checked DataArray."""

from collections.abc import Sequence
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.passes import is_lazy

COMPONENT = "component"


def mode_names(order: int) -> list[str]:
    return [f"mode_{mode}" for mode in range(order)]


def shape_text(shape: Sequence[int]) -> str:
    return " × ".join(f"{size:,}" for size in shape)


def as_labelled(data: Any) -> xr.DataArray:
    """The data as a real DataArray of order 2 or more, with NaN for what is masked."""
    if isinstance(data, xr.Dataset):
        names = ", ".join(map(str, data.data_vars))
        raise InputError(f"The data is a Dataset. Pass one of its variables: {names}.")
    if is_lazy(data):
        data = (
            data.copy(deep=False, data=as_chunks(data.data))
            if isinstance(data, xr.DataArray)
            else as_chunks(data)
        )
    if isinstance(data, pd.DataFrame):
        data = xr.DataArray(data)
    if not isinstance(data, xr.DataArray):
        values = _as_coo(data) if is_sparse(data) else data if is_lazy(data) else as_array(data)
        data = xr.DataArray(values, dims=mode_names(values.ndim))
    elif is_sparse(data):
        data = data.copy(deep=False, data=_as_coo(data.data))
    if data.dtype.kind == "O":
        data = data.copy(data=as_array(data.data))
    data = without_dask_name(data)
    _check_numbers(data.dtype)
    if data.ndim < 2:
        raise InputError(
            f"The data has {data.ndim} dimension{'s' * (data.ndim != 1)}, and a decomposition "
            "needs at least 2. Reshape it, or stack several recordings along a new mode."
        )
    if 0 in data.shape:
        empty = data.dims[data.shape.index(0)]
        raise InputError(f"Mode {empty!r} is empty. Check the selection that made the data.")
    renamed = {mode: str(mode) for mode in data.dims if not isinstance(mode, str)}
    data = data.rename(renamed) if renamed else data
    if COMPONENT in data.dims or COMPONENT in data.coords:
        raise InputError(
            f"The name {COMPONENT!r} is kept for the model's components. "
            f"Rename it first: data.rename({COMPONENT}='part')."
        )
    if len(set(data.dims)) < data.ndim:
        raise InputError(f"The modes {data.dims} repeat a name. Give each mode its own.")
    return data


def is_sparse(data: Any) -> bool:
    return hasattr(data.data if isinstance(data, xr.DataArray) else data, "nnz")


def _as_coo(values: Any) -> Any:
    """pydata's COO, with its places distinct and in order, from any sparse array."""
    import sparse

    if prod(values.shape) >= 2**63:
        raise InputError("The tensor has more than 2⁶³ places. Renumber the indices in use.")
    if not isinstance(values, sparse.SparseArray):
        listed = values.tocoo()
        return sparse.COO(np.array(listed.coords), listed.data, listed.shape)
    if values.fill_value != 0:
        raise InputError(
            f"The sparse array's fill value is {values.fill_value}, and an entry that is not "
            "listed has to be 0. Make it dense with .todense()."
        )
    return values.asformat("coo")


def mode_position(mode: Any, data: xr.DataArray) -> int:
    if isinstance(mode, str) and mode in data.dims:
        return data.dims.index(mode)
    is_position = isinstance(mode, Integral) and not isinstance(mode, bool)
    if is_position and -data.ndim <= mode < data.ndim:
        return int(mode) % data.ndim
    raise InputError(
        f"The data has no mode {mode!r}. Its modes are {', '.join(map(repr, data.dims))}, "
        f"or 0 to {data.ndim - 1} by position."
    )


def as_chunks(lazy: Any) -> Any:
    """A Dask array of known shape and plain chunks. Sparse chunks are small, and are joined."""
    array = lazy.to_dask_array() if hasattr(lazy, "to_dask_array") else lazy
    if not is_lazy(array) or is_sparse(array._meta):
        return array.compute() if is_lazy(array) else array
    if np.ma.isMaskedArray(array._meta) or array.dtype.kind == "O":
        array = array.map_blocks(_as_floats, meta=np.empty((0,) * array.ndim))
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def without_dask_name(data: xr.DataArray) -> xr.DataArray:
    """xarray names an unnamed array after Dask's key, which would end up on the plots."""
    return data.rename(None) if is_lazy(data) and data.name == data.data.name else data


def _as_floats(values: np.ndarray) -> np.ndarray:
    return as_array(values).astype(float)


def as_array(data: Any) -> np.ndarray:
    try:
        values = np.asanyarray(data)
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data is not a regular array of numbers ({error}). Convert any text, and pad "
            "trials of unequal length with NaN."
        ) from error
    _check_numbers(values.dtype)
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values)


def _check_numbers(dtype: np.dtype) -> None:
    if dtype.kind == "c":
        raise InputError("The data is complex. Fit its real part or its magnitude.")
    if dtype.kind not in "biuf":
        kind = "text" if dtype.kind in "SUT" else f"values of type {dtype}"
        raise InputError(
            f"The data holds {kind}, not numbers. Convert it, or read a file with tv.load(path)."
        )

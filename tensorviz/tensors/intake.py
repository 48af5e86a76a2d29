"""From what users bring to a checked tensor: the one place where labels come off."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.tensors.dense import DenseTensor, MaskedTensor, sum_of_squares
from tensorviz.tensors.unfolding import is_compact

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
    if isinstance(data, pd.DataFrame):
        data = xr.DataArray(data)
    if not isinstance(data, xr.DataArray):
        values = as_array(data)
        data = xr.DataArray(values, dims=mode_names(values.ndim))
    if data.dtype.kind == "O":
        data = data.copy(data=as_array(data.data))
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


def as_tensor(data: xr.DataArray) -> tuple[DenseTensor, float]:
    """The entries, and the unit in which they are held: 1 unless their squares would overflow."""
    values = np.asarray(data.data)
    if not is_compact(values):
        values = values.copy("K")
    total = sum_of_squares(values)
    tensor = _without_gaps(values) if np.isnan(total) else DenseTensor(values, total)
    if 1e-100 < tensor.sum_squares < 1e100:
        return tensor, 1.0
    if tensor.observed_count == 0:
        raise InputError("Every entry is missing (NaN or masked), so there is nothing to fit.")
    largest = float(np.abs(tensor.values, dtype=np.float64).max())
    if largest == 0:
        raise InputError("Every observed entry is zero, so there is nothing to fit.")
    if np.isinf(largest):
        place = tuple(np.argwhere(np.isinf(values))[0])
        raise InputError(
            f"The data holds {values[place]} at {place_text(data, place)}. "
            "Replace infinite values, with NaN if they are missing."
        )
    return as_tensor(data.copy(data=values / largest))[0], largest


def place_text(data: xr.DataArray, place: Sequence[int]) -> str:
    """An entry's position, and its labels where the data has any."""
    position = f"[{', '.join(str(index) for index in place)}]"
    labels = [
        f"{mode} {data.indexes[mode][index]}"
        for mode, index in zip(data.dims, place)
        if mode in data.indexes
    ]
    return f"{position} ({', '.join(labels)})" if labels else position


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


def _without_gaps(values: np.ndarray) -> MaskedTensor:
    # fmin and fmax pass over NaN without the branch that makes np.where slow on random gaps.
    filled = np.fmax(values, 0, dtype=np.float64)
    flat, source = filled.ravel("K"), values.ravel("K")
    for k in range(0, flat.size, 2**16):
        flat[k : k + 2**16] += np.fmin(source[k : k + 2**16], 0)
    return MaskedTensor(filled, values == values)

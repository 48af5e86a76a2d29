"""From what users bring to a checked tensor: the one place where labels come off."""

from collections.abc import Callable, Sequence
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.tensors.base import Stored
from tensorviz.tensors.dense import DenseTensor, MaskedTensor, sum_of_squares
from tensorviz.tensors.sparse import SparseTensor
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
        values = _as_coo(data) if is_sparse(data) else as_array(data)
        data = xr.DataArray(values, dims=mode_names(values.ndim))
    elif is_sparse(data):
        data = data.copy(deep=False, data=_as_coo(data.data))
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


def is_sparse(data: Any) -> bool:
    return hasattr(data.data if isinstance(data, xr.DataArray) else data, "nnz")


def as_tensor(data: xr.DataArray, sparse_below: float = 0) -> tuple[Stored, float]:
    """The entries, and the unit in which they are held: 1 unless their squares would overflow.

    Dense data is listed by its nonzeros if their share is less than `sparse_below`.
    """
    tensor: DenseTensor | SparseTensor
    if is_sparse(data):
        tensor = SparseTensor(data.data.coords, data.data.data, data.shape)
    else:
        tensor = _from_array(np.asarray(data.data), sparse_below)
    if 1e-100 < tensor.sum_squares < 1e100:
        return tensor, 1.0
    if tensor.observed_count == 0:
        raise InputError("Every entry is missing (NaN or masked), so there is nothing to fit.")
    largest = float(np.abs(tensor.values, dtype=np.float64).max(initial=0))
    if largest == 0:
        raise InputError("Every observed entry is zero, so there is nothing to fit.")
    if found := np.isinf(largest) and first_outside(data, np.isfinite):
        raise InputError(
            f"The data holds {found}. Replace infinite values, with NaN if they are missing."
        )
    return as_tensor(data.copy(data=data.data / largest))[0], largest


def first_outside(data: xr.DataArray, holds: Callable[[np.ndarray], np.ndarray]) -> str | None:
    """The first observed value that fails a test, and its place, in words."""
    sparse = is_sparse(data)
    values = data.data.data if sparse else np.asarray(data.data)
    flags = ["external_loop", "buffered", "zerosize_ok"]
    # Memory order is quick. Only if a value fails is the first one in index order looked for.
    for order in "KC":
        seen = 0
        for block in np.nditer(values, flags, op_dtypes="f8", order=order, buffersize=2**15):  # type: ignore[call-overload]
            if (wrong := ~holds(block) & (block == block)).any():
                break
            seen += len(block)
        else:
            return _first_zero(data) if sparse and not holds(np.zeros(1))[0] else None
    index = seen + int(wrong.argmax())
    place = data.data.coords[:, index] if sparse else np.unravel_index(index, data.shape)
    return f"{block[wrong][0]:.8g} at {place_text(data, list(place))}"


def _first_zero(data: xr.DataArray) -> str | None:
    keys = np.append(np.ravel_multi_index(tuple(data.data.coords), data.shape), -1)
    first = int((keys != np.arange(len(keys))).argmax())
    if first == data.size:
        return None
    return f"0 at {place_text(data, list(np.unravel_index(first, data.shape)))}"


def _from_array(values: np.ndarray, sparse_below: float) -> DenseTensor | SparseTensor:
    if not is_compact(values):
        values = values.copy("K")
    if sparse_below and np.count_nonzero(values) < sparse_below * values.size:
        places = np.nonzero(values)
        return SparseTensor(np.array(places), values[places], values.shape)
    total = sum_of_squares(values)
    return _without_gaps(values) if np.isnan(total) else DenseTensor(values, total)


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


def place_text(data: xr.DataArray, place: Sequence[Any]) -> str:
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

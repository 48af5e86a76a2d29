"""Finding the first value that a loss or a fit cannot take."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.passes import Chunk, Parts, is_lazy, over_chunks
from tensorviz.tensors.intake import is_sparse

Test = Callable[[np.ndarray], np.ndarray]


def first_outside(data: xr.DataArray, holds: Test) -> str | None:
    """The first observed value that fails a test, and its place, in words."""
    if is_lazy(data):
        found = min(over_chunks(data.data, partial(_in_chunk, holds))[0], default=None)
    elif not is_sparse(data):
        found = _first_failing(np.asarray(data.data), holds)
    elif listed := _first_failing(data.data.data, holds):
        found = data.data.coords[:, listed[0][0]], listed[1]
    else:
        found = None if holds(np.zeros(1))[0] else _first_zero(data)
    return found and f"{found[1]:.8g} at {place_text(data, found[0])}"


def place_text(data: xr.DataArray, place: Sequence[Any]) -> str:
    """An entry's position, and its labels where the data has any."""
    position = f"[{', '.join(str(index) for index in place)}]"
    labels = [
        f"{mode} {data.indexes[mode][index]}"
        for mode, index in zip(data.dims, place)
        if mode in data.indexes
    ]
    return f"{position} ({', '.join(labels)})" if labels else position


def _first_failing(values: np.ndarray, holds: Test) -> Any:
    flags = ["external_loop", "buffered", "zerosize_ok"]
    # Memory order is quick. Only if a value fails is the first one in index order looked for.
    for order in "KC":
        seen = 0
        for block in np.nditer(values, flags, op_dtypes="f8", order=order, buffersize=2**15):  # type: ignore[call-overload]
            if (wrong := ~holds(block) & (block == block)).any():
                break
            seen += len(block)
        else:
            return None
    return np.unravel_index(seen + int(wrong.argmax()), values.shape), block[wrong][0]


def _in_chunk(holds: Test, chunk: Chunk) -> Parts:
    if (found := _first_failing(chunk.values, holds)) is None:
        return {0: []}
    return {0: [([part.start + k for part, k in zip(chunk.place, found[0])], found[1])]}


def _first_zero(data: xr.DataArray) -> Any:
    keys = np.append(np.ravel_multi_index(tuple(data.data.coords), data.shape), -1)
    first = int((keys != np.arange(len(keys))).argmax())
    return None if first == data.size else (np.unravel_index(first, data.shape), 0)

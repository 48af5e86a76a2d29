"""The kind of tensor that suits some data: the one place where labels come off."""

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.passes import is_lazy
from tensorviz.tensors.base import Stored
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.dense import dense_tensor
from tensorviz.tensors.inspection import first_outside
from tensorviz.tensors.intake import is_sparse
from tensorviz.tensors.sparse import SparseTensor


def as_tensor(data: xr.DataArray, sparse_below: float = 0, width: int = 0) -> tuple[Stored, float]:
    """The entries, and the unit in which they are held: 1 unless their squares would overflow.

    Dense data is listed by its nonzeros if their share is less than `sparse_below`. Data in
    chunks gets a sketch of `width` in the same pass as its sums.
    """
    tensor: Stored
    if is_lazy(data):
        tensor = ChunkedTensor(data.data, width)
    elif is_sparse(data):
        tensor = SparseTensor(data.data.coords, data.data.data, data.shape)
    elif sparse_below and np.count_nonzero(data.values) < sparse_below * data.size:
        places = np.nonzero(data.values)
        tensor = SparseTensor(np.array(places), data.values[places], data.shape)
    else:
        tensor = dense_tensor(data.values)
    if 1e-100 < tensor.sum_squares < 1e100:
        return tensor, 1.0
    if tensor.observed_count == 0:
        raise InputError("Every entry is missing (NaN or masked), so there is nothing to fit.")
    if (largest := tensor.largest()) == 0:
        raise InputError("Every observed entry is zero, so there is nothing to fit.")
    if found := np.isinf(largest) and first_outside(data, np.isfinite):
        raise InputError(
            f"The data holds {found}. Replace infinite values, with NaN if they are missing."
        )
    return as_tensor(data.copy(data=data.data / largest), width=width)[0], largest

"""Labelled tensors in netCDF. A sparse one is stored by the CF convention of gathering."""

from pathlib import Path
from uuid import uuid4

import h5py
import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io.hdf5 import datasets_of
from tensorviz.io.lazy import chunk_shape, stays_on_disk
from tensorviz.io.limits import check_shape
from tensorviz.io.variables import choose
from tensorviz.tensors.intake import is_sparse

ENTRY = "entry"


def as_dataset(data: xr.DataArray) -> xr.Dataset:
    name = str(data.name or "value")
    if not is_sparse(data):
        return data.to_dataset(name=name)
    keys = np.ravel_multi_index(tuple(data.data.coords), data.shape)
    coords = {mode: data[mode] for mode in data.dims} | dict(data.coords)
    listed = {ENTRY: (ENTRY, keys, {"compress": " ".join(map(str, data.dims))})}
    return xr.Dataset({name: (ENTRY, data.data.data, data.attrs)}, coords | listed)


def opened(path: Path) -> xr.Dataset:
    """The file's variables, not yet read."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            datasets_of(file)
    return xr.open_dataset(path.resolve(), decode_timedelta=False)


def read(path: Path, variable: str | None = None, lazy: bool | None = None) -> xr.DataArray:
    with opened(path) as dataset:
        if "tensorviz_format" in dataset.attrs:
            raise InputError("It holds a result, not data. Open it with tv.load_result.")
        return from_dataset(dataset, variable, lazy)


def from_dataset(
    dataset: xr.Dataset, variable: str | None, lazy: bool | None = None
) -> xr.DataArray:
    gathered = {
        k: c.attrs["compress"].split() for k, c in dataset.coords.items() if "compress" in c.attrs
    }

    def shape(array: xr.DataArray) -> tuple[int, ...]:
        modes = gathered.get(array.dims[0], array.dims) if array.ndim == 1 else array.dims
        return tuple(dataset.sizes[mode] for mode in modes)

    shapes = {str(k): shape(v) for k, v in dataset.data_vars.items() if v.dtype.kind in "biufc"}
    name = choose(shapes, variable)
    vectors = [k for k, v in dataset.data_vars.items() if v.ndim == 1 and k != name]
    dataset = dataset.set_coords(vectors)
    array = dataset[name]
    if array.ndim == len(shapes[name]):
        if not stays_on_disk(array.shape, array.dtype.itemsize, lazy):
            return array.load()
        stored = array.encoding.get("chunks") or array.encoding.get("chunksizes")
        coords = {k: c.variable.load() for k, c in array.coords.items() if c.ndim <= 1}
        values = array.variable.chunk(
            dict(zip(array.dims, chunk_shape(array.shape, stored))), name=f"read-{uuid4().hex}"
        ).data
        return xr.DataArray(values, coords, array.dims, name, array.attrs)
    import sparse

    check_shape(shapes[name])
    modes, places = (
        gathered[array.dims[0]],
        np.unravel_index(array[array.dims[0]].values, shapes[name]),
    )
    coords = {k: c.variable.load() for k, c in dataset.coords.items() if set(c.dims) <= set(modes)}
    values = sparse.COO(np.array(places), array.values, shapes[name])
    return xr.DataArray(values, coords, modes, name, array.attrs)

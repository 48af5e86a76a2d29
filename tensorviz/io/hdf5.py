"""Plain HDF5 files."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io.lazy import OnDisk, chunk_shape, stays_on_disk
from tensorviz.io.limits import check_shape
from tensorviz.io.variables import assemble, choose


def datasets_of(file: h5py.File) -> dict[str, h5py.Dataset]:
    """All datasets by their paths. A file that points into other files is refused."""
    found: dict[str, h5py.Dataset] = {}

    def visit(name: str, link: object) -> str | None:
        if isinstance(link, h5py.HardLink) and isinstance(item := file[name], h5py.Dataset):
            found[name] = item
            return name if item.external or item.is_virtual else None
        return name if isinstance(link, h5py.ExternalLink) else None

    if outside := file.visititems_links(visit):
        raise InputError(f"Its entry {outside!r} points into another file. Save all in one file.")
    return found


def values_of(dataset: h5py.Dataset) -> np.ndarray:
    check_shape(dataset.shape, dataset.dtype.itemsize)
    if h5py.check_string_dtype(dataset.dtype):
        return np.array(dataset.asstr()[()], str)
    return dataset[()]


def _tensor_of(dataset: h5py.Dataset, path: Path, lazy: bool | None) -> Any:
    if not stays_on_disk(dataset.shape, dataset.dtype.itemsize, lazy):
        return dataset[()]
    stored = OnDisk(partial(_part, path.resolve(), dataset.name), dataset.shape, dataset.dtype)
    return stored.in_chunks(chunk_shape(dataset.shape, dataset.chunks))


def _part(path: Path, name: str, place: Any) -> np.ndarray:
    with h5py.File(path) as file:
        return file[name][place]


def read(path: Path, variable: str | None = None, lazy: bool | None = None) -> xr.DataArray:
    with h5py.File(path) as file:
        found = {name: item for name, item in datasets_of(file).items() if item.shape}
        shapes = {name: item.shape for name, item in found.items() if item.dtype.kind in "biufc"}
        name = choose(shapes, variable and variable.strip("/"))
        vectors = {k: v for k, v in found.items() if v.size in shapes[name] and v.size in v.shape}
        short = [key.rpartition("/")[2] for key in vectors]
        keys = short if len(set(short)) == len(short) else list(vectors)
        arrays = dict(zip(keys, map(values_of, vectors.values()))) | {
            name: _tensor_of(found[name], path, lazy)
        }
        data = assemble(arrays, name)
        # Dimension scales, as netCDF and h5py attach them, say for certain which mode is which.
        for axis, dimension in enumerate(found[name].dims):
            scale = dimension[0] if len(dimension) else None
            label = dimension.label or (scale.name.rpartition("/")[2] if scale else "")
            if label and label not in data.dims:
                data = data.drop_vars(label, errors="ignore").rename({data.dims[axis]: label})
            if scale and not scale.attrs.get("NAME", b"").startswith(b"This is a netCDF dim"):
                data = data.assign_coords({label: values_of(scale)})
        return data

"""Zarr folders: a bare array, a group of arrays, or a dataset that xarray wrote."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, optional
from tensorviz.io import netcdf
from tensorviz.io.lazy import OnDisk, chunk_shape, stays_on_disk
from tensorviz.io.variables import assemble, choose

MARKS = ("zarr.json", ".zarray", ".zgroup")


def is_store(path: Path) -> bool:
    return any((path / mark).is_file() for mark in MARKS)


def read(path: Path, variable: str | None = None, lazy: bool | None = None) -> xr.DataArray:
    zarr, path = optional("zarr", "dask"), path.resolve()
    if (path / ".zgroup").is_file() or isinstance(root := zarr.open(path, mode="r"), zarr.Group):
        members = zarr.open_group(path, mode="r", use_consolidated=False).members(max_depth=None)
        found = {name: item for name, item in members if isinstance(item, zarr.Array)}
    else:
        found = {"value": root}
    for name, array in found.items():
        about = array.metadata.to_dict()
        if "pickle" in str([about.get(key) for key in ("codecs", "compressor", "filters")]).lower():
            raise InputError(f"Its array {name!r} is pickled, and could run code. Save numbers.")
    if all(_is_labelled(array) and array.path and "/" not in k for k, array in found.items()):
        with xr.open_zarr(path, chunks=None, consolidated=False, decode_timedelta=False) as dataset:
            return netcdf.from_dataset(dataset, variable, lazy)
    name = choose({k: a.shape for k, a in found.items() if a.dtype.kind in "biufc"}, variable)
    shape, dtype = found[name].shape, found[name].dtype
    arrays = {k: np.asarray(a[...]) for k, a in found.items() if a.ndim == 1 and a.size in shape}
    if stays_on_disk(shape, dtype.itemsize, lazy):
        stored = OnDisk(found[name].__getitem__, shape, dtype)
        return assemble(
            arrays | {name: stored.in_chunks(chunk_shape(shape, found[name].chunks))}, name
        )
    return assemble(arrays | {name: found[name][...]}, name)


def _is_labelled(array: Any) -> bool:
    named = getattr(array.metadata, "dimension_names", None) or "_ARRAY_DIMENSIONS" in array.attrs
    return bool(named) or not array.ndim

"""`load`: the table of formats."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io import (
    arrays,
    hdf5,
    listings,
    long_form,
    matlab,
    netcdf,
    spikes,
    stacks,
    tables,
    zarr_store,
)
from tensorviz.io.reading import reading
from tensorviz.io.tables import suffix_of
from tensorviz.tensors.intake import as_labelled, mode_position

Reader = Callable[..., xr.DataArray]
READERS: dict[str, Reader] = {
    ".npy": arrays.read_array,
    ".npz": arrays.read_archive,
    ".mat": matlab.read,
    ".nc": netcdf.read,
    ".nc4": netcdf.read,
    ".cdf": netcdf.read,
    ".h5": hdf5.read,
    ".hdf5": hdf5.read,
    ".zarr": zarr_store.read,
    ".tns": listings.read,
    ".nwb": spikes.read_nwb,
    ".zip": stacks.read_zip,
    **dict.fromkeys(tables.SUFFIXES, long_form.read),
}
"""A reader's keyword arguments are the options of its format."""
SUFFIXES = tuple(READERS)


def load(
    path: str | PathLike,
    variable: str | None = None,
    *,
    names: Sequence[str] | None = None,
    order: Sequence[str | int] | None = None,
    metadata: Mapping[str, Any] | None = None,
    **options: Any,
) -> xr.DataArray:
    """Read a tensor from a file, or from a folder of one matrix a sample.

    `variable` names the tensor or sheet where the file holds several. `names` renames the modes
    and `order` rearranges them. `metadata` maps modes to tables or their files.

    Zarr, netCDF, HDF5, .npy and Parquet take `lazy`: True leaves the data on the disk, to be read
    in chunks. By default that happens when it would not fit in memory.

    Tables take `modes` (columns, or parts of a time such as "sent:hour"), `value` or `events`,
    `absent`, `repeats`, `decimal` and `day_first`. A .tns takes `index_base` and `repeats`, and NWB
    takes `align`, `window` and `bin_width`. docs/data-formats.md explains them.
    """
    given = {k: v for k, v in (options | {"variable": variable}).items() if v is not None}
    with reading(path, SUFFIXES) as file:
        reader = reader_for(file)
        if "lazy" not in options_of(reader) and given.pop("lazy", False):
            raise InputError("Only Zarr, netCDF, HDF5, .npy and Parquet can be read in chunks.")
        if unknown := given.keys() - options_of(reader):
            allowed = ", ".join(options_of(reader)) or "none"
            raise InputError(f"Its format has no option {min(unknown)}. Its options: {allowed}.")
        data = reader(file, **given)
        if names is not None:
            if len(set(names)) != len(names) or len(names) != data.ndim:
                raise InputError(f"It has {data.ndim} modes, so give {data.ndim} different names.")
            data = _renamed(data, [str(name) for name in names])
        data = as_labelled(data)
    if order is not None:
        positions = [mode_position(mode, data) for mode in order]
        if sorted(positions) != list(range(data.ndim)):
            raise InputError(f"order must list each of the modes {list(data.dims)} once.")
        data = data.transpose(*(data.dims[k] for k in positions))
    for mode, table in (metadata or {}).items():
        data = long_form.attach(data, table, mode)
    return data


def reader_for(path: Path) -> Reader:
    if zarr_store.is_store(path):
        return zarr_store.read
    if path.is_dir() and suffix_of(path) not in (".parquet", ".zarr"):
        return stacks.read_folder
    if suffix_of(path) in tables.TEXT_SUFFIXES and listings.has_header(path):
        return listings.read
    return READERS[suffix_of(path)]


def options_of(reader: Reader) -> list[str]:
    return list(inspect.signature(reader).parameters)[1:]


def _renamed(data: xr.DataArray, names: list[str]) -> xr.DataArray:
    """A mode that takes the name of one of its columns is labelled by that column."""
    new = dict(zip(data.dims, names))
    coords = {new.get(k, k): c.variable for k, c in data.coords.items() if c.ndim == 1}
    coords |= {
        k: data[k].variable for old, k in new.items() if k in data.coords and data[k].dims == (old,)
    }
    placed = {k: (new[c.dims[0]], c.values, c.attrs) for k, c in coords.items()}
    return xr.DataArray(data.data, placed, names, data.name, data.attrs)

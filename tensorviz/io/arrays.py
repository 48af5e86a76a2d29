"""NumPy files. Nothing in them is ever unpickled."""

import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io.lazy import OnDisk, chunk_shape, stays_on_disk
from tensorviz.io.limits import check_unpacked
from tensorviz.io.variables import assemble
from tensorviz.tensors.intake import as_labelled

_PICKLED = "It holds Python objects, which could run code. Save an array of numbers instead."


def read_npy(path: Path, lazy: bool | None = None) -> Any:
    try:
        mapped = np.lib.format.open_memmap(path, "r")  # Checks the header against the length.
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(_PICKLED) from error
        raise
    if not stays_on_disk(mapped.shape, mapped.itemsize, lazy):
        return np.load(path, allow_pickle=False)
    step = -1 if np.isfortran(mapped) else 1
    stored = OnDisk(partial(_mapped_part, path.resolve()), mapped.shape, mapped.dtype)
    return stored.in_chunks(chunk_shape(mapped.shape[::step])[::step])


def _mapped_part(path: Path, place: Any) -> np.ndarray:
    return np.asarray(np.lib.format.open_memmap(path, "r")[place])


def read_array(path: Path, lazy: bool | None = None) -> xr.DataArray:
    return as_labelled(read_npy(path, lazy))


def read_archive(path: Path, variable: str | None = None) -> xr.DataArray:
    check_unpacked(path)
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            try:
                with archive.open(member) as file:
                    arrays[member.removesuffix(".npy")] = np.lib.format.read_array(file)
            except ValueError as error:
                if "allow_pickle" not in str(error):  # Objects beside the tensor are passed over.
                    raise
    if not arrays:
        raise InputError(_PICKLED)
    return assemble(arrays, variable)

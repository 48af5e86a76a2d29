"""Readers of files that hold arrays."""

from pathlib import Path

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io.limits import check_shape
from tensorviz.io.variables import assemble
from tensorviz.tensors.intake import as_labelled


def read_npy(path: Path) -> np.ndarray:
    mapped = np.lib.format.open_memmap(path, "r")  # Checks the header against the file's length.
    check_shape(mapped.shape, mapped.itemsize)
    return np.load(path, allow_pickle=False)


def read_numpy(path: Path, variable: str | None) -> xr.DataArray:
    loaded = np.load(path, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return as_labelled(loaded)
    with loaded:
        return assemble(dict(loaded), variable)


def read_matlab(path: Path, variable: str | None) -> xr.DataArray:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(path)[0] == 2:
        raise InputError("It is a MATLAB v7.3 file. Save it with the option -v7.")
    contents = loadmat(path)
    return assemble({k: v for k, v in contents.items() if isinstance(v, np.ndarray)}, variable)

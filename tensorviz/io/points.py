"""Point clouds from tables and arrays."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import xarray as xr

from tensorviz.io import arrays, tables
from tensorviz.io.reading import reading
from tensorviz.io.tables import Table, suffix_of
from tensorviz.tensors.cloud import as_points, is_measurement

SUFFIXES = (*tables.SUFFIXES, ".npy")


def load_points(
    path: str | PathLike,
    columns: Sequence[str] | None = None,
    *,
    variable: str | None = None,
    decimal: str | None = None,
) -> xr.DataArray:
    """Read points, one a row, from a table or a .npy file. `variable` names an Excel sheet.

    By default every numeric column is a dimension, except those named like an id or a label.
    The other columns become metadata.
    """
    with reading(path, SUFFIXES) as file:
        if suffix_of(file) == ".npy":
            return as_points(arrays.read_npy(file), columns)
        table = Table(file, variable, decimal)
        if columns is None:
            numbers = [k for k in table.columns if table.is_numeric(k) and is_measurement(k)]
        else:
            numbers = [table.find(name) for name in columns]
        rows = table.read([name for name in table.columns if name not in numbers], numbers)
        texts = {
            k: np.asarray(rows[k].astype(object).fillna(""), str) for k in rows if k not in numbers
        }
        return as_points(rows.assign(**texts), numbers)

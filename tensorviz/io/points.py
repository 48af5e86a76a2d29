"""Point clouds from tables and arrays."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
import xarray as xr

from tensorviz.io import arrays, hdf5, netcdf, tables, zarr_store
from tensorviz.io.lazy_tables import rows_of
from tensorviz.io.reading import reading
from tensorviz.io.tables import Table, suffix_of
from tensorviz.tensors.cloud import COLUMN, POINT, as_points, is_measurement

_ARRAYS: dict[str, Callable] = {
    ".npy": lambda path, _, lazy: arrays.read_npy(path, lazy),
    ".zarr": zarr_store.read,
    ".nc": netcdf.read,
    ".h5": hdf5.read,
    ".hdf5": hdf5.read,
}
SUFFIXES = (*tables.SUFFIXES, *_ARRAYS)


def load_points(
    path: str | PathLike,
    columns: Sequence[str] | None = None,
    *,
    variable: str | None = None,
    decimal: str | None = None,
    lazy: bool | None = None,
) -> xr.DataArray:
    """Read points, one a row, from a table or an array. `variable` names a sheet or an array.

    By default every numeric column is a dimension, except those named like an id or a label.
    The other columns become metadata. `lazy` is as in `load`.
    """
    with reading(path, SUFFIXES) as file:
        if reader := _ARRAYS.get(".zarr" if zarr_store.is_store(file) else suffix_of(file)):
            return as_points(reader(file, variable, lazy), columns)
        return from_table(Table(file, variable, decimal), columns, lazy)


def is_cloud(table: Table) -> bool:
    """Whether no column could index a mode: each holds fractions that hardly ever repeat."""
    return len(table.head) >= 20 and all(
        table.is_numeric(name)
        and column.nunique() > 0.9 * len(column)
        and column.str.contains(r"[.,]\d*[1-9]").any()
        for name, column in table.head.items()
    )


def from_table(table: Table, columns: Sequence[str] | None, lazy: bool | None) -> xr.DataArray:
    if columns is None:
        numbers = [k for k in table.columns if table.is_numeric(k) and is_measurement(k)]
    else:
        numbers = [table.find(name) for name in columns]
    if numbers and (groups := table.row_groups(lazy)):
        return as_points(xr.DataArray(rows_of(groups, numbers), {COLUMN: numbers}, (POINT, COLUMN)))
    rows = table.read([name for name in table.columns if name not in numbers], numbers)
    texts = {
        k: np.asarray(rows[k].astype(object).fillna(""), str) for k in rows if k not in numbers
    }
    return as_points(rows.assign(**texts), numbers)

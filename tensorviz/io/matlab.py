"""MATLAB v5 and v7.3: plain arrays, Tensor Toolbox tensors and PLS_Toolbox datasets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io.hdf5 import datasets_of, values_of
from tensorviz.io.limits import check_shape
from tensorviz.io.matlab_tags import check_tags
from tensorviz.io.variables import assemble, from_entries
from tensorviz.tensors.intake import COMPONENT, mode_names

DEEPEST = 8  # Structs and cells within each other. A file may also refer to itself in a circle.


class Struct(NamedTuple):
    kind: str
    fields: dict[str, Any]


def read(path: Path, variable: str | None = None) -> xr.DataArray:
    from scipy.io import loadmat, matlab, whosmat

    if (version := matlab.matfile_version(path)[0]) == 2:
        with h5py.File(path) as file:
            datasets_of(file)
            contents = {k: _from_hdf5(v, 0) for k, v in file.items() if not k.startswith("#")}
    else:
        if version == 1:
            check_tags(path)
        for _, shape, _ in whosmat(path):
            check_shape(shape, 8)
        contents = {k: _from_v5(v) for k, v in loadmat(path).items() if not k.startswith("__")}
    return assemble(dict(_arrays(contents, "")), variable)


def _from_v5(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return None
    if value.dtype.names:
        fields = (
            {k: _from_v5(value.flat[0][k]) for k in value.dtype.names} if value.size == 1 else {}
        )
        return Struct(getattr(value, "classname", None) or "struct", fields)
    if value.dtype.kind == "O":
        return _cells([_from_v5(cell) for cell in value.flat], value.shape)
    return np.strings.rstrip(value) if value.dtype.kind == "U" else value


def _from_hdf5(item: Any, depth: int) -> Any:
    """HDF5 lists MATLAB's axes in reverse, so every array is transposed."""
    kind = bytes(item.attrs.get("MATLAB_class", b"")).decode()
    if depth > DEEPEST or "MATLAB_sparse" in item.attrs:
        return None
    if isinstance(item, h5py.Group):
        return Struct(kind, {name: _from_hdf5(field, depth + 1) for name, field in item.items()})
    if item.attrs.get("MATLAB_empty"):
        return np.zeros(0)
    values = values_of(item).T
    if h5py.check_ref_dtype(item.dtype):
        return _cells(
            [_from_hdf5(item.file[cell], depth + 1) for cell in values.flat], values.shape
        )
    if kind == "char":
        return np.array(
            [row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in values]
        )
    if values.dtype.names == ("real", "imag"):
        return values["real"] + 1j * values["imag"]
    return values


def _cells(items: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    cells = np.empty(len(items), object)
    for k, item in enumerate(items):
        cells[k] = item
    return cells.reshape(shape)


def _arrays(contents: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in contents.items():
        if isinstance(value, Struct) and value.kind in _CLASSES:
            yield prefix + name, _CLASSES[value.kind](value.fields)
        elif isinstance(value, Struct):
            yield from _arrays(value.fields, f"{prefix}{name}.")
        elif value is not None and value.dtype.kind != "O":
            yield prefix + name, value
        elif value is not None and (texts := _texts(value)) is not None:
            yield prefix + name, texts


def _texts(cells: np.ndarray) -> np.ndarray | None:
    """A cell array of strings as one array."""
    if all(isinstance(c, np.ndarray) and (c.dtype.kind == "U" or not c.size) for c in cells.flat):
        return np.array(["".join(cell.tolist()) if cell.size else "" for cell in cells.flat])
    return None


def _size(fields: dict[str, Any]) -> list[int]:
    return [int(size) for size in fields["size"].ravel()]


def _tensor(fields: dict[str, Any]) -> np.ndarray:
    return fields["data"].reshape(_size(fields), order="F")


def _sptensor(fields: dict[str, Any]) -> xr.DataArray:
    shape = _size(fields)
    places = fields["subs"].reshape(-1, len(shape)).T.astype(np.int64) - 1
    if places.size and (places.min() < 0 or (places.max(axis=1) >= shape).any()):
        raise InputError("Its sptensor has subscripts outside its size. Save it again.")
    values = from_entries(places, fields["vals"].ravel().astype(float), shape)
    return xr.DataArray(values, dims=mode_names(len(shape)))


def _dataset(fields: dict[str, Any]) -> xr.DataArray:
    values = fields["data"]
    modes, coords = mode_names(values.ndim), dict[str, tuple]()
    for axis, size in enumerate(values.shape):
        title = "".join(next(_sets(fields, "title", axis), ([], ""))[0])
        modes[axis] = mode = title if title and title not in (*modes, COMPONENT) else modes[axis]
        columns = [
            (v, k) for kind in ("label", "axisscale", "class") for v, k in _sets(fields, kind, axis)
        ]
        for count, (column, name) in enumerate((v, k) for v, k in columns if len(v) == size):
            key = (
                mode
                if count == 0
                else name
                if name not in (*coords, *modes)
                else f"{name}_{axis}_{count}"
            )
            numbers = column.dtype.kind in "iu"  # MATLAB stores whole doubles in small types.
            coords[key] = (mode, column.astype(np.int64) if numbers else column)
    return xr.DataArray(values, coords, modes)


def _sets(fields: dict[str, Any], kind: str, axis: int) -> Iterator[tuple[np.ndarray, str]]:
    """The values and name of each set of labels, scales or classes that a mode has."""
    cells = fields.get(kind)
    if cells is not None and cells.dtype.kind == "O" and axis < len(cells):
        for values, name, *_ in cells[axis].reshape(cells.shape[1], -1).T:
            if isinstance(values, np.ndarray) and values.size:
                yield values.ravel(), "".join(name.tolist()) if name.size else kind


_CLASSES = {"tensor": _tensor, "sptensor": _sptensor, "dataset": _dataset}

"""Results as netCDF: arrays become variables, and all else one JSON attribute that names them.

docs/saving.md describes the format. Field names are part of it, so a change to them needs a new
FORMAT and a migration.
"""

import json
import os
import re
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import param
import xarray as xr

import tensorviz
from tensorviz.files import replacing
from tensorviz.models.summary import Summarized
from tensorviz.tensors.intake import COMPONENT, is_sparse

FORMAT = 1


class Saveable(Summarized):
    def save(self, path: str | os.PathLike, *, include_data: bool = False) -> None:
        """Write netCDF that `tv.load_result` and plain xarray open.

        The data that was fitted stays out of the file unless it is asked for.
        """
        writer = _Writer(include_data)
        attrs = {"tensorviz_format": FORMAT, "kind": type(self).__name__}
        attrs |= {"made_by": f"tensorviz {tensorviz.__version__}"}
        attrs["result"] = json.dumps(writer.encode(self, ""), default=_plain)
        dataset = xr.Dataset(writer.variables, attrs=attrs).set_coords(writer.coordinates)
        # HDF5 can crash the process when a disk fills up, so it writes to memory first.
        content = dataset.to_netcdf(engine="h5netcdf")
        with replacing(path) as temporary:
            temporary.write_bytes(content)


def options_of(owner: param.Parameterized) -> dict[str, Any]:
    return {name: value for name, value in owner.param.values().items() if name != "name"}


class _Writer:
    def __init__(self, include_data: bool) -> None:
        self.variables: dict[str, xr.Variable] = {}
        self.coordinates: list[str] = []
        self._include_data, self._names = include_data, set[str]()
        self._axes: list[tuple[str, int, dict, str, dict[str, str]]] = []
        self._written: dict[int, Any] = {}

    def encode(self, value: Any, path: str) -> Any:
        if is_dataclass(value):
            own = {f.name: getattr(value, f.name) for f in fields(value)}
            own |= {"data": None} if "data" in own and not self._include_data else {}
            # Labelled arrays go first, so that the modes keep their own names.
            order = sorted(own, key=lambda name: name != "factors")
            parts = {name: self.encode(own[name], f"{path}_{name}") for name in order}
            return {"type": type(value).__name__, "fields": parts}
        if isinstance(value, param.Parameterized):
            options = {k: self.encode(v, f"{path}_{k}") for k, v in options_of(value).items()}
            own_class = type(value).__module__.startswith("tensorviz.")
            return {
                "type": type(value).__name__ if own_class else "custom",
                "options": options,
                "name": type(value).__name__,
            }
        if isinstance(value, xr.DataArray):
            if id(value) not in self._written:
                self._written[id(value)] = self._labelled(value, path)
            return self._written[id(value)]
        if isinstance(value, pd.DataFrame):
            row = self._name(f"{path}_row")
            columns = {k: self._put(f"{path}_{k}", row, value[k].to_numpy()) for k in value}
            return {"type": "table", "columns": columns}
        if isinstance(value, np.ndarray):
            dims = [self._name(f"{path}_{k}") for k in range(value.ndim)]
            if path == "_weights" and COMPONENT in self.variables:
                dims = [COMPONENT]
            return {"type": "array", "variable": self._put(path, dims, value)}
        if isinstance(value, dict):
            return {
                "type": "dict",
                "items": [[k, self.encode(v, f"{path}_{k}")] for k, v in value.items()],
            }
        if isinstance(value, list | tuple):
            items = [self.encode(item, f"{path}_{k}") for k, item in enumerate(value)]
            return {"type": type(value).__name__, "items": items}
        if isinstance(value, pd.Timestamp | np.datetime64):
            return {"type": "time", "value": str(value)}
        return value

    def _labelled(self, array: xr.DataArray, path: str) -> dict[str, Any]:
        axes = [self._axis(array, str(mode)) for mode in array.dims]
        about = {"type": "labelled", "name": array.name, "attrs": array.attrs, "modes": array.dims}
        about |= {"shape": array.shape, "coordinates": [coordinates for _, coordinates in axes]}
        if not is_sparse(array):
            return about | {"variable": self._put(path, [dim for dim, _ in axes], array.values)}
        entry, order = self._name(f"{path}_entry"), self._name(f"{path}_mode")
        about["places"] = self._put(f"{path}_places", [order, entry], array.data.coords)
        return about | {"variable": self._put(path, entry, array.data.data)}

    def _axis(self, array: xr.DataArray, mode: str) -> tuple[str, dict[str, str]]:
        """A dimension and its coordinates. Arrays with the same ones share them."""
        own = {str(k): c.variable for k, c in array.coords.items() if c.dims == (mode,)}
        for name, size, known, dim, stored in self._axes:
            same = (name, size) == (mode, array.sizes[mode]) and own.keys() <= known.keys()
            if same and all(own[k].equals(known[k]) for k in own):
                return dim, {k: stored[k] for k in own}
        dim, stored = self._name(mode), {}
        for name, coordinate in own.items():
            stored[name] = dim if name == mode else self._name(name)
            attrs = {k: str(v) for k, v in coordinate.attrs.items() if k == "units"}
            labels = _storable(np.asarray(coordinate.values))
            self.variables[stored[name]] = xr.Variable(
                dim, labels, {"unit": attrs["units"]} if attrs else {}
            )
        self.coordinates += stored.values()
        self._axes.append((mode, array.sizes[mode], own, dim, stored))
        return dim, stored

    def _put(self, path: str, dims: Any, values: np.ndarray) -> str:
        self.variables[name := self._name(path)] = xr.Variable(dims, _storable(values))
        return name

    def _name(self, wanted: str) -> str:
        """A free name that netCDF allows. The true one stands in the JSON."""
        name = base = re.sub(r"\W", "_", wanted).strip("_")[:100] or "unnamed"
        count = 1
        while name in self._names:
            name = f"{base}_{(count := count + 1)}"
        self._names.add(name)
        return name


def _storable(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "OT":
        return values
    return np.array(["" if pd.isna(cell) is True else str(cell) for cell in values], str)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)

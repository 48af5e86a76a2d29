"""Reading what `save` wrote. Only the classes listed here are ever made from a file."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.analysis.sweeping import Sweep
from tensorviz.errors import InputError, look_up
from tensorviz.io import netcdf
from tensorviz.io.limits import check_shape
from tensorviz.io.reading import reading
from tensorviz.losses import LOSSES, Loss
from tensorviz.memory import check_memory
from tensorviz.models.decomposition import CPModel, Decomposition
from tensorviz.models.mixture import Mixture, MixtureModel
from tensorviz.models.storage import FORMAT
from tensorviz.models.symmetric import SymmetricDecomposition
from tensorviz.models.tucker import Tucker
from tensorviz.prepare import STEPS, Preparation
from tensorviz.solvers import SOLVERS, Auto, Status, mixture

RESULTS = (CPModel, Decomposition, Sweep, SymmetricDecomposition, MixtureModel, Mixture, Tucker)
_OPTIONS = (*LOSSES.values(), *SOLVERS.values(), *mixture.SOLVERS.values(), *STEPS)
_CLASSES = {kind.__name__: kind for kind in (*RESULTS, Preparation, *_OPTIONS)}


class UnsavedLoss(Loss):
    """Stands for a user's own loss, whose code a file never holds."""

    def mean(self, m: np.ndarray) -> np.ndarray:
        raise InputError("This model has a loss of its maker's own. Pass it as load_result(loss=).")

    def value(self, x: np.ndarray, m: np.ndarray) -> np.ndarray:
        return self.mean(m)

    derivative = value


def load_result(path: str | PathLike, *, loss: Loss | None = None) -> Any:
    """Open any saved result. `loss` supplies a loss of your own, if the model has one."""
    with reading(path, [Path(path).suffix.lower()]) as file, netcdf.opened(file) as dataset:
        if (version := dataset.attrs.get("tensorviz_format")) is None:
            raise InputError("It is not a saved result. Open data with tv.load.")
        if version > FORMAT:
            raise InputError(
                f"It has format {version}, from a newer tensorviz. Upgrade to open it."
            )
        check_memory(dataset.nbytes, "Its content", "Open it on a larger computer.")
        reader = _Reader(dataset.load(), loss or UnsavedLoss())
        result = reader.decode(json.loads(dataset.attrs["result"]))
        result.summary()  # It reads nearly every part, so those that do not fit together fail here.
        return result


def is_result(path: str | PathLike) -> bool:
    with reading(path, [Path(path).suffix.lower()]) as file, netcdf.opened(file) as dataset:
        return "tensorviz_format" in dataset.attrs


class _Reader:
    def __init__(self, dataset: xr.Dataset, own_loss: Loss) -> None:
        self._variables, self._own_loss = dataset.variables, own_loss

    def decode(self, node: Any, field: str = "") -> Any:
        if not isinstance(node, dict):
            return Status(node) if field == "status" else node
        match node["type"]:
            case "array":
                return self._variables[node["variable"]].values
            case "table":
                return pd.DataFrame(
                    {k: self._variables[v].values for k, v in node["columns"].items()}
                )
            case "labelled":
                return self._labelled(node)
            case "dict":
                return {key: self.decode(value) for key, value in node["items"]}
            case "list" | "tuple":
                items = [self.decode(item) for item in node["items"]]
                return items if node["type"] == "list" else tuple(items)
            case "time":
                return pd.Timestamp(node["value"])
            case "custom":
                return self._own_loss if field == "loss" else Auto()
        parts = node["fields" if "fields" in node else "options"]
        return look_up("kind of object", node["type"], _CLASSES)(
            **{name: self.decode(part, name) for name, part in parts.items()}
        )

    def _labelled(self, node: dict[str, Any]) -> xr.DataArray:
        values = self._variables[node["variable"]].values
        if "places" in node:
            import sparse

            check_shape(node["shape"])
            places = self._variables[node["places"]].values
            np.ravel_multi_index(
                tuple(places), node["shape"]
            )  # Raises for a place outside the shape.
            values = sparse.COO(places, values, tuple(node["shape"]))
        coords = {}
        for mode, names in zip(node["modes"], node["coordinates"]):
            for name, stored in names.items():
                variable = self._variables[stored]
                attrs = {"units": variable.attrs["unit"]} if "unit" in variable.attrs else {}
                coords[name] = (mode, variable.values, attrs)
        return xr.DataArray(values, coords, node["modes"], node["name"], node["attrs"])

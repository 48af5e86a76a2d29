"""Point clouds: from what users bring to checked, centred blocks of rows."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, look_up
from tensorviz.passes import is_lazy
from tensorviz.tensors.intake import as_array, as_chunks, without_dask_name

T = TypeVar("T")
POINT, COLUMN = "point", "column"
_LABEL_NAMES = re.compile(r"(.*[ _])?(id|index|label|class|cluster|group|target|species)", re.I)


def as_points(points: Any, columns: Sequence[Any] | None = None) -> xr.DataArray:
    """Points × columns. A table's columns of text, and of numbers that are labels, are metadata."""
    if isinstance(points, pd.Series):
        points = points.to_frame()
    if isinstance(points, pd.DataFrame):
        return _from_table(points, columns)
    if is_lazy(points) and hasattr(points, "columns"):
        names = _coordinates(points, columns)
        values = as_chunks(points.rename(columns=str)[names].astype(float))
        points, columns = xr.DataArray(values, {COLUMN: names}, (POINT, COLUMN)), None
    if not isinstance(points, xr.DataArray):
        points = xr.DataArray(as_chunks(points) if is_lazy(points) else as_array(points))
    if points.ndim == 1:
        points = points.expand_dims(COLUMN, 1)
    if points.ndim != 2 or 0 in points.shape or points.dtype.kind not in "biuf":
        raise InputError(
            f"The points have shape {points.shape} and type {points.dtype}. "
            "Give numbers with one row a point and one column a dimension."
        )
    points = without_dask_name(points).rename(
        {a: b for a, b in zip(points.dims, (POINT, COLUMN)) if a != b}
    )
    if columns is None:
        return points
    positions = {str(name): k for k, name in enumerate(points[COLUMN].values)}
    return points.isel({COLUMN: [look_up("column", str(name), positions) for name in columns]})


def is_measurement(name: object) -> bool:
    """Whether a numeric column of this name is a coordinate rather than a label."""
    return not _LABEL_NAMES.fullmatch(str(name).strip()) and not str(name).startswith("Unnamed: ")


def _coordinates(table: Any, columns: Sequence[Any] | None) -> list[str]:
    """The names of the columns that are dimensions."""
    if not table.columns.map(str).is_unique:
        raise InputError("Two columns have the same name. Give each its own.")
    numeric = [str(name) for name, dtype in table.dtypes.items() if dtype.kind in "biuf"]
    if columns is None:
        chosen = [name for name in numeric if is_measurement(name)]
    else:
        chosen = [look_up("numeric column", str(k), dict(zip(numeric, numeric))) for k in columns]
    if not chosen or (isinstance(table, pd.DataFrame) and table.empty):
        raise InputError("The table has no rows of numbers. Give one row a point.")
    return chosen


def _from_table(table: pd.DataFrame, columns: Sequence[Any] | None) -> xr.DataArray:
    chosen, table = _coordinates(table, columns), table.rename(columns=str)
    others = [name for name in table if name not in (*chosen, POINT, COLUMN)]
    return xr.DataArray(
        table[chosen].to_numpy(float, na_value=np.nan),
        dims=(POINT, COLUMN),
        coords={COLUMN: chosen} | {name: (POINT, table[name].to_numpy()) for name in others},
    )


class Block:
    """Some rows of a cloud, with the sums of squares that every EM step reuses."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._norms: np.ndarray | None = None

    @property
    def norms(self) -> np.ndarray:
        if self._norms is None:  # Python 3.11's cached_property would make all threads queue.
            self._norms = np.einsum("pn,pn->p", self.values, self.values)
        return self._norms


class Cloud:
    """Points as rows, without missing values."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.count, self.size = values.shape
        step = max(512, 2**19 // max(self.size, 32))
        self.blocks = [Block(values[k : k + step]) for k in range(0, self.count, step)]

    def total(self, function: Callable[[Block], T]) -> T:
        """The sum of a function over all blocks: one pass."""
        return reduce(add, map(function, self.blocks))  # type: ignore[arg-type]

    def sample(self, most: int, rng: np.random.Generator) -> "Cloud":
        if self.count <= 1.5 * most:
            return self
        return Cloud(self.values[np.sort(rng.choice(self.count, most, replace=False))])

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each column, for a centred cloud."""
        return np.einsum("pn,pn->n", self.values, self.values) / len(self.values)

    @cached_property
    def floors(self) -> np.ndarray:
        """The least variance that a cluster may have in each column: that of its rounding."""
        gaps = np.diff(np.sort(self.values[:: 1 + len(self.values) // 1000], axis=0), axis=0)
        steps = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
        rounding = np.where(np.isfinite(steps), steps, 0) ** 2 / 12
        return np.maximum(
            rounding, np.where(self.variances > 0, 1e-9 * self.variances + 1e-300, 1e-13)
        )


class Frame:
    """The shift and uniform scale that centre a cloud, and the columns in which it varies."""

    def __init__(self, values: np.ndarray) -> None:
        self.centre = values.mean(axis=0, dtype=np.float64)
        few = values[:: 1 + len(values) // 200]
        self.varying = (few != values[0]).any(axis=0)
        doubtful = np.flatnonzero(~self.varying)
        self.varying[doubtful] = (values[:, doubtful] != values[0, doubtful]).any(axis=0)
        self.centre[~self.varying] = values[0, ~self.varying]
        self.unit = float(np.abs(few - self.centre).max()) or 1.0

    def enter(self, values: np.ndarray) -> np.ndarray:
        kept = values if self.varying.all() else values[:, self.varying]
        moved = np.subtract(kept, self.centre[self.varying], dtype=np.float64, order="C")
        moved *= 1 / self.unit
        return moved

    def leave(self, means: np.ndarray) -> np.ndarray:
        return self.widen(means * self.unit) + self.centre

    def widen(self, rows: np.ndarray) -> np.ndarray:
        """Put zeros in the constant columns."""
        wide = np.zeros((*rows.shape[:-1], len(self.varying)))
        wide[..., self.varying] = rows
        return wide

"""Finding the tensor among a file's variables, and its labels among the rest."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import Ambiguous, InputError
from tensorviz.io.limits import check_shape
from tensorviz.tensors.intake import COMPONENT, mode_names, shape_text

EVERY = "\0"
"""No variable has this name. Asking for it lists them all."""


class SeveralTensors(Ambiguous):
    """A file holds more than one candidate, so the user has to choose."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().__init__(
            f"It holds several tensors: {_listing(shapes)}. "
            "Name one with variable=, or --variable on the command line.",
            shapes,
        )
        self.shapes = dict(shapes)


def choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    """The variable asked for, or the only one of order 3 or more, or else the only matrix."""
    if variable == EVERY:
        raise SeveralTensors({name: shape for name, shape in shapes.items() if len(shape) > 1})
    if variable is not None:
        if variable not in shapes:
            raise InputError(f"It has no numeric variable {variable!r}, only: {_listing(shapes)}.")
        return variable
    for order in (3, 2):
        found = {name: s for name, s in shapes.items() if sum(size > 1 for size in s) >= order}
        if len(found) > 1:
            raise SeveralTensors(found)
        if found:
            return next(iter(found))
    raise InputError(f"It holds no numeric array with 2 or more modes, only: {_listing(shapes)}.")


def assemble(arrays: Mapping[str, Any], variable: str | None) -> xr.DataArray:
    """The tensor among bare arrays. Vectors that fit exactly one of its modes label that mode."""
    name = choose({k: a.shape for k, a in arrays.items() if a.dtype.kind in "biufc"}, variable)
    if isinstance(values := arrays[name], xr.DataArray):
        return values.rename(name)
    arrays = {key: array for key, array in arrays.items() if isinstance(array, np.ndarray)}
    modes = mode_names(values.ndim)
    vectors: list[dict[str, np.ndarray]] = [{} for _ in modes]
    extras: list[dict[str, np.ndarray]] = [{} for _ in modes]
    for key, array in arrays.items():
        is_vector = array.size > 1 and array.size in array.shape and array.dtype.kind in "biufUM"
        if (
            is_vector
            and key not in (name, COMPONENT, *modes)
            and values.shape.count(array.size) == 1
        ):
            vectors[values.shape.index(array.size)][key] = array.ravel()
    for key, array in arrays.items():  # A narrow table, such as concentrations, is metadata too.
        narrow = array.ndim == 2 and 1 < array.shape[1] <= 10 and array.dtype.kind in "biuf"
        if narrow and key != name and values.ndim > 2 and values.shape.count(len(array)) == 1:
            columns = {f"{key}_{k}": column for k, column in enumerate(array.T, 1)}
            extras[values.shape.index(len(array))] |= columns
    coords: dict[str, tuple] = {}
    for mode, found in enumerate(vectors):
        axes = [key for key, vector in found.items() if _is_axis(vector)]
        modes[mode] = axes[0] if len(axes) == 1 else modes[mode]
        coords |= {key: (modes[mode], vector) for key, vector in (extras[mode] | found).items()}
    return xr.DataArray(values, dims=modes, coords=coords, name=name)


def from_entries(
    places: np.ndarray, values: np.ndarray, shape: Sequence[int], tidy: bool = False
) -> Any:
    """Listed entries, with repeats summed: dense if they fill a quarter of the shape.

    `tidy` says that the places are distinct and in order already.
    """
    check_shape(shape)
    if 4 * len(values) >= prod(shape):
        keys = np.ravel_multi_index(tuple(places), shape)
        return np.bincount(keys, values, prod(shape)).reshape(shape)
    import sparse

    return sparse.COO(places, values, tuple(shape), not tidy, tidy, prune=not values.all())


def _is_axis(vector: np.ndarray) -> bool:
    """Whether a vector can index a mode: distinct names, or numbers in order."""
    if vector.dtype.kind == "U":
        return len(np.unique(vector)) == len(vector)
    return bool((vector[1:] > vector[:-1]).all() or (vector[1:] < vector[:-1]).all())


def _listing(shapes: Mapping[str, tuple[int, ...]]) -> str:
    entries = [f"{name} ({shape_text(shape) or 'one number'})" for name, shape in shapes.items()]
    return ", ".join(entries) or "nothing numeric"

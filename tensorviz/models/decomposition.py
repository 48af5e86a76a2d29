"""CP models with the data's labels."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, look_up, whole_number
from tensorviz.losses import Loss
from tensorviz.memory import check_memory
from tensorviz.models.projection import loadings, matched
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, counted, pass_facts
from tensorviz.prepare import Preparation
from tensorviz.solvers import Solver, Status
from tensorviz.tensors import kruskal
from tensorviz.tensors.intake import COMPONENT, shape_text
from tensorviz.tensors.kruskal import Factors


def label_factors(
    units: Factors, data: xr.DataArray, modes: list[str] | None = None
) -> dict[str, xr.DataArray]:
    """The one place where labels go back on: each mode gets its coordinates and metadata."""
    return {
        str(mode): xr.DataArray(
            unit.T,
            dims=(mode, COMPONENT),
            coords={name: c.variable for name, c in data.coords.items() if c.dims == (mode,)}
            | {COMPONENT: np.arange(1, len(unit) + 1)},
            name=str(mode),
        )
        for mode, unit in zip(modes or data.dims, units)
    }


def coords_of(factors: dict[str, xr.DataArray]) -> dict[Hashable, xr.Variable]:
    """The labels and metadata of all modes."""
    parts = (factor.coords.items() for factor in factors.values())
    return {name: c.variable for part in parts for name, c in part if name != COMPONENT}


@dataclass(frozen=True, repr=False, eq=False)
class CPModel(Saveable):
    """A sum of components, each a weight times the outer product of one vector a mode."""

    weights: np.ndarray
    factors: dict[str, xr.DataArray]
    """For each mode, in order, a DataArray of index × component with unit-norm columns."""

    @property
    def rank(self) -> int:
        return len(self.weights)

    @property
    def units(self) -> Factors:
        """The factors as bare arrays of component × index."""
        return [factor.values.T for factor in self.factors.values()]

    def expected(self, values: np.ndarray) -> np.ndarray:
        """From the model's values to the entries that they lead one to expect."""
        return values

    def aligned_to(self, reference: "CPModel") -> "CPModel":
        """This model with its components in the order, and with the signs, nearest another's."""
        own, other = ([np.nan_to_num(unit) for unit in m.units] for m in (self, reference))
        weights, units = kruskal.align(self.weights, own, other)
        pairs = zip(self.factors.items(), units)
        factors = {mode: f.copy(data=unit.T + 0 * f.values) for (mode, f), unit in pairs}
        return CPModel(weights, factors)

    def reconstruct(
        self, where: Mapping[str, Any] | None = None, *, components: Any = None, **labels: Any
    ) -> xr.DataArray:
        """The tensor that the model describes, in the data's units and with its gaps filled.

        Choose a part by label, as in `reconstruct(neuron=7, time=slice(0, 2))` or with a mapping
        from modes. `components` names those to keep, counted from 1.
        """
        chosen, kept = {**(where or {}), **labels}, np.arange(self.rank)
        rows = {k: _positions(look_up("mode", k, self.factors), v) for k, v in chosen.items()}
        if components is not None:
            kept = np.unique(
                [whole_number("a component", k, 1, self.rank) - 1 for k in np.ravel(components)]
            )
        positions = {mode: np.atleast_1d(own) for mode, own in rows.items()}
        factors = {k: f.isel(positions, missing_dims="ignore") for k, f in self.factors.items()}
        shape = [len(factor) for factor in factors.values()]
        what = f"A reconstruction of {shape_text(shape)}"
        check_memory(8.0 * prod(shape), what, "Ask for a part, as in reconstruct(mode=label).")
        units = [factor.values.T[kept] for factor in factors.values()]
        values = self.expected(kruskal.full(kruskal.absorb(self.weights[kept], units)))
        part = xr.DataArray(values, dims=list(factors), coords=coords_of(factors))
        part = self._in_data_units(part, positions, len(kept) == self.rank)
        return part.squeeze([mode for mode, own in rows.items() if own.ndim == 0])

    def _in_data_units(self, part: xr.DataArray, positions: dict, whole: bool) -> xr.DataArray:
        return part

    def summary(self) -> Summary:
        shape = shape_text([len(factor) for factor in self.factors.values()])
        table = pd.DataFrame(
            {COMPONENT: range(1, self.rank + 1), "weight": [f"{w:.5g}" for w in self.weights]}
        )
        for mode, factor in self.factors.items():
            peaks = np.nan_to_num(np.abs(factor.values)).argmax(axis=0)
            table[f"peak {mode}"] = [label_text(label) for label in factor.get_index(mode)[peaks]]
        facts = {"Modes": " × ".join(self.factors), "Shape": shape}
        return Summary(f"CP model of rank {self.rank}", facts, table)


@dataclass(frozen=True, repr=False, eq=False)
class Decomposition(CPModel):
    """A fitted CP model. Rows of a factor are NaN where the data had no observed entry."""

    fit: float
    """1 − ‖X − mean of the model‖ / ‖X‖ over the observed entries."""
    deviance_explained: float
    """The share of the loss that the model removes, from the best constant to a perfect fit."""
    status: Status
    notes: tuple[str, ...]
    """Whatever a reader of the factors should know, in plain words."""
    history: pd.DataFrame
    """One row an iteration of each start."""
    best_start: int
    seconds: float
    loss: Loss
    solver: Solver
    nonnegative: tuple[str, ...]
    starts: int
    seed: int
    preparation: Preparation
    data: xr.DataArray | None
    """The tensor that was fitted, after preparation. None if the result was saved without it."""
    passes: int = 0
    """How often data in chunks was read."""

    def fitted_data(self) -> xr.DataArray:
        if self.data is None:
            raise InputError("This result was saved without its data. Save with include_data=True.")
        return self.data

    def project(self, new: Any, mode: str | int) -> xr.DataArray:
        """The loadings of new slices of a mode, such as new samples, on the scale of its factor.

        The other modes are matched by label, and labels that the new data lacks are missing.
        """
        modes = list(self.factors)
        name = (
            modes[mode] if isinstance(mode, int) and -len(modes) <= mode < len(modes) else str(mode)
        )
        look_up("mode", name, self.factors)
        new = matched(new, name, self.factors, self.preparation)
        constrained = tuple(other in self.nonnegative for other in modes)
        rows = loadings(new, self.weights, self.units, modes.index(name), self.loss, constrained)
        return label_factors([rows], new, [name])[name]

    def _in_data_units(self, part: xr.DataArray, positions: dict, whole: bool) -> xr.DataArray:
        return self.preparation.undo(part, positions, whole)

    @property
    def measure(self) -> str:
        """What the history's `error` column holds."""
        return self.loss.measure

    def expected(self, values: np.ndarray) -> np.ndarray:
        return self.loss.mean(values)

    def summary(self) -> Summary:
        model = super().summary()
        facts = model.facts | {
            "Fit": f"{self.fit:.6f}",
            "Deviance": f"{self.deviance_explained:.2%} explained",
            "Status": self.status.explanation,
            "Loss": self.loss.description,
            "Nonnegative": ", ".join(self.nonnegative) or "no",
            "Solver": f"{self.solver.title}, {counted(self.starts, 'start')}, seed {self.seed}, "
            f"{self.seconds:.3g} s",
        }
        facts |= pass_facts(self.passes)
        if self.preparation.steps:
            facts["Prepared"] = "; ".join(step.description for step in self.preparation.steps)
        return Summary(model.title, facts, model.table, self.notes)


def metadata(factor: xr.DataArray) -> dict[str, pd.Series]:
    """The columns that describe the indices of a factor's mode, other than its labels."""
    mode = factor.dims[0]
    return {
        str(name): pd.Series(coordinate.values)
        for name, coordinate in factor.coords.items()
        if coordinate.dims == (mode,) and name != mode
    }


def label_text(label: object) -> str:
    if isinstance(label, pd.Timestamp):
        return str(label).removesuffix(" 00:00:00")
    return f"{label:.6g}" if isinstance(label, float | np.floating) else str(label)


def position_of(factor: xr.DataArray, label: object) -> int:
    """The first row of a factor with this label, or at this position if the mode has no labels."""
    labels = factor.get_index(factor.dims[0])
    found = labels.get_indexer_for([label])
    if found[0] < 0:
        raise InputError(
            f"Mode {factor.dims[0]!r} has no label {label_text(label)!r}. "
            f"Its labels run from {label_text(labels[0])} to {label_text(labels[-1])}."
        )
    return int(found[0])


def _positions(factor: xr.DataArray, labels: Any) -> np.ndarray:
    if isinstance(labels, slice):
        return np.arange(len(factor))[
            factor.get_index(factor.dims[0]).slice_indexer(labels.start, labels.stop, labels.step)
        ]
    if np.ndim(labels) == 0:
        return np.array(position_of(factor, labels))
    return np.array([position_of(factor, label) for label in np.asarray(labels)], int)

"""CP models with the data's labels."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.losses import Loss
from tensorviz.models.summary import Summarized, Summary, counted
from tensorviz.solvers import Solver, Status
from tensorviz.tensors import kruskal
from tensorviz.tensors.intake import COMPONENT, shape_text
from tensorviz.tensors.kruskal import Factors


def label_factors(units: Factors, data: xr.DataArray) -> dict[str, xr.DataArray]:
    """The one place where labels go back on: each mode gets its coordinates and metadata."""
    return {
        str(mode): xr.DataArray(
            unit.T,
            dims=(mode, COMPONENT),
            coords={name: c.variable for name, c in data.coords.items() if c.dims == (mode,)}
            | {COMPONENT: np.arange(1, len(unit) + 1)},
            name=str(mode),
        )
        for mode, unit in zip(data.dims, units)
    }


def coords_of(factors: dict[str, xr.DataArray]) -> dict[Hashable, xr.Variable]:
    """The labels and metadata of all modes."""
    parts = (factor.coords.items() for factor in factors.values())
    return {name: c.variable for part in parts for name, c in part if name != COMPONENT}


@dataclass(frozen=True, repr=False, eq=False)
class CPModel(Summarized):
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

    def reconstruct(self) -> xr.DataArray:
        """The tensor that the model describes, missing entries included."""
        values = self.expected(kruskal.full(kruskal.absorb(self.weights, self.units)))
        return xr.DataArray(values, dims=list(self.factors), coords=coords_of(self.factors))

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
    data: xr.DataArray
    """The tensor that was fitted, not a copy."""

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
        return Summary(model.title, facts, model.table, self.notes)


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

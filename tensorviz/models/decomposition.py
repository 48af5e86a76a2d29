"""CP models with the data's labels."""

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
    components = np.arange(1, len(units[0]) + 1)
    return {
        str(mode): xr.DataArray(
            unit.T,
            dims=(mode, COMPONENT),
            coords={name: c.variable for name, c in data.coords.items() if c.dims == (mode,)}
            | {COMPONENT: components},
            name=str(mode),
        )
        for mode, unit in zip(data.dims, units)
    }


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

    def reconstruct(self) -> xr.DataArray:
        """The tensor that the model describes, missing entries included."""
        coords = {
            name: coordinate.variable
            for factor in self.factors.values()
            for name, coordinate in factor.coords.items()
            if name != COMPONENT
        }
        values = kruskal.full(kruskal.absorb(self.weights, self.units))
        return xr.DataArray(values, dims=list(self.factors), coords=coords)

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
    """1 − ‖X − model‖ / ‖X‖ over the observed entries."""
    status: Status
    notes: tuple[str, ...]
    """Whatever a reader of the factors should know, in plain words."""
    history: pd.DataFrame
    """One row an iteration of each start."""
    measure: str
    """What the history's `error` column holds."""
    best_start: int
    seconds: float
    loss: Loss
    solver: Solver
    nonnegative: tuple[str, ...]
    starts: int
    seed: int
    data: xr.DataArray
    """The tensor that was fitted, not a copy."""

    def summary(self) -> Summary:
        model = super().summary()
        facts = model.facts | {
            "Fit": f"{self.fit:.6f}",
            "Status": self.status.explanation,
            "Loss": self.loss.key,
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

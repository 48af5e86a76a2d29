"""Gaussian mixtures in the units of their points."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, counted, pass_facts
from tensorviz.passes import is_lazy
from tensorviz.solvers.mixture import em as gaussians
from tensorviz.solvers.mixture.em import DIAGONAL, FULL, SHAPES, Gaussians
from tensorviz.solvers.mixture.methods import MixtureSolver
from tensorviz.solvers.monitor import Status
from tensorviz.tensors.cloud import Cloud, as_points


@dataclass(frozen=True, repr=False, eq=False)
class MixtureModel(Saveable):
    """Gaussian clusters, the heaviest first, numbered from 0."""

    means: np.ndarray
    """Components × columns, in the data's units."""
    weights: np.ndarray
    spread: np.ndarray
    """The standard deviation of each component in each column."""
    correlations: np.ndarray | None
    """Between the columns: one matrix for all components, one each, or None if there are none."""
    shape: str
    columns: tuple[str, ...]

    def predict(self, points: Any) -> np.ndarray:
        """The most likely component of each point. A point with NaN gets −1."""
        shares = self.probabilities(points)
        return np.where(np.isnan(shares[:, 0]), -1, shares.argmax(axis=1))

    def probabilities(self, points: Any) -> np.ndarray:
        """Points × components. Named columns are matched by name. Points in chunks stay lazy."""
        values = self._matching(points)
        if is_lazy(values):
            bare = MixtureModel(*(getattr(self, field.name) for field in fields(MixtureModel)))
            rows = values.rechunk({1: -1})
            chunks = (rows.chunks[0], len(self.means))
            return rows.map_blocks(bare.probabilities, chunks=chunks, meta=np.empty((0, 0)))
        if not len(values):
            return np.empty((0, len(self.means)))
        used = self.spread.min(axis=0) > 0
        if not used.any():  # Without any spread, the nearest mean takes the point.
            return replace(self, spread=np.ones_like(self.spread)).probabilities(values)
        centre, unit = self.weights @ self.means[:, used], self.spread[:, used].max(axis=0)
        spread, means = self.spread[:, used] / unit, (self.means[:, used] - centre) / unit
        if self.correlations is None:
            model = Gaussians(DIAGONAL, self.weights, means, spread**2)
        else:
            matrices = self.correlations[:, used][:, :, used] * spread[:, None] * spread[:, :, None]
            model = Gaussians(FULL, self.weights, means, matrices)
        with np.errstate(invalid="ignore"):
            return gaussians.shares_of(model, Cloud((values[:, used] - centre) / unit)).T

    def errors(self, truth: "MixtureModel | np.ndarray") -> np.ndarray:
        """The distance from each true mean to the found one that is paired with it."""
        return pair_means(self.means, truth.means if isinstance(truth, MixtureModel) else truth)[1]

    def summary(self) -> Summary:
        table = pd.DataFrame({"component": range(len(self.means)), "weight": self.weights.round(4)})
        for name, means, spread in list(zip(self.columns, self.means.T, self.spread.T))[:5]:
            table[f"column {name}" if name.isdecimal() else f"{name} "] = [
                f"{m:.4g} ± {s:.2g}" for m, s in zip(means, spread)
            ]
        names = ", ".join(self.columns[:8]) + ", …" * (len(self.columns) > 8)
        facts = {"Columns": f"{len(self.columns):,} ({names})", "Model": SHAPES[self.shape]}
        return Summary(f"Mixture of {counted(len(self.means), 'component')}", facts, table)

    def _matching(self, points: Any) -> Any:
        if isinstance(points, np.ndarray) and points.shape == (0, len(self.columns)):
            return points
        named = hasattr(points, "columns") or (
            isinstance(points, xr.DataArray)
            and points.ndim == 2
            and points.dims[1] in points.coords
        )
        if named and self.columns != tuple(map(str, range(len(self.columns)))):
            return as_points(points, self.columns).data
        values = as_points(points).data
        if not is_lazy(points) and np.ndim(points) == 1 and len(self.columns) > 1:
            values = values.T
        if values.shape[1] != len(self.columns):
            raise InputError(
                f"The points have {counted(values.shape[1], 'column')}, "
                f"and the mixture was fitted to {len(self.columns)}."
            )
        return values


@dataclass(frozen=True, repr=False, eq=False)
class Mixture(MixtureModel):
    """A fitted mixture."""

    status: Status
    notes: tuple[str, ...]
    history: pd.DataFrame
    measure: str
    best_start: int
    seconds: float
    solver: MixtureSolver
    order: int
    starts: int
    seed: int
    data: xr.DataArray | None
    """The points that were fitted, or a sample of those in chunks. None if saved without them."""
    candidates: pd.DataFrame | None = None
    """Where a range of counts was given: each count, its shape and its BIC (lower is better)."""
    count: int = 0
    """Of the points that were fitted."""
    passes: int = 0
    """How often points in chunks were read."""

    @property
    def components(self) -> int:
        return len(self.means)

    def summary(self) -> Summary:
        model = super().summary()
        facts = ({"Points": f"{self.count:,}"} if self.count else {}) | model.facts
        facts["Status"] = self.status.explanation
        facts["Solver"] = f"{self.solver.title}, seed {self.seed}, {self.seconds:.3g} s"
        return Summary(model.title, facts | pass_facts(self.passes), model.table, self.notes)


def pair_means(found: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted mean, its partner among those found and their distance."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    distances = cdist(wanted, found)
    partners = distances.argmin(axis=1)  # With too few found, the rest share their nearest.
    rows, columns = linear_sum_assignment(distances**2)
    partners[rows] = columns
    return partners, distances[np.arange(len(wanted)), partners]

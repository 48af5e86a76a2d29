"""`fit_mixture`: from points to the means of a Gaussian mixture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, counted
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS, run
from tensorviz.solvers.mixture import as_solver
from tensorviz.solvers.mixture import em as gaussians
from tensorviz.solvers.mixture.em import DIAGONAL, EQUAL, FULL, SHAPES, SPHERES, TIED, Gaussians
from tensorviz.solvers.mixture.methods import MixtureProblem, MixtureSolver, Points
from tensorviz.solvers.monitor import Monitor, Status
from tensorviz.tensors.cloud import COLUMN, POINT, Cloud, Frame, as_points
from tensorviz.tensors.kruskal import Factors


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
        """Points × components. Named columns are matched by name."""
        values = self._matching(points)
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

    def _matching(self, points: Any) -> np.ndarray:
        named = isinstance(points, pd.DataFrame) or (
            isinstance(points, xr.DataArray)
            and points.ndim == 2
            and points.dims[1] in points.coords
        )
        if named and self.columns != tuple(map(str, range(len(self.columns)))):
            return as_points(points, self.columns).values
        values = as_points(points).values
        if np.ndim(points) == 1 and len(self.columns) > 1:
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
    """The points that were fitted. None if the result was saved without them."""
    candidates: pd.DataFrame | None = None
    """Where a range of counts was given: each count, its shape and its BIC (lower is better)."""

    @property
    def components(self) -> int:
        return len(self.means)

    def summary(self) -> Summary:
        model = super().summary()
        facts = ({} if self.data is None else {"Points": f"{len(self.data):,}"}) | model.facts
        facts["Status"] = self.status.explanation
        facts["Solver"] = f"{self.solver.title}, seed {self.seed}, {self.seconds:.3g} s"
        return Summary(model.title, facts, model.table, self.notes)


def pair_means(found: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted mean, its partner among those found and their distance."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    distances = cdist(wanted, found)
    partners = distances.argmin(axis=1)  # With too few found, the rest share their nearest.
    rows, columns = linear_sum_assignment(distances**2)
    partners[rows] = columns
    return partners, distances[np.arange(len(wanted)), partners]


def fit_mixture(
    points: Any,
    components: int | Iterable[int],
    *,
    order: int = 3,
    solver: str | MixtureSolver = "auto",
    columns: Sequence[Any] | None = None,
    drop_missing: bool = False,
    starts: int | None = None,
    seed: int = 0,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> Mixture:
    """Find the means, weights and spread of Gaussian clusters in points, one a row.

    Parameters
    ----------
    components
        How many clusters, or a range of counts, of which the one with the lowest BIC is returned.
    order
        The order of the moment tensor.
    solver
        "auto"; "debiased" or "em" for one of its steps alone; "explicit", "implicit" or
        "stochastic" for the published plain method; or an object from `tv.solvers.mixture`.
    columns
        The columns to use. By default, all numeric ones but those named like an id or a label.
    drop_missing
        Whether to leave out the rows that hold NaN, instead of refusing them.
    """
    chosen, monitor = as_solver(solver), monitor or Monitor()
    monitor.begin(chosen.max_seconds)
    several = isinstance(components, Iterable)
    listed = list(components) if isinstance(components, Iterable) else [components]
    counts = sorted({whole_number("components", k, most=MAX_RANK) for k in listed})
    order, seed = whole_number("order", order, 2, 12), whole_number("seed", seed, least=0)
    starts = whole_number(
        "starts", chosen.default_starts if starts is None else starts, 1, MAX_STARTS
    )
    data, given, notes = _checked(as_points(points, columns), drop_missing, counts)

    fits, scores = [], []
    for count in counts:
        monitor.begin(chosen.max_seconds)
        problem = MixtureProblem(given, count, order, starts, seed)
        solution = run(lambda: chosen.solve(problem, monitor), monitor, chosen.measure, progress)  # noqa: B023
        model = _gaussians(solution.factors, given)
        fits.append(
            Mixture(
                **_in_data_units(model, solution.factors[0], given.frame),
                columns=tuple(map(str, data[COLUMN].values)),
                status=solution.status,
                notes=(*notes, *_thin_notes(model, len(data))),
                history=monitor.history(),
                measure=chosen.measure,
                best_start=solution.start,
                seconds=monitor.seconds,
                solver=chosen,
                order=order,
                starts=starts,
                seed=seed,
                data=data,
            )
        )
        if several:
            scores.append(_bic(model, given.cloud))
        if solution.status == Status.STOPPED:
            break
    return _suggested(fits, scores) if several else fits[0]


def _checked(
    data: xr.DataArray, drop_missing: bool, counts: list[int]
) -> tuple[xr.DataArray, Points, list[str]]:
    if not counts:
        raise InputError("components is an empty range. Give at least one count.")
    with np.errstate(invalid="ignore"):
        frame, notes = Frame(data.values), []
    if not np.isfinite(frame.centre).all():
        if np.isinf(data.values).any():
            row, column = np.argwhere(np.isinf(data.values))[0]
            raise InputError(f"Row {row}, column {column} is infinite. Replace it or drop the row.")
        gaps = np.isnan(data.values).any(axis=1)
        count = f"{gaps.sum():,} of {len(data):,} rows"
        if gaps.all() or not drop_missing:
            raise InputError(
                f"There are missing values (NaN) in {count}, the first in row {gaps.argmax()}. "
                "Fill them in, leave out their column, or drop those rows with drop_missing=True "
                "(--drop-missing on the command line)."
            )
        data = data.isel({POINT: ~gaps})
        frame, notes = Frame(data.values), [f"Left out {count} for their missing values."]
    if counts[-1] > len(data):
        raise InputError(f"{len(data):,} points cannot form {counts[-1]} clusters. Ask for fewer.")
    if not frame.varying.any():
        raise InputError("All points are the same, so there are no clusters to find.")
    return data, Points(data.values, frame), notes


def _gaussians(found: Factors, points: Points) -> Gaussians:
    """A solver's model in the centred frame. Where it gave no spread, measure one."""
    means, weights, *spread = found
    means = points.frame.enter(means)
    if not spread:
        few = Cloud(points.frame.enter(points.values[:: 1 + len(points.values) // 1000]))
        distances = [gaussians.squared_distances(means, block).min(axis=0) for block in few.blocks]
        spread = [np.full(len(means), max(np.concatenate(distances).mean() / few.size, 1e-13))]
    covariances = spread[0]
    if covariances.ndim == 1:
        shape = SPHERES if np.ptp(covariances) else EQUAL
    else:
        shape = DIAGONAL if covariances.ndim == 2 else FULL if len(covariances) > 1 else TIED
    return Gaussians(shape, weights, means, covariances)


def _in_data_units(model: Gaussians, means: np.ndarray, frame: Frame) -> dict[str, Any]:
    order = np.lexsort((model.means[:, 0], -model.weights.round(9)))
    spread, correlations = np.sqrt(model.variances)[order], None
    if model.covariances.ndim == 3:
        own = model.covariances[order] if model.shape == FULL else model.covariances
        scaled = own / spread[: len(own), None] / spread[: len(own), :, None]
        correlations = frame.widen(frame.widen(scaled).mT)
    return {
        "means": means[order],
        "weights": model.weights[order],
        "spread": frame.widen(spread * frame.unit),
        "correlations": correlations,
        "shape": model.shape,
    }


def _thin_notes(model: Gaussians, count: int) -> list[str]:
    thin = int((model.weights * count < 1.5).sum())
    advice = "They may be outliers, or there may be fewer clusters than you asked for."
    return [f"{counted(thin, 'component')} took one point or none. {advice}"] * (thin > 0)


def _bic(model: Gaussians, cloud: Cloud) -> float:
    likelihood = cloud.total(lambda block: model.memberships(block)[1])
    return model.parameters * log(cloud.count) - 2 * likelihood


def _suggested(fits: list[Mixture], scores: list[float]) -> Mixture:
    above = np.array(scores) - min(scores)
    counts, ranked = [fit.components for fit in fits], np.argsort(above)
    best = fits[ranked[0]]
    note = f"Of {counts[0]} to {counts[-1]} components, {best.components} has the lowest BIC."
    if len(fits) > 1 and above[ranked[1]] < 6:
        note += f" The evidence is weak: {counts[ranked[1]]} is nearly as good."
    if best is fits[-1] or (best is fits[0] and best.components > 1):
        note += " That is the end of the range, so try a wider one."
    table = {
        "components": counts,
        "shape": [fit.shape for fit in fits],
        "BIC above the best": above,
    }
    return replace(
        best,
        candidates=pd.DataFrame(table),
        notes=(note, *best.notes),
        seconds=sum(fit.seconds for fit in fits),
        status=Status.STOPPED if fits[-1].status == Status.STOPPED else best.status,
    )

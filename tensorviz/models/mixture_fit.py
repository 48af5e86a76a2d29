"""`fit_mixture`: from points to the means of a Gaussian mixture."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import log
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.models.mixture import Mixture
from tensorviz.models.summary import counted
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS, run
from tensorviz.solvers.checkpoint import Checkpoint
from tensorviz.solvers.mixture import as_solver
from tensorviz.solvers.mixture import em as gaussians
from tensorviz.solvers.mixture.em import DIAGONAL, EQUAL, FULL, SPHERES, TIED, Gaussians
from tensorviz.solvers.mixture.methods import MixtureProblem, MixtureSolver, search_size
from tensorviz.solvers.monitor import Monitor, Status
from tensorviz.solvers.progress import following_passes
from tensorviz.tensors.cloud import COLUMN, Cloud, Frame, as_points
from tensorviz.tensors.intake import shape_text
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.points import ChunkedPoints, Points, checked_points

SAMPLE = 30_000  # Points of a cloud in chunks that are brought together for the search.
SAMPLE_VALUES = 2**24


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
    checkpoint: str | PathLike | None = None,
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
    checkpoint
        A file that keeps the model so far. If it exists, the fit goes on from there.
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
    if not counts:
        raise InputError("components is an empty range. Give at least one count.")
    if checkpoint is not None and not chosen.resumes:
        raise InputError(f"{chosen.title} cannot use a checkpoint. Choose the solver auto or em.")
    with following_passes(monitor, progress):
        given, notes = _checked(as_points(points, columns), counts[-1], drop_missing, seed)
        if checkpoint is not None:
            shape = shape_text([given.count, len(given.frame.centre)])
            settings = f"{shape}, {chosen.title}, seed {seed}"
            monitor.checkpoint = Checkpoint(checkpoint, settings, given.frame.centre.tolist())

        def fit(points: Points, count: int) -> tuple[Mixture, Gaussians]:
            problem = MixtureProblem(points, count, order, starts, seed)
            return _fit(problem, chosen, notes, monitor, progress)

        return _best_count(fit, given, counts) if several else fit(given, counts[0])[0]


def _checked(
    data: xr.DataArray, most: int, drop_missing: bool, seed: int
) -> tuple[Points, list[str]]:
    size = data.shape[1]
    sample = min(max(SAMPLE, search_size(size, most)), 1000 + SAMPLE_VALUES // size)
    points, notes = checked_points(data, drop_missing, sample, np.random.default_rng([seed, 0, 1]))
    if most > points.count:
        raise InputError(f"{points.count:,} points cannot form {most} clusters. Ask for fewer.")
    if not points.frame.varying.any():
        raise InputError("All points are the same, so there are no clusters to find.")
    return points, notes


def _best_count(fit: Callable, points: Points, counts: list[int]) -> Mixture:
    """A cloud in chunks is read only for the count that its sample supports."""
    held = Points(points.data, points.frame) if isinstance(points, ChunkedPoints) else points
    fits, scores = [], []
    for count in counts:
        mixture, model = fit(held, count)
        fits.append(mixture)
        scores.append(_bic(model, held.cloud))
        if mixture.status == Status.STOPPED:
            break
    best = _suggested(fits, scores)
    if held.count == points.count:
        return best
    judged = f"{best.notes[0]} That was judged on a sample of {held.count:,} points."
    if best.status == Status.STOPPED:
        return replace(best, notes=(judged, *best.notes[1:]))
    final = fit(points, best.components)[0]
    return replace(final, candidates=best.candidates, notes=(judged, *final.notes))


def _fit(
    problem: MixtureProblem,
    solver: MixtureSolver,
    notes: list[str],
    monitor: Monitor,
    progress: bool,
) -> tuple[Mixture, Gaussians]:
    points = problem.points
    monitor.begin(solver.max_seconds)
    monitor.data, monitor.fit = points.data, f"{problem.count} in {points.count}"
    solution = run(lambda: solver.solve(problem, monitor), monitor, solver.measure, progress)
    model = _gaussians(solution.factors, points)
    notes = [*notes, *_thin_notes(model, points.count)]
    if solver.samples_chunks and len(points.data) < points.count:
        notes.append(f"This solver saw a sample of {len(points.data):,} points.")
    mixture = Mixture(
        **_in_data_units(model, solution.factors[0], points.frame),
        columns=tuple(map(str, points.data[COLUMN].values)),
        status=solution.status,
        notes=tuple(notes),
        history=monitor.history(),
        measure=solver.measure,
        best_start=solution.start,
        seconds=monitor.seconds,
        solver=solver,
        order=problem.order,
        starts=problem.starts,
        seed=problem.seed,
        data=points.data,
        count=points.count,
        passes=monitor.passes,
    )
    return mixture, model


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

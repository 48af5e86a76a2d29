"""`decompose`: from data and settings to a labelled CP model."""

from collections.abc import Iterable, Iterator
from math import sqrt
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.losses import Loss, as_loss
from tensorviz.models.canonical import canonical, diverging_components, diverging_note, is_matrix
from tensorviz.models.decomposition import Decomposition, label_factors
from tensorviz.models.summary import counted
from tensorviz.solvers import Monitor, Solver, as_solver
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS, Problem, run
from tensorviz.tensors import kruskal
from tensorviz.tensors.intake import as_labelled, as_tensor
from tensorviz.tensors.kruskal import Factors

Modes = bool | str | int | Iterable[str | int]


def decompose(
    data: Any,
    rank: int,
    *,
    loss: str | Loss = "gaussian",
    nonnegative: Modes = False,
    solver: str | Solver = "auto",
    starts: int | None = None,
    seed: int = 0,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> Decomposition:
    """Fit a sum of `rank` components, each an outer product of one vector a mode.

    Ctrl-C ends the fit and returns the best model so far.

    Parameters
    ----------
    data
        A DataArray or an array of order 2 or more. NaN and masked entries are missing.
    loss, solver
        A name, or an object from `tv.losses` or `tv.solvers` that holds its options.
    nonnegative
        True for all modes, or the names or positions of some.
    starts
        How many starts to try. The best is returned. The default is the solver's.
    seed
        The same seed gives the same result.
    progress
        Whether a fit that lasts over a second shows a progress bar.
    monitor
        A `tv.solvers.Monitor`, to follow the fit or stop it from another thread.
    """
    chosen, monitor = as_solver(solver), monitor or Monitor()
    monitor.begin(chosen.max_seconds)
    rank, seed = whole_number("rank", rank, most=MAX_RANK), whole_number("seed", seed, least=0)
    starts = whole_number(
        "starts", chosen.default_starts if starts is None else starts, most=MAX_STARTS
    )
    data = as_labelled(data)
    constrained = _constrained_modes(nonnegative, data)
    tensor, unit = as_tensor(data)
    problem = Problem(tensor, rank, as_loss(loss), constrained, starts, seed)

    solution = run(lambda: chosen.solve(problem, monitor), monitor, problem.loss.measure, progress)

    known = [tensor.observed_slices(mode) for mode in range(data.ndim)]
    weights, units = canonical([f * rows for f, rows in zip(solution.factors, known)], constrained)
    diverging = diverging_components(weights, units)
    error = solution.error
    # The solver's figure is a difference of large sums, which fails where they nearly cancel.
    if not error > 1e-3 or diverging:
        error = sqrt(tensor.squared_error(kruskal.absorb(weights, units)) / tensor.sum_squares)
    return Decomposition(
        weights=weights * unit,
        factors=label_factors([np.where(rows, u, np.nan) for u, rows in zip(units, known)], data),
        fit=1 - error,
        status=solution.status.unless_diverging(bool(diverging)),
        notes=(*_model_notes(weights, units, diverging, constrained), *_gap_notes(data, known)),
        history=monitor.history(),
        measure=problem.loss.measure,
        best_start=solution.start,
        seconds=monitor.seconds,
        loss=problem.loss,
        solver=chosen,
        nonnegative=tuple(str(mode) for mode, flag in zip(data.dims, constrained) if flag),
        starts=starts,
        seed=seed,
        data=data,
    )


def _constrained_modes(nonnegative: Modes, data: xr.DataArray) -> tuple[bool, ...]:
    if isinstance(nonnegative, bool | np.bool_) or nonnegative is None:
        return (bool(nonnegative),) * data.ndim
    several = isinstance(nonnegative, Iterable) and not isinstance(nonnegative, str)
    modes: list[Any] = list(nonnegative) if several else [nonnegative]  # type: ignore[arg-type]
    if len(modes) == data.ndim and all(isinstance(flag, bool | np.bool_) for flag in modes):
        return tuple(map(bool, modes))
    positions = {mode_position(mode, data) for mode in modes}
    return tuple(mode in positions for mode in range(data.ndim))


def mode_position(mode: Any, data: xr.DataArray) -> int:
    if isinstance(mode, str) and mode in data.dims:
        return data.dims.index(mode)
    is_position = isinstance(mode, Integral) and not isinstance(mode, bool)
    if is_position and -data.ndim <= mode < data.ndim:
        return int(mode) % data.ndim
    raise InputError(
        f"The data has no mode {mode!r}. Its modes are {', '.join(map(repr, data.dims))}, "
        f"or 0 to {data.ndim - 1} by position."
    )


def _model_notes(
    weights: np.ndarray, units: Factors, diverging: list[int], constrained: tuple[bool, ...]
) -> Iterator[str]:
    if diverging:
        advice = "Try a lower rank, nonnegative factors, or centring and scaling the data."
        yield diverging_note(diverging, advice)
    needed = int(np.count_nonzero(weights))
    if needed == 0:
        yield "No nonnegative component fits this data. Leave at least one mode unconstrained."
    elif needed < len(weights):
        enough = "One component is" if needed == 1 else f"{needed} components are"
        yield f"{enough} enough: the rest add nothing and have weight zero."
    if needed > 1 and is_matrix(units) and not any(constrained):
        yield "A matrix has no unique components. These are its principal axes, as from an SVD."


def _gap_notes(data: xr.DataArray, known: list[np.ndarray]) -> Iterator[str]:
    for mode, rows in zip(data.dims, known):
        if not rows.all():
            labels = data.get_index(mode)[~rows]
            listed = ", ".join(map(str, labels[:5])) + ", …" * (len(labels) > 5)
            yield (
                f"Mode {mode!r} has {counted(len(labels), 'slice')} with no observed entry "
                f"({listed}). The loadings there are unknown (NaN)."
            )

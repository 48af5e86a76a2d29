"""How much a fit depends on which slices happened to be measured."""

import numpy as np
import xarray as xr

from tensorviz.analysis.diagnostics import factor_match, known_units
from tensorviz.errors import InputError, look_up, whole_number
from tensorviz.models.cp import decompose
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.task import Task
from tensorviz.solvers import Monitor
from tensorviz.solvers.base import Problem
from tensorviz.solvers.refit import refit
from tensorviz.tensors import kruskal
from tensorviz.tensors.slices import take


def split_half(
    result: Decomposition,
    mode: str,
    *,
    repeats: int = 3,
    seed: int = 0,
    monitor: Monitor | None = None,
) -> float:
    """Fit random halves of a mode apart, and give the median match of their other factors.

    Split a mode of replicates, such as trials or samples. Above 0.95 the components are real
    enough to appear in both halves, and below 0.8 some are not.
    """
    size, rng, scores = _size(result, mode), np.random.default_rng(seed), []
    settings = {"loss": result.loss, "nonnegative": result.nonnegative, "solver": result.solver}
    for _ in range(whole_number("repeats", repeats)):
        fits = []
        for rows in np.array_split(rng.permutation(size), 2):
            half, aside = (
                take(result.fitted_data(), {mode: np.sort(rows)}),
                (monitor or Monitor()).aside(),
            )
            fits.append(decompose(half, result.rank, progress=False, monitor=aside, **settings))  # type: ignore[arg-type]
            aside.check_stop()
        scores.append(factor_match(*fits, skip=mode))
    return float(np.median(scores))


def bootstrap(
    result: Decomposition,
    mode: str,
    *,
    draws: int = 50,
    level: float = 0.9,
    seed: int = 0,
    monitor: Monitor | None = None,
) -> dict[str, xr.DataArray]:
    """Bands on the other modes' factors, from refits to the slices of `mode` drawn at random.

    Each band has a first dimension `bound`, low and high. A loading whose band spans zero may be
    noise. Pass the bands to `tv.plots.factors` to draw them.
    """
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level!r}.")
    size, rng, monitor = _size(result, mode), np.random.default_rng(seed), monitor or Monitor()
    axis, units, found = list(result.factors).index(mode), known_units(result), []
    for _ in range(whole_number("draws", draws, least=2)):
        monitor.check_stop()
        rows = np.sort(rng.integers(size, size=size))
        task = Task.of(take(result.fitted_data(), {mode: rows}), result.loss, result.nonnegative)
        start = [unit[:, rows] if k == axis else unit for k, unit in enumerate(units)]
        problem = Problem(task.deviance, result.rank, task.nonnegative, 1, seed)
        factors = refit(problem, kruskal.absorb(result.weights / task.unit, start), monitor)
        found.append(kruskal.align(*kruskal.normalize(factors), start)[1])
    bands = {}
    for (name, factor), drawn in zip(result.factors.items(), zip(*found)):
        if name != mode:
            bounds = np.quantile(drawn, [0.5 - level / 2, 0.5 + level / 2], axis=0).mT
            bands[name] = factor.expand_dims(bound=["low", "high"]).copy(
                data=bounds + 0 * factor.values
            )
    return bands


def _size(result: Decomposition, mode: str) -> int:
    if (size := len(look_up("mode", mode, result.factors))) < 4:
        raise InputError(f"Mode {mode!r} has only {size} slices. Resample one with at least 4.")
    return size

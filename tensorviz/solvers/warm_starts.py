"""Cheap fits under a simpler loss, from which the gradient methods set out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tensorviz.losses import REAL, Gaussian
from tensorviz.solvers.base import Problem
from tensorviz.solvers.deviance import Deviance
from tensorviz.solvers.fast_als import FastALS
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.rates import fit_rates
from tensorviz.solvers.starts import random_start
from tensorviz.solvers.sweeps import Run, Sweeper
from tensorviz.tensors import kruskal
from tensorviz.tensors.base import Stored
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.sparse import SparseTensor


def warm_starter(problem: Problem, monitor: Monitor) -> Callable[[int], Factors]:
    """A function from a start's number to its model."""
    tensor, loss, deviance = problem.tensor, problem.loss, problem.deviance
    if isinstance(tensor, SparseTensor) and loss.domain is not REAL and tensor.values.min() > 0:
        return lambda start: _from_rates(problem, deviance, start, monitor)
    stand_in, unit = tensor, 1.0
    linked = not loss.nonnegative and not isinstance(loss, Gaussian)
    if isinstance(tensor, DenseTensor | ChunkedTensor) and linked:
        coarse, unit = _on_the_models_scale(tensor, deviance)
        stand_in = coarse if coarse.sum_squares else tensor
    simple = replace(problem, deviance=Deviance(stand_in, Gaussian()), starts=4)

    def begin(start: int) -> Factors:
        if start == 1 and not isinstance(loss, Gaussian):
            factors = FastALS(tolerance=1e-4, swaps=0).solve(simple, monitor.aside()).factors
        else:
            model = random_start(
                simple.tensor, problem.rank, problem.nonnegative, problem.stream(start)
            )
            run = Run(model, Track(monitor, None, "", 0, 2 if isinstance(loss, Gaussian) else 8))
            Sweeper(simple.tensor, problem.nonnegative).run([run])
            factors = run.factors
        if loss.nonnegative:
            return _to_typical(factors, deviance)
        return [factors[0] * unit, *factors[1:]]

    return begin


def _on_the_models_scale(
    tensor: DenseTensor | ChunkedTensor, deviance: Deviance
) -> tuple[Stored, float]:
    """The entries through the link, with their extremes cut off, and the unit of those values."""
    loss, mean = deviance.loss, tensor.mean
    pull = 0 if loss.domain is REAL else 0.3  # Towards the mean, since a link may end at ±∞.

    def linked(x: np.ndarray) -> np.ndarray:
        return loss.link(x + pull * (mean - x))

    sizes = np.abs(linked(tensor.sample(20_000, np.random.default_rng(0)).values))
    peak = 1.5 * np.quantile(sizes, 0.97) or sizes.max() or 1.0
    return tensor.coarse(linked, peak), peak / 127


def _to_typical(factors: Factors, deviance: Deviance) -> Factors:
    """The model lifted off zero, where a logarithm would be infinite, and on the loss's scale."""
    weights, units = kruskal.normalize(factors)
    units = [unit + 0.02 * unit.mean(axis=1, keepdims=True) for unit in units]
    factors = kruskal.absorb(weights + 1e-3 * weights.max() + 1e-200, units)
    wanted = min(deviance.typical, 20 * deviance.tensor.mean) * deviance.tensor.size
    return [factors[0] * (wanted / kruskal.power_sum(factors, 1)[0]), *factors[1:]]


def _from_rates(problem: Problem, deviance: Deviance, start: int, monitor: Monitor) -> Factors:
    """Squared error sees only the largest of sparse counts, so fit Poisson rates instead."""
    tensor, rng = problem.tensor, problem.stream(start)
    assert isinstance(tensor, SparseTensor)
    factors = fit_rates(tensor, problem.rank, rng, monitor)
    if problem.loss.nonnegative:
        return [factors[0] * (min(deviance.typical / tensor.mean, 20)), *factors[1:]]
    # Under a logarithmic link: a constant background, and the rates as rises above it.
    factors = [np.sqrt(f / f.max(axis=1, keepdims=True)) for f in factors]
    factors[0] *= 0.5 * abs(deviance.typical)
    for factor in factors:
        factor[0] = 1
    factors[problem.nonnegative.index(False) if False in problem.nonnegative else 0][0] = (
        deviance.typical
    )
    return factors

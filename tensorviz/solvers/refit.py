"""Fits that set out from a known model."""

import numpy as np

from tensorviz.losses import Gaussian
from tensorviz.solvers.base import Problem
from tensorviz.solvers.descent import adam, lbfgs
from tensorviz.solvers.generalized import CPObjective
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.sweeps import Run, Sweeper
from tensorviz.solvers.updates import solve_free, solve_nonnegative
from tensorviz.tensors.kruskal import Factors


def refit(problem: Problem, factors: Factors, monitor: Monitor) -> Factors:
    """The nearby optimum."""
    track = Track(monitor, None, "", 1e-6, 200)
    if isinstance(problem.loss, Gaussian):
        Sweeper(problem.tensor, problem.nonnegative).run([run := Run(factors, track)])
        return run.factors
    objective = CPObjective(problem.deviance, problem.rank, problem.nonnegative)
    return objective.model(_descend(problem, objective, objective.pack(factors), track))


def solve_mode(problem: Problem, factors: Factors, mode: int) -> np.ndarray:
    """The best factor for one mode while the others stay as they are."""
    if isinstance(problem.loss, Gaussian):
        gram, product = problem.tensor.normal_equations()(
            [factor[None] for factor in factors], mode
        )
        solved = solve_free(gram, product)
        if problem.nonnegative[mode] and solved.min() < 0:
            solved = np.maximum(solved, 0)
            for _ in range(200):
                before, solved = solved, solve_nonnegative(gram, product, solved, 20)
                if np.abs(solved - before).max() <= 1e-10 * before.max():
                    break
        return solved[0]
    objective = _OneMode(problem, mode)
    x = np.concatenate([factor.ravel() for factor in factors])
    return objective.model(_descend(problem, objective, x, Track(Monitor(), None, "", 1e-11, 500)))[
        mode
    ]


def _descend(problem: Problem, objective: CPObjective, x: np.ndarray, track: Track) -> np.ndarray:
    if problem.tensor.is_exact(problem.deviance.terms):
        return lbfgs(objective, x, track)
    track.tolerance = 2e-4
    return adam(objective, x, track, problem.stream(0))


class _OneMode(CPObjective):
    """A variable whose gradient is always zero never moves."""

    def __init__(self, problem: Problem, mode: int) -> None:
        super().__init__(problem.deviance, problem.rank, problem.nonnegative)
        shape = np.array(problem.tensor.shape)
        self._free = np.repeat(np.arange(len(shape)) == mode, problem.rank * shape)

    def evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = super().evaluate(x)
        return value, gradient * self._free

    def sampled_gradient(self, x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        return super().sampled_gradient(x, size, rng) * self._free

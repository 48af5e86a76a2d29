"""What every solver is given, and what it gives back."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import param

from tensorviz.losses import Loss
from tensorviz.solvers.monitor import Monitor, Status
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.kruskal import Factors


@dataclass(frozen=True)
class Problem:
    tensor: DenseTensor
    rank: int
    loss: Loss
    nonnegative: tuple[bool, ...]
    starts: int
    seed: int

    def stream(self, start: int) -> np.random.Generator:
        """The random numbers of one start. Starts count from 1; stream 0 serves them all."""
        return np.random.default_rng([self.seed, start])


class Solution(NamedTuple):
    factors: Factors
    error: float
    status: Status
    start: int


class Solver(param.Parameterized):
    """The base of all solvers. Its parameters become options in the API and the dashboard."""

    key: ClassVar[str]
    title: ClassVar[str]
    default_starts: ClassVar[int] = 1

    max_iterations = param.Integer(
        2000, bounds=(1, None), label="Iteration limit", doc="The most iterations of one run."
    )
    tolerance = param.Number(
        1e-8, bounds=(0, 1), doc="A run has converged when its error falls by less than this."
    )
    max_seconds = param.Number(
        None,
        bounds=(0, None),
        label="Time limit (s)",
        doc="End after this time with the best model so far. Empty means no limit.",
    )

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        raise NotImplementedError

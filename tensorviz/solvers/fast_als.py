"""The default solver for squared error."""

from math import prod

import numpy as np
import param

from tensorviz.solvers.base import Problem, Solution, Solver
from tensorviz.solvers.chunked_search import ChunkedSearch
from tensorviz.solvers.cores import core_width
from tensorviz.solvers.monitor import Monitor
from tensorviz.solvers.search import Search
from tensorviz.tensors.chunked import LARGEST_CORE, ChunkedTensor
from tensorviz.tensors.dense import DenseTensor


class FastALS(Solver):
    """ALS with compression, extrapolation and a search of the residual for missed components."""

    key = "fast-als"
    title = "Fast ALS"
    default_starts = 10

    tolerance = param.Number(None, doc="The least gain that counts. Empty suits the data's noise.")
    compress = param.Boolean(True, doc="Run the starts on a small core of a large tensor.")
    swaps = param.Integer(
        6,
        bounds=(0, None),
        doc="The most rounds of trading a weak component for one found in the residual.",
    )

    def starts_for(self, problem: Problem) -> int:
        """Fewer where they cannot run on a core and the data is large."""
        if isinstance(problem.tensor, DenseTensor) or self._sketches(problem):
            return self.default_starts
        return int(np.clip(2e8 / (problem.tensor.work * problem.rank), 2, self.default_starts))

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        return (ChunkedSearch if self._sketches(problem) else Search)(
            self, problem, monitor
        ).solve()

    def _sketches(self, problem: Problem) -> bool:
        widest = max(problem.rank + core_width(problem.highest_rank), 3 * problem.rank)
        small = prod(min(size, widest) for size in problem.tensor.shape) <= 8 * LARGEST_CORE
        return isinstance(problem.tensor, ChunkedTensor) and self.compress and small

"""Alternating least squares as in the textbook."""

from tensorviz.solvers.base import Problem, Solution, Solver, best_of
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.starts import random_start
from tensorviz.solvers.sweeps import Run, Sweeper


class ALS(Solver):
    """Textbook ALS from random starts, with no shortcut. For teaching and comparison."""

    key = "als"
    title = "Plain ALS"

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        tensor, nonnegative = problem.tensor, problem.nonnegative
        runs = [
            Run(
                monitor.resumed(start)
                or random_start(tensor, problem.rank, nonnegative, problem.stream(start)),
                Track(monitor, start, "full data", self.tolerance, self.max_iterations),
            )
            for start in range(1, problem.starts + 1)
        ]
        Sweeper(tensor, nonnegative, accelerated=False).run(runs)
        return best_of(
            Solution(r.factors, r.error, r.track.ending, k) for k, r in enumerate(runs, 1)
        )

"""The solvers for any loss."""

import numpy as np
import param

from tensorviz.solvers.base import SCATTERED, Problem, Solution, Solver
from tensorviz.solvers.descent import adam, lbfgs
from tensorviz.solvers.generalized import CPObjective
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.warm_starts import warm_starter
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.sparse import SparseTensor


class GradientSolver(Solver):
    """Takes every start a short way, and the best of them to the end."""

    trial_iterations: int

    def refusal(self, problem: Problem) -> str | None:
        return None

    def starts_for(self, problem: Problem) -> int:
        return int(np.clip(4e7 / (problem.tensor.work * problem.rank), 1, 5))

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        objective = CPObjective(problem.deviance, problem.rank, problem.nonnegative)
        begin, trials = warm_starter(problem, monitor), []
        cheap = problem.tensor.work * problem.rank < 1e5 or problem.series is not None
        cheap = cheap and not isinstance(problem.tensor, ChunkedTensor)
        trial = self.trial_iterations * (10 if cheap else 1)
        for start in range(1, problem.starts + 1):
            x, track = (
                objective.pack(monitor.resumed(start) or begin(start)),
                self.track(monitor, start, self.key, self.sampled),
            )
            if problem.starts > 1:
                track.max_iterations = min(trial, self.max_iterations)
                x = self.descend(objective, x, track, problem.stream(start))
            trials.append((min(track.errors, default=np.inf), start, x, track))
        trials.sort(key=lambda tried: tried[:2])
        _, start, x, track = trials[0]
        track.max_iterations = self.max_iterations
        if len(track.errors) < self.max_iterations:
            x = self.descend(objective, x, track, problem.stream(0))
        return Solution(
            objective.model(x),
            np.nan,
            track.ending,
            start,
            tuple(objective.model(tried[2]) for tried in trials),
        )

    def descend(
        self, objective: CPObjective, x: np.ndarray, track: Track, rng: np.random.Generator
    ) -> np.ndarray:
        raise NotImplementedError


class LBFGS(GradientSolver):
    """L-BFGS-B on exact gradients, from a least-squares start."""

    key, title, trial_iterations = "lbfgs", "L-BFGS-B", 30

    tolerance = param.Number(1e-6)

    def refusal(self, problem: Problem) -> str | None:
        if problem.tensor.is_exact(problem.deviance.terms):
            return None
        return f"would have to visit all {problem.tensor.size:,} places for each gradient"

    def descend(
        self, objective: CPObjective, x: np.ndarray, track: Track, rng: np.random.Generator
    ) -> np.ndarray:
        return lbfgs(objective, x, track, memory=15 if len(x) < 50_000 else 5)


class Adam(GradientSolver):
    """Adam on sampled entries: uniform, or for sparse data zeros and nonzeros apart."""

    key, title, trial_iterations, sampled = "adam", "Adam", 2, True

    tolerance = param.Number(2e-4)
    batch = param.Integer(
        None, bounds=(1, None), doc="Entries in each of the first steps. Empty suits the shape."
    )

    def refusal(self, problem: Problem) -> str | None:
        return SCATTERED if isinstance(problem.tensor, ChunkedTensor) else None

    def starts_for(self, problem: Problem) -> int:
        return super().starts_for(problem) if isinstance(problem.tensor, SparseTensor) else 1

    def descend(
        self, objective: CPObjective, x: np.ndarray, track: Track, rng: np.random.Generator
    ) -> np.ndarray:
        return adam(objective, x, track, rng, self.batch)

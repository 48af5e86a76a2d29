"""What every solver is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, ClassVar, NamedTuple

import numpy as np
import param

from tensorviz.losses import Gaussian, Loss
from tensorviz.solvers.deviance import Deviance
from tensorviz.solvers.monitor import Halt, Monitor, Status, Track
from tensorviz.solvers.progress import progress_bar
from tensorviz.tensors.base import Stored
from tensorviz.tensors.kruskal import Factors

MAX_RANK = 1000
MAX_STARTS = 1000
SCATTERED = "reads scattered entries, which on data in chunks would cost a pass at every step"


@dataclass
class Series:
    """What the fits of a sweep share. In one, every start is taken to its end."""

    highest_rank: int
    compression: Any = None
    lock: Lock = field(default_factory=Lock)


@dataclass(frozen=True)
class Problem:
    deviance: Deviance
    rank: int
    nonnegative: tuple[bool, ...]
    starts: int
    seed: int
    series: "Series | None" = None

    @property
    def tensor(self) -> Stored:
        return self.deviance.tensor

    @property
    def loss(self) -> Loss:
        return self.deviance.loss

    @property
    def highest_rank(self) -> int:
        return self.series.highest_rank if self.series else self.rank

    def stream(self, start: int) -> np.random.Generator:
        """The random numbers of one start. Starts count from 1; stream 0 serves them all."""
        return np.random.default_rng([self.seed, start])


class Solution(NamedTuple):
    factors: Factors
    error: float
    status: Status
    start: int
    ends: tuple[Factors, ...] = ()
    """Where each start ended, the best first."""


class Method(param.Parameterized):
    """Any iterative method. Its parameters become options in the API and the dashboard."""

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

    def track(
        self, monitor: Monitor, start: int | None, stage: str, estimated: bool = False
    ) -> Track:
        return Track(monitor, start, stage, self.tolerance, self.max_iterations, estimated)


class Solver(Method):
    """The base of all solvers for `decompose`."""

    sampled: ClassVar[bool] = False
    """Whether it sees only samples, and so ends near the optimum rather than on it."""

    def refusal(self, problem: Problem) -> str | None:
        """Why it cannot solve this problem, as the end of a sentence."""
        return None if isinstance(problem.loss, Gaussian) else "fits only squared error"

    def starts_for(self, problem: Problem) -> int:
        return self.default_starts

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        raise NotImplementedError


def best_of(solutions: Iterable[Solution]) -> Solution:
    ranked = sorted(solutions, key=lambda solution: solution.error)
    return ranked[0]._replace(ends=tuple(solution.factors for solution in ranked))


def run(solve: Callable[[], Solution], monitor: Monitor, measure: str, progress: bool) -> Solution:
    """Solve under a progress bar. After Ctrl-C, Stop or the time limit, keep the best step."""
    monitor.measure = measure
    try:
        with progress_bar(monitor, measure, progress):
            return solve()
    except (Halt, KeyboardInterrupt) as halt:
        if (best := monitor.best) is None:
            raise
        status = halt.status if isinstance(halt, Halt) else Status.STOPPED
        return Solution(best.model(), np.nan if best.estimated else best.error, status, best.start)
    finally:
        if monitor.checkpoint is not None:
            monitor.checkpoint.write()

"""The default search for a tensor in chunks: the same steps, arranged to need few passes."""

from collections.abc import Sequence
from functools import partial
from math import inf

import numpy as np

from tensorviz import passes
from tensorviz.solvers.base import Problem, Solver
from tensorviz.solvers.cores import Core
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.refinement import Refinement
from tensorviz.solvers.search import Search
from tensorviz.solvers.sweeps import Run, Sweeper
from tensorviz.tensors import hosvd, kruskal
from tensorviz.tensors.chunked import ChunkedTensor, random_tucker
from tensorviz.tensors.kruskal import Factors


class ChunkedSearch(Search):
    def __init__(self, solver: Solver, problem: Problem, monitor: Monitor) -> None:
        super().__init__(solver, problem, monitor)
        self.dense = self.compressed = True
        self.affordable, self.hurried = False, problem.series is not None
        self._ranks = [min(self.width, size) for size in self.tensor.shape]
        self._refinements: dict[Run, Refinement] = {}

    def _compress(self) -> tuple[Core, np.ndarray]:
        name = f"{self.monitor.series} core {self.width}"
        saved = self.monitor.checkpoint and self.monitor.checkpoint.resumed(name)
        total, values, *bases = saved or self._sketched()
        if self.monitor.checkpoint:
            self.monitor.checkpoint.offer(name, [total, values, *bases].copy)
        return Core(values, dict(enumerate(bases)), float(total), self.nonnegative), values

    def _sketched(self) -> list[np.ndarray]:
        """The data's sum of squares, a core, and its bases."""
        tensor, rng = self.tensor, np.random.default_rng([self.problem.seed, 0, 1])
        directions = tensor.sketch
        if directions is None or list(map(len, directions)) != self._ranks:
            directions = tensor.contract(*random_tucker(tensor.shape, self._ranks)).directions
        bases = list(map(hosvd.orthonormal, directions))
        found = tensor.contract(bases, rng.standard_normal(self._ranks))
        if not self.complete:  # A first guess at the gaps, which so far have counted as zeros.
            core = Core(found.core, dict(enumerate(bases)), found.sum_squares, [False] * len(bases))
            run = Run([np.eye(1, rank) for rank in self._ranks], self._track(None, limit=10))
            Sweeper(core.tensor, [False] * len(bases)).run([run])
            boost = np.array([tensor.size / tensor.observed_count])
            tensor = tensor.completed(kruskal.absorb(boost, core.lift(run.factors)))
        if self.hurried:
            bases, weights = hosvd.carried_over(found.core, bases, found.directions)
            found = tensor.contract(bases, weights)
        bases = list(map(hosvd.orthonormal, found.directions))
        found = tensor.contract(bases)
        return [np.array(found.sum_squares), found.core, *bases]

    def _race(
        self, runs: Sequence[Run], core: Core | None, bar: float = inf, to_the_end: bool = False
    ) -> None:
        """On a cluster, the starts of a sweep spread over the workers."""
        if not (to_the_end and core and (client := passes.active_client())):
            return super()._race(runs, core, bar, to_the_end)
        limits = (runs[0].track.tolerance, runs[0].track.max_iterations)
        fit = partial(_fit_start, core, self.nonnegative, *limits)
        futures = client.map(fit, [run.factors for run in runs], key="start", pure=False)
        for run, (factors, errors) in zip(runs, passes.gathered(futures)):
            run.factors, run.error = factors, errors[-1]
            for error in errors:
                run.track.report(error, factors.copy)

    def _tolerance(self, run: Run) -> float:
        return (
            self._far_below_noise(run) if self.solver.tolerance is None else self.solver.tolerance
        )

    def _leave_core(self, best: Run, start: int) -> Run:
        """First get all that the core has to give, since that costs no pass."""
        resumed, track = self.monitor.resumed(start), self._track(start, "full data")
        if resumed or not self.complete:
            return Run(resumed or best.factors, track)
        best = self._settled(best)
        for _ in range(1 if self.hurried else self.solver.swaps):
            margin = self._margin(best)
            if self._is_clear(best) or not (winner := self._contest(self.core, best, 0, margin)):
                break
            best, self.core_misfit = winner, winner.error**2 - self.core.outside
        run = Run(best.factors, track)
        self._refinements[run] = Refinement(self.tensor, self.nonnegative, run, [])
        return run

    def _polish(self, run: Run, tolerance: float) -> None:
        if run not in self._refinements:
            spans = [list(self.bases.values())]
            self._refinements[run] = Refinement(self.tensor, self.nonnegative, run, spans)
        if run.error == inf:
            self._refinements[run].until(1.0)
        if self.hurried and not self._is_clear(run):
            tolerance = max(tolerance, self._gain_from_noise(run))
        self._refinements[run].until(tolerance)

    def _gain_from_noise(self, run: Run) -> float:
        """What a model of this rank can take off its error by fitting the noise."""
        chance = self.rank * sum(self.tensor.shape) / self.tensor.observed_count
        return chance * min(self.core.outside, run.error**2) / max(2 * run.error, 1e-12)

    def _challenge(self, best: Run, rivals: list[Factors]) -> Run | None:
        """Sketch the residual, and hold the contest on a core that spans it and the model."""
        residual: ChunkedTensor = self.tensor.residual(best.factors)
        bases, weights = random_tucker(residual.shape, self._ranks, self.rng)
        for step in range(2 if self.hurried else 3):
            found = residual.contract(bases, weights, shared=True)
            bases, carried = hosvd.carried_over(found.core, bases, found.directions)
            weights = carried if step else weights
        bases = [hosvd.orthonormal(np.concatenate(rows)) for rows in zip(best.factors, bases)]
        found = self.tensor.completed(best.factors).contract(bases, shared=True)
        core = Core(found.core, dict(enumerate(bases)), found.sum_squares, self.nonnegative)
        return self._confirmed(self._contest(core, best, len(rivals), self._margin(best)), best)

    def _margin(self, best: Run) -> float:
        """A rival that gains less has only fitted the noise better, and is not worth a pass."""
        return max(self.rough, self._gain_from_noise(best) / (1 if self.hurried else 10))


def _fit_start(
    core: Core, nonnegative: Sequence[bool], tolerance: float, limit: int, model: Factors
) -> tuple[Factors, list[float]]:
    run = Run(model, Track(Monitor(), None, "", tolerance, limit))
    Sweeper(core.tensor, nonnegative).run([run])
    return core.lift(run.factors), run.track.errors

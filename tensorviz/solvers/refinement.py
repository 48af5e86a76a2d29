"""Converging under squared error in few passes, for data where each pass is dear.

ALS needs a pass for each mode, and dozens of sweeps in a swamp. Here one pass yields every
mode's normal equations and a small core in the span of the latest models. The swamp is crossed
on that core. Outside its span the modes do not interact, so all can take their step at once.
"""

from math import inf, sqrt

import numpy as np

from tensorviz.solvers.cores import Core
from tensorviz.solvers.monitor import Status, Track
from tensorviz.solvers.sweeps import ROUNDING, Run, Sweeper
from tensorviz.solvers.updates import explained, solve_free, solve_nonnegative
from tensorviz.tensors import hosvd
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.kruskal import Factors

MOST_SETBACKS = 3  # Then the core misleads, as under very uneven gaps, and ALS takes over.


class Refinement:
    def __init__(
        self, tensor: ChunkedTensor, nonnegative: tuple[bool, ...], run: Run, spans: list[Factors]
    ) -> None:
        """`spans` are directions to search first. Without any, the run is at a core's optimum."""
        self.tensor, self.nonnegative, self.run = tensor, nonnegative, run
        self._trial, self._spans, self._setbacks = run.factors, spans, 0
        self._exact = tensor.complete and not any(nonnegative)
        run.error = inf

    def until(self, tolerance: float) -> None:
        track = self.run.track
        track.tolerance = tolerance
        while self.run.left > tolerance and track.goes_on():
            if self._setbacks < MOST_SETBACKS:
                self._step(tolerance)
            else:
                Sweeper(self.tensor, self.nonnegative).run([self.run])
        if self.run.left <= tolerance:
            track.status = Status.CONVERGED

    def _step(self, tolerance: float) -> None:
        run, trial = self.run, self._trial
        bases = [hosvd.orthonormal(np.concatenate(rows)) for rows in zip(trial, *self._spans)]
        equations, found = self.tensor.examine(
            [factor[None] for factor in trial], range(len(trial)), bases if self._spans else None
        )
        squared, gain = self._judge(trial, equations)
        accepted = squared <= run.error**2 + ROUNDING
        if accepted:
            run.factors, run.error = trial, sqrt(squared)
        inside, within = run.factors, 0.0
        if found is not None:
            core = Core(found.core, dict(enumerate(bases)), found.sum_squares, self.nonnegative)
            inside, within = self._on_core(core, tolerance)
        steps = [solve_free(*equation)[0] - f for equation, f in zip(equations, trial)]
        outside = [step - step @ basis.T @ basis for step, basis in zip(steps, bases)]
        if accepted:
            left = sqrt(squared) - sqrt(max(squared - gain, 0))
            self.run.left = 0.0 if squared < 1e-13 else max(left, within)
            self._trial = [
                np.maximum(f + step, 0) if positive else f + step
                for f, step, positive in zip(inside, outside, self.nonnegative)
            ]
        else:
            self._trial, self._setbacks = inside, self._setbacks + (not self._exact)
        if not self.tensor.complete and len(run.track.errors) > 15:
            self._setbacks = MOST_SETBACKS
        self._spans = [run.factors, steps]
        if accepted or self._exact:
            run.track.report(run.error, run.factors.copy)

    def _judge(self, trial: Factors, equations: list) -> tuple[float, float]:
        """The trial's squared error, and what updates of single modes would take from it."""
        gain = 0.0
        for (gram, product), factor, positive in zip(equations, trial, self.nonnegative):
            own = explained(gram, product, factor[None]).item()
            best = (
                solve_nonnegative(gram, product, factor[None], 5)
                if positive
                else solve_free(gram, product)
            )
            gain += explained(gram, product, best).item() - own
        total = self.tensor.sum_squares
        return max(1 - own / total, 0.0), max(gain / total - 4 * ROUNDING, 0.0)

    def _on_core(self, core: Core, tolerance: float) -> tuple[Factors, float]:
        """The best model in the core's span, and its gain. An exact core gives the run's model."""
        run = self.run
        leap = Run(
            core.shrink(run.factors), Track(run.track.monitor, None, "", tolerance / 30, 300)
        )
        Sweeper(core.tensor, self.nonnegative).run([leap])
        if self._exact and leap.error < run.error:
            run.factors, run.error = core.lift(leap.factors), leap.error
        return core.lift(leap.factors), leap.track.errors[0] - leap.error

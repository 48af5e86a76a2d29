"""The ALS iteration, written once, for several models side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf, sqrt

import numpy as np

from tensorviz.solvers.monitor import Track
from tensorviz.solvers.updates import explained, solve_free, solve_nonnegative
from tensorviz.tensors.base import NormalEquations, Tensor
from tensorviz.tensors.kruskal import Factors, select, stack

ROUNDING = 1e-15  # Of a squared error, relative to the data's sum of squares.


@dataclass(eq=False)
class Run:
    """A model in the course of being fitted."""

    factors: Factors
    track: Track
    error: float = inf
    momentum: float = 0.0
    left: float = inf
    """How far the error is expected to fall yet, where that is known."""


@dataclass(frozen=True)
class Sweeper:
    """Fits models to a tensor by alternating least squares."""

    tensor: Tensor
    nonnegative: Sequence[bool]
    accelerated: bool = True
    """Extrapolate between sweeps, and step back when the error rises."""
    patience: float = inf
    """Drop a run that would need more sweeps than this, at its pace, to catch the leader."""
    lift: Callable[[Factors], Factors] = list
    """From a model of this tensor to a model of the data."""
    unbeatable: Callable[[Run], bool] = lambda run: False
    """Whether a converged leader makes the other runs pointless."""

    def run(self, runs: Sequence[Run], bar: float = inf, sweeps: float = inf) -> None:
        """Advance the runs until their tracks end them. `bar` is the error of a known model."""
        size = self.tensor.batch_size(len(runs[0].factors[0]))
        for first in range(0, len(runs), size):
            batch = list(runs[first : first + size])
            self._run_batch(batch, bar, sweeps)
            bar = min(bar, *(run.error for run in batch))

    def _run_batch(self, runs: list[Run], bar: float, sweeps: float) -> None:
        equations = self.tensor.normal_equations()
        current = trial = stack([run.factors for run in runs])
        pushed = [False] * len(runs)
        while True:
            swept, errors = self._sweep(equations, trial)
            going = []
            for k, (run, error) in enumerate(zip(runs, errors)):
                if pushed[k] and not error**2 <= run.error**2 + ROUNDING:
                    for factor, kept in zip(swept, current):
                        factor[k] = kept[k]
                    swept = [factor.view() for factor in swept]  # So that no cache knows them.
                    run.momentum = 0.0
                    going.append(k)
                    continue
                run.factors, run.error = select(swept, k), error
                bar = min(bar, error)
                if run.track.report(error, partial(self.lift, run.factors)):
                    run.momentum = _momentum(run) if self.accelerated else 0.0
                    pace = run.track.gain(4) / 4
                    if self.patience == inf or not error - self.patience * pace > bar:
                        going.append(k)
                elif error <= bar + run.track.tolerance and self.unbeatable(run):
                    sweeps = 0
            sweeps -= 1
            if not going or sweeps <= 0:
                return
            if len(going) < len(runs):
                runs = [runs[k] for k in going]
                swept, current = select(swept, going), select(current, going)
            pushed = [run.momentum > 0 for run in runs]
            trial = self._extrapolate(swept, current, runs) if any(pushed) else swept
            current = swept

    def _sweep(self, equations: NormalEquations, factors: Factors) -> tuple[Factors, list[float]]:
        factors = list(factors)
        for mode, nonnegative in enumerate(self.nonnegative):
            gram, product = equations(factors, mode)
            if nonnegative:
                rounds = self._rounds(product)
                factors[mode] = solve_nonnegative(gram, product, factors[mode], rounds)
            else:
                factors[mode] = solve_free(gram, product)
        shares = explained(gram, product, factors[-1]) / self.tensor.sum_squares
        return factors, [sqrt(max(1 - share, 0.0)) for share in shares.tolist()]

    def _rounds(self, product: np.ndarray) -> int:
        """As many rounds of HALS as cost less than the product that they follow."""
        _, rank, size = product.shape
        if rank == 1 or not self.accelerated:
            return 1
        return min(2 + self.tensor.work // (200_000 + 20 * rank * size), 10)

    def _extrapolate(self, current: Factors, previous: Factors, runs: list[Run]) -> Factors:
        momentum = np.array([run.momentum for run in runs])[:, None, None]
        trial = []
        for now, before, nonnegative in zip(current, previous, self.nonnegative):
            factor = now - before
            factor *= momentum
            factor += now
            trial.append(np.maximum(factor, 0, out=factor) if nonnegative else factor)
        return trial


def _momentum(run: Run) -> float:
    """None while plain sweeps converge fast, and nearly a whole step in a swamp."""
    last, both = run.track.gain(1), run.track.gain(2)
    if not 0 < last < both < inf:
        return 0.0
    rate = last / (both - last)
    if run.momentum == 0 and rate < 0.1:
        return 0.0
    return min(sqrt(rate), 1.0)

"""The two gradient methods, each written once for generalized and symmetric CP."""

from functools import partial
from math import inf
from typing import Any

import numpy as np

from tensorviz.solvers.monitor import Status, Track
from tensorviz.solvers.objective import Objective
from tensorviz.threads import one_blas_thread

RESCALE_EVERY = 40
EPOCH = 100


@one_blas_thread(scipy_only=True)
def lbfgs(objective: Objective, x: np.ndarray, track: Track, memory: int = 10) -> np.ndarray:
    """SciPy's L-BFGS-B, begun anew from time to time in units that suit the latest curvature."""
    from scipy.optimize import Bounds, minimize

    def evaluate(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        track.monitor.check()
        value, gradient = objective.evaluate(scaled * scales)
        # The line search backs away from a large value, but not from an infinite one.
        return (value, gradient * scales) if np.isfinite(value) else (1e30, np.zeros_like(scaled))

    def report(intermediate_result: Any) -> None:
        nonlocal x
        x = intermediate_result.x * scales
        if not track.report(objective.error(intermediate_result.fun), partial(objective.model, x)):
            raise StopIteration

    length = RESCALE_EVERY
    while track.goes_on():
        scales, before = objective.scales(x), len(track.errors)
        minimize(
            evaluate,
            x / scales,
            jac=True,
            method="L-BFGS-B",
            bounds=None if objective.lower is None else Bounds(objective.lower / scales, inf),
            callback=report,
            options={"maxiter": length, "maxcor": memory, "ftol": 0, "gtol": 0, "maxls": 30},
        )
        length *= 2
        if len(track.errors) == before:  # No step lowers the value.
            error = objective.error(objective.evaluate(x)[0])
            track.report(error, partial(objective.model, x))
            track.status = Status.CONVERGED if np.isfinite(error) else Status.NON_FINITE
            break
    return x


def adam(
    objective: Objective,
    x: np.ndarray,
    track: Track,
    rng: np.random.Generator,
    batch: int | None = None,
    rate: float = 0.05,
) -> np.ndarray:
    """Adam in epochs, each judged by the mean of its steps on a fixed sample.

    Steps are relative to each variable's size, so one rate suits all data. An epoch that gains
    too little cuts the rate and enlarges the batch, and the fourth such ends the run. One that
    clearly loses is undone.
    """
    batch = batch or objective.batch
    # The last epoch sees each entry a few times, or its noise would exceed the data's own.
    growth = np.clip((4 * objective.population / (EPOCH * batch)) ** (1 / 3), 1.5, 4)
    best, lowest, setbacks = x, objective.estimate(x), 0
    while True:
        x, mean = best.copy(), np.zeros_like(x)
        steps = rate * objective.magnitudes(x)
        first, second = np.zeros_like(x), np.zeros_like(x)
        for count in range(1, EPOCH + 1):
            track.monitor.check()
            gradient = objective.sampled_gradient(x, batch, rng)
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient * gradient - second)
            correction = np.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            x -= correction * steps * first / (np.sqrt(second) + 1e-100)
            if objective.lower is not None:
                np.maximum(x, objective.lower, out=x)
            if count > EPOCH // 4:
                mean += x
        mean /= EPOCH - EPOCH // 4
        value = objective.estimate(mean)
        gain = objective.error(lowest) - objective.error(value)
        if gain > -track.tolerance * min(1, 10 * abs(objective.error(lowest))):
            best, lowest = mean, value
        if not gain > track.tolerance:
            setbacks, rate, batch = setbacks + 1, rate / 2, int(batch * growth)
        track.report(objective.error(lowest), partial(objective.model, best))
        if track.status == Status.NON_FINITE:
            return best
        if setbacks == 4 or len(track.errors) >= track.max_iterations:
            track.status = Status.CONVERGED if setbacks == 4 else Status.ITERATION_LIMIT
            return best

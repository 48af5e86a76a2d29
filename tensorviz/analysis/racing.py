"""Several mixture solvers on one cloud, one after another so that their times are fair."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tensorviz.errors import InputError
from tensorviz.memory import bytes_text
from tensorviz.models.mixture import MixtureModel, pair_means
from tensorviz.models.mixture_fit import fit_mixture
from tensorviz.models.summary import Summarized, Summary
from tensorviz.passes import is_lazy
from tensorviz.solvers import Monitor, Status, Step
from tensorviz.solvers.mixture import EM, MixtureSolver, as_solver
from tensorviz.solvers.mixture.em import squared_distances
from tensorviz.solvers.monitor import Halt
from tensorviz.tensors.cloud import Block, as_points

RUNNERS = ("explicit", "implicit", "stochastic", "em", "auto")


@dataclass(frozen=True)
class Lap:
    """One solver's part in a race. `refusal` says why it did not run."""

    solver: str
    seconds: np.ndarray
    errors: np.ndarray
    memory: float
    refusal: str = ""


@dataclass(frozen=True, repr=False)
class Race(Summarized):
    measure: str
    laps: tuple[Lap, ...]

    @property
    def table(self) -> pd.DataFrame:
        """Memory is worked out from the sizes, and leaves out the points themselves."""
        rows = [
            (
                lap.solver,
                *(("too large", "") if lap.refusal else _ends(lap)),
                bytes_text(lap.memory),
            )
            for lap in self.laps
        ]
        return pd.DataFrame(rows, columns=["solver", "time", "error", "memory"])

    def summary(self) -> Summary:
        notes = [lap.refusal for lap in self.laps if lap.refusal]
        return Summary("Race", {"Error": self.measure}, self.table, notes)


def race(
    points: Any,
    components: int,
    *,
    order: int = 3,
    solvers: Iterable[str | MixtureSolver] = RUNNERS,
    truth: MixtureModel | None = None,
    starts: int | None = None,
    seed: int = 0,
    monitor: Monitor | None = None,
    report: Callable[[Race], None] = lambda race: None,
) -> Race:
    """Follow each solver's means against the clock. Forming a tensor counts towards its time.

    With a `truth`, the error is the RMS distance to the true means. Without, it is one objective
    for all: the RMS distance from a point to its nearest mean. `report` hears of each finish.
    """
    data, monitor = as_points(points), monitor or Monitor()
    if is_lazy(data):
        raise InputError("The race needs points in memory. Take a sample, such as the fit's .data.")
    measure, error = _yardstick(data.values, truth)
    # Loads the libraries and checks the input, so that no runner pays for that.
    fit_mixture(data, components, solver=EM(max_iterations=1), progress=False)
    fit_mixture(np.eye(3), 2, solver="implicit", progress=False)
    result = Race(measure, ())
    for solver in map(as_solver, solvers):
        memory = solver.working_bytes(len(data), data.shape[1], components, order)
        settings = {
            "order": order,
            "solver": solver,
            "starts": starts,
            "seed": seed,
            "progress": False,
        }
        steps: list[Step] = []
        monitor.listeners.append(steps.append)
        try:
            fit = fit_mixture(data, components, monitor=monitor, **settings)  # type: ignore[arg-type]
            seconds, errors = zip(*_leaders(steps, error), (fit.seconds, error(fit.means)))
            lap = Lap(solver.title, np.array(seconds), np.array(errors), memory)
        except InputError as refusal:
            lap = Lap(solver.title, np.zeros(0), np.zeros(0), memory, str(refusal))
        except Halt:
            break
        finally:
            monitor.listeners.remove(steps.append)
        report(result := Race(measure, (*result.laps, lap)))
        if not lap.refusal and fit.status == Status.STOPPED:
            break
    return result


def _ends(lap: Lap) -> tuple[str, str]:
    return f"{lap.seconds[-1]:.3g} s", f"{lap.errors[-1]:.3g}"


def _leaders(
    steps: list[Step], error: Callable[[np.ndarray], float]
) -> Iterator[tuple[float, float]]:
    lead = (True, np.inf)
    for step in steps[:: 1 + len(steps) // 200]:
        if (step.estimated, step.error) <= lead:
            lead = (step.estimated, step.error)
            yield step.seconds, error(step.model()[0])


def _yardstick(
    values: np.ndarray, truth: MixtureModel | None
) -> tuple[str, Callable[[np.ndarray], float]]:
    if truth is not None:
        return "error of the means", lambda means: _rms(pair_means(means, truth.means)[1] ** 2)
    few = values[:: 1 + len(values) // 2000]
    centre, block = few.mean(axis=0), Block(few - few.mean(axis=0))
    return "distance to the nearest mean", lambda means: _rms(
        squared_distances(means - centre, block).min(axis=0)
    )


def _rms(squares: np.ndarray) -> float:
    return float(np.sqrt(max(squares.mean(), 0)))

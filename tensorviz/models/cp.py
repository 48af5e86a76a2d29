"""`decompose`: from data and settings to a labelled CP model."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from tensorviz.errors import whole_number
from tensorviz.losses import Loss, as_loss
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.task import Modes, Task, load_kernels
from tensorviz.prepare import Step
from tensorviz.solvers import Monitor, Solver, as_solver
from tensorviz.solvers.base import MAX_RANK, run
from tensorviz.solvers.progress import following_passes
from tensorviz.tensors.intake import as_labelled


def decompose(
    data: Any,
    rank: int,
    *,
    loss: str | Loss = "gaussian",
    nonnegative: Modes = False,
    solver: str | Solver = "auto",
    starts: int | None = None,
    seed: int = 0,
    prepare: Step | Sequence[Step] = (),
    checkpoint: str | PathLike | None = None,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> Decomposition:
    """Fit a sum of `rank` components, each an outer product of one vector a mode.

    Ctrl-C ends the fit and returns the best model so far.

    Parameters
    ----------
    data
        A DataArray or a dense, sparse or Dask array of order 2 or more.
        NaN and masked entries are missing.
    loss, solver
        A name, or an object from `tv.losses` or `tv.solvers` that holds its options.
    nonnegative
        True for all modes, or the names or positions of some. Some losses imply True.
    starts
        How many starts to try. The best is returned. The default is the solver's.
    seed
        The same seed gives the same result.
    prepare
        Steps from `tv.prepare`. The result remembers them, to project and reconstruct.
    checkpoint
        A file that keeps the models so far. If it exists, the fit goes on from them.
    progress
        Whether a fit that lasts over a second shows a progress bar.
    monitor
        A `tv.solvers.Monitor`, to follow the fit or stop it from another thread.
    """
    asked, monitor = as_solver(solver), monitor or Monitor()
    monitor.begin(asked.max_seconds)
    rank, seed = whole_number("rank", rank, most=MAX_RANK), whole_number("seed", seed, least=0)
    with following_passes(monitor, progress):
        task = Task.of(as_labelled(data), as_loss(loss), nonnegative, prepare, rank)
        problem, chosen = task.problem(rank, asked, starts, seed)
        monitor.data, monitor.fit = task.data, f"rank {rank}"
        monitor.checkpoint = task.checkpoint(checkpoint, seed)
        load_kernels(problem, chosen, monitor, progress)
        solution = run(lambda: chosen.solve(problem, monitor), monitor, task.loss.measure, progress)
    with following_passes(monitor, progress, scoring=True):
        return task.result(problem, chosen, solution, monitor)

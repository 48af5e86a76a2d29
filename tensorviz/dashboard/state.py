"""What one tab holds: its tensor, the settings, and the latest run."""

from collections.abc import Callable
from functools import cache
from typing import Any

import param
import xarray as xr

from tensorviz.dashboard import sources
from tensorviz.dashboard.jobs import Job, Run, Worker, copy_of, offer
from tensorviz.models.cp import decompose
from tensorviz.solvers import SOLVERS, as_solver
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS

NO_MODES, ALL_MODES, SOME_MODES = "None", "Nonnegative", "Nonnegative in chosen modes"


class Workspace(Worker):
    data = param.ClassSelector(class_=xr.DataArray, default=None)
    data_name = param.String()
    run = param.Parameter(doc="The run on show. It always belongs to `data`.")

    rank = param.Integer(3, bounds=(1, MAX_RANK), doc="The number of components.")
    solver = param.Selector(doc="Automatic suits almost all data. The others are for comparison.")
    constraint = param.Selector(
        objects=[NO_MODES, ALL_MODES, SOME_MODES],
        doc="Nonnegative factors often read more easily, and cannot cancel each other.",
    )
    nonnegative_modes = param.ListSelector(
        default=[], objects=[], label="Nonnegative modes", doc="The other modes may be negative."
    )
    starts = param.Integer(
        None,
        bounds=(1, MAX_STARTS),
        doc="How many starts to try. Empty leaves it to the solver.",
    )
    seed = param.Integer(0, bounds=(0, None), doc="The same seed gives the same result.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        solvers = {solver.title: solver() for solver in SOLVERS.values()}
        offer(self, "solver", {"Automatic": as_solver("auto")} | solvers)

    @classmethod
    def with_example(cls) -> "Workspace":
        """A workspace on the maze, already fitted."""
        workspace, run = cls(), example_run()
        workspace.use(run.result.data, next(iter(sources.EXAMPLES)), run.result.rank)
        workspace.run = run
        return workspace

    def use(self, data: xr.DataArray, name: str, rank: int | None = None) -> None:
        self.nonnegative_modes = []
        self.param.nonnegative_modes.objects = list(data.dims)
        self.param.update(data=data, data_name=name, run=None, rank=rank or self.rank)

    def open(self, name: str, read: Callable[[], xr.DataArray], rank: int | None = None) -> None:
        """Load data in the background, then fit it. If loading fails, all stays as it was."""

        def finish(job: Job) -> None:
            self.use(job.value, name, rank)
            self.fit()

        self.start(f"Loading {name}", lambda monitor: read(), finish)

    def settings(self) -> dict[str, Any]:
        """The arguments of `decompose`, copied so that later edits do not reach a run."""
        modes = {NO_MODES: False, ALL_MODES: True, SOME_MODES: list(self.nonnegative_modes)}
        return {
            "solver": copy_of(self.solver),
            "nonnegative": modes[self.constraint],
            "starts": self.starts,
            "seed": self.seed,
            "progress": False,
        }

    def fit(self) -> None:
        data, rank, settings = self.data, self.rank, self.settings()

        def finish(job: Job) -> None:
            self.run = Run(job.value, job.recorder.steps)

        self.start(
            f"Fitting rank {rank}",
            lambda monitor: decompose(data, rank, monitor=monitor, **settings),
            finish,
        )


@cache
def example_run() -> Run:
    name, example = next(iter(sources.EXAMPLES.items()))
    workspace = Workspace()
    workspace.open(name, example.make, example.rank)
    workspace.wait()
    return workspace.run

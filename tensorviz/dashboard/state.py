"""What one tab holds: its tensor, the settings, and the latest run."""

from collections.abc import Callable
from functools import cache
from typing import Any

import param
import xarray as xr

from tensorviz.dashboard import sources
from tensorviz.dashboard.jobs import Job, Run, Worker, copy_of, offer
from tensorviz.losses import LOSSES
from tensorviz.models.cp import decompose
from tensorviz.models.task import objection
from tensorviz.solvers import SOLVERS, Auto
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS

NO_MODES, ALL_MODES, SOME_MODES = "None", "Nonnegative", "Nonnegative in chosen modes"
MOST_RUNS = 20


class Workspace(Worker):
    data = param.ClassSelector(class_=xr.DataArray, default=None)
    data_name = param.String()
    run = param.Parameter(doc="The run on show. It always belongs to `data`.")
    runs = param.Dict({}, doc="The latest runs on this data, by name.")
    objections = param.Dict({}, doc="For each loss that does not suit the data, why not.")

    loss = param.Selector(doc="How a difference between data and model is counted.")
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
        self._losses, self._count = {key: loss() for key, loss in LOSSES.items()}, 0
        offer(self, "loss", self._losses)
        offer(self, "solver", {solver.title: solver() for solver in (Auto, *SOLVERS.values())})

    @classmethod
    def with_example(cls) -> "Workspace":
        """A workspace on the maze, already fitted."""
        workspace, example = cls(), fitted_example()
        workspace.use(example.data, example.data_name, example.rank, example.objections)
        workspace.keep(example.run)
        return workspace

    def use(
        self, data: xr.DataArray, name: str, rank: int | None = None, objections: dict | None = None
    ) -> None:
        self.objections = _objections(data) if objections is None else objections
        suited = {key: loss for key, loss in self._losses.items() if key not in self.objections}
        self.loss, self.nonnegative_modes = self._losses["gaussian"], []
        self.param.loss.objects = suited
        self.param.nonnegative_modes.objects = list(data.dims)
        self.param.update(data=data, data_name=name, run=None, runs={}, rank=rank or self.rank)

    def open(
        self,
        name: str,
        read: Callable[[], xr.DataArray],
        rank: int | None = None,
        loss: str = "gaussian",
    ) -> None:
        """Load data in the background, then fit it. If loading fails, all stays as it was."""

        def finish(job: Job) -> None:
            self.use(job.value[0], name, rank, job.value[1])
            self.loss = self._losses[loss]
            self.fit()

        self.start(f"Loading {name}", lambda _: (data := read(), _objections(data)), finish)

    def settings(self) -> dict[str, Any]:
        """The arguments of `decompose`, copied so that later edits do not reach a run."""
        modes = {NO_MODES: False, ALL_MODES: True, SOME_MODES: list(self.nonnegative_modes)}
        return {
            "loss": copy_of(self.loss),
            "solver": copy_of(self.solver),
            "nonnegative": modes[self.constraint],
            "starts": self.starts,
            "seed": self.seed,
            "progress": False,
        }

    def fit(self) -> None:
        data, rank, settings = self.data, self.rank, self.settings()
        self.start(
            f"Fitting rank {rank}",
            lambda monitor: decompose(data, rank, monitor=monitor, **settings),
            lambda job: self.keep(Run(job.value, job.recorder.steps)),
        )

    def keep(self, run: Run) -> None:
        """Show a run, and add it to the earlier ones, which give up their replays."""
        result, self._count = run.result, self._count + 1
        name = f"{self._count}: rank {result.rank}, {result.loss.key}, {result.solver.title}"
        earlier = {k: Run(old.result, []) for k, old in list(self.runs.items())[1 - MOST_RUNS :]}
        self.param.update(run=run, runs=earlier | {name: run})


def _objections(data: xr.DataArray) -> dict[str, str]:
    """Why some losses do not suit the data. Each domain is checked once."""
    losses = [loss() for loss in LOSSES.values()]
    reasons = {
        domain: objection(loss, data) for domain, loss in {k.domain: k for k in losses}.items()
    }
    return {loss.key: reason for loss in losses if (reason := reasons[loss.domain])}


@cache
def fitted_example() -> Workspace:
    """One fit serves every tab."""
    name, example = next(iter(sources.EXAMPLES.items()))
    workspace = Workspace()
    workspace.open(name, *example)
    workspace.wait()
    return workspace

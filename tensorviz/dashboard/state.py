"""What one tab holds: its tensor, the settings, and the latest run."""

from functools import cache, partial
from typing import Any

import param
import xarray as xr

from tensorviz.analysis.sweeping import Sweep
from tensorviz.dashboard import sources
from tensorviz.dashboard.jobs import Job
from tensorviz.dashboard.recorder import Run
from tensorviz.dashboard.workers import Holding, copy_of, offer
from tensorviz.losses import LOSSES
from tensorviz.models.cp import decompose
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.storage import options_of
from tensorviz.models.task import objection
from tensorviz.passes import is_lazy
from tensorviz.solvers import SOLVERS, Auto
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS

NO_MODES, ALL_MODES, SOME_MODES = "None", "Nonnegative", "Nonnegative in chosen modes"
MOST_RUNS = 20


class Workspace(Holding):
    undecided = param.Parameter(doc="A file that cannot be read until the user says how.")
    steps = param.List([], doc="They prepare the data for each fit.")
    sweep = param.ClassSelector(class_=Sweep, default=None)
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
        self._opening: partial | None = None
        offer(self, "loss", self._losses)
        solvers = [Auto(), *(solver() for solver in SOLVERS.values())]
        offer(self, "solver", {solver.title: solver for solver in solvers})

    def use_example(self) -> None:
        """Show the maze, already fitted."""
        example = fitted_example()
        self.use(example.data, example.data_name, example.rank, example.objections, example.source)
        self.keep(example.run)

    def use(
        self,
        data: xr.DataArray | None,
        name: str,
        rank: int | None = None,
        objections: dict | None = None,
        source: partial | None = None,
    ) -> None:
        self.objections = _objections(data) if objections is None else objections
        suited = {key: loss for key, loss in self._losses.items() if key not in self.objections}
        self.loss, self.nonnegative_modes = self._losses["gaussian"], []
        self.param.loss.objects = suited
        self.param.nonnegative_modes.objects = [] if data is None else list(data.dims)
        fresh: dict = {"run": None, "runs": {}, "sweep": None, "steps": [], "source": source}
        self.param.update(data=data, data_name=name, rank=rank or self.rank, **fresh)

    def open(
        self, name: str, source: partial, rank: int | None = None, loss: str = "gaussian"
    ) -> None:
        """Load data in the background, then fit it. If loading fails, all stays as it was."""

        def finish(job: Job) -> None:
            self.use(job.value[0], name, rank, job.value[1], source)
            self.loss = self._losses[loss]
            self.fit()

        self._opening = source
        self.start(f"Loading {name}", lambda _: (data := source(), _objections(data)), finish)

    def failed(self, job: Job) -> None:
        if job.ambiguous and self._opening is not None:
            self.param.update(error="", undecided=self._opening.args[0])

    def show(self, result: Decomposition | Sweep, name: str) -> None:
        """Take a finished result, and the data in it if there is any."""
        model = result.best() if isinstance(result, Sweep) else result
        self.cancel()
        self.use(model.data, name)
        self.adopt(model)
        self.steps = []  # Its data is prepared already.
        self.sweep = result if isinstance(result, Sweep) else None
        self.keep(Run(model, []))

    def adopt(self, result: Decomposition) -> None:
        """Take over the settings that led to a result."""
        if (loss := self.param.loss.names.get(result.loss.key)) is not None:
            loss.param.update(options_of(result.loss))
            self.loss = loss
        chosen = [
            mode for mode in result.nonnegative if mode in self.param.nonnegative_modes.objects
        ]
        kinds = {0: NO_MODES, len(result.factors): ALL_MODES}
        kind = NO_MODES if result.loss.nonnegative else kinds.get(len(chosen), SOME_MODES)
        self.param.update(
            rank=result.rank, seed=result.seed, constraint=kind, nonnegative_modes=chosen
        )
        self.steps = list(result.preparation.steps) if result.data is not self.data else []

    def settings(self) -> dict[str, Any]:
        """The arguments of `decompose`, copied so that later edits do not reach a run."""
        modes = {NO_MODES: False, ALL_MODES: True, SOME_MODES: list(self.nonnegative_modes)}
        return {
            "loss": copy_of(self.loss),
            "solver": copy_of(self.solver),
            "nonnegative": modes[self.constraint],
            "starts": self.starts,
            "seed": self.seed,
            "prepare": list(self.steps),
            "progress": False,
        }

    def fit(self) -> None:
        rank, settings = self.rank, self.settings()
        self.start(
            f"Fitting rank {rank}",
            lambda monitor: decompose(self.loaded(), rank, monitor=monitor, **settings),
            lambda job: self.keep(Run(job.value, job.recorder.steps)),
        )

    def keep(self, run: Run) -> None:
        """Show a run, and add it to the earlier ones, which give up their replays."""
        result, self._count = run.result, self._count + 1
        name = f"{self._count}: rank {result.rank}, {result.loss.key}, {result.solver.title}"
        earlier = {k: Run(old.result, []) for k, old in list(self.runs.items())[1 - MOST_RUNS :]}
        self.param.update(run=run, runs=earlier | {name: run})


def _objections(data: xr.DataArray | None) -> dict[str, str]:
    """Why some losses do not suit the data. Each domain is checked once."""
    if data is None:
        return {}
    if is_lazy(data):  # The first chunk will do. A fit checks them all.
        data = data[tuple(slice(sizes[0]) for sizes in data.data.chunks)].compute()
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

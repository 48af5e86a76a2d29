"""What the Mixtures page holds: its points, the settings, the latest run and the latest race."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import param
import xarray as xr

from tensorviz import datasets, simulate
from tensorviz.analysis.racing import Race, race
from tensorviz.dashboard.jobs import Job
from tensorviz.dashboard.recorder import Run
from tensorviz.dashboard.sources import SEEDS, Generator
from tensorviz.dashboard.workers import Holding, copy_of, offer
from tensorviz.io import load_points
from tensorviz.models.mixture import Mixture
from tensorviz.models.mixture_fit import fit_mixture
from tensorviz.plots.cloud_plot import truth_of
from tensorviz.solvers.mixture import SOLVERS
from tensorviz.tensors.cloud import POINT


def _preset(name: str, settings: dict[str, Any]) -> tuple[str, tuple]:
    size = f"{settings.get('p', 1000):,} × {settings['n']:,}"
    title = (
        f"{size} (simulated)" if "published" in name else f"{name[0].upper()}{name[1:]} (simulated)"
    )
    return title, (partial(simulate.mixture_preset, name), settings.get("r", 3))


EXAMPLES = dict(_preset(*preset) for preset in simulate.PRESETS.items()) | {
    datasets.CLOUDS["penguins"]: (partial(datasets.load, "penguins"), 3)
}
GENERATORS = {
    "Gaussian mixture": Generator(
        simulate.mixture,
        {
            "n": (1, 500, 1),
            "p": (100, 50_000, 100),
            "r": (1, 20, 1),
            "noise": (0, 1, 0.01),
            "separation": (0.1, 3, 0.1),
            "weights": ["equal", "unequal"],
            "seed": SEEDS,
        },
    )
}


class MixtureState(Holding):
    race = param.ClassSelector(class_=Race, default=None)

    components = param.Integer(3, bounds=(1, 100), doc="The number of clusters.")
    solver = param.Selector(doc="The first suits almost all data. The others show what it gains.")
    order = param.Integer(3, bounds=(2, 8), label="Moment order", doc="Higher orders cost more.")
    drop_missing = param.Boolean(
        False, label="Drop rows with gaps", doc="Leave out the rows that have a missing value."
    )
    columns = param.String(doc="Their names, with commas. Empty takes all that hold numbers.")
    decimal = param.Selector(
        objects={"not chosen": None, "point": ".", "comma": ","},
        label="Decimal mark",
        doc="Only if in doubt.",
    )
    seed = param.Integer(0, bounds=(0, None), doc="The same seed gives the same result.")

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        offer(self, "solver", {solver.title: solver() for solver in SOLVERS.values()})

    def use(self, data: xr.DataArray | None, name: str, components: int | None = None) -> None:
        count = components or self.components
        self.param.update(data=data, data_name=name, run=None, race=None, components=count)

    def open(
        self, name: str, read: Callable[[], xr.DataArray], components: int | None = None
    ) -> None:
        def finish(job: Job) -> None:
            self.source = read
            self.use(job.value, name, components)
            if name in EXAMPLES:
                self.order = 4 if job.value.shape[1] == 75 else 3
            self.fit()

        self.start(f"Loading {name}", lambda monitor: read(), finish)

    def show(self, result: Mixture, name: str) -> None:
        """Take a finished result, and the points in it if there are any."""
        self.cancel()
        self.use(result.data, name, result.components)
        self.param.update(source=None, run=Run(result, []))

    def open_file(self, file: Any) -> None:
        columns = [name.strip() for name in self.columns.split(",") if name.strip()]
        options: dict = {k: v for k, v in (("columns", columns), ("decimal", self.decimal)) if v}
        self.open(Path(file).name, partial(load_points, file, **options))

    def fit(self, counts: range | None = None) -> None:
        """Fit the chosen number of components, or the best of several."""
        settings = {"order": self.order, "seed": self.seed, "drop_missing": self.drop_missing}
        wanted, solver = counts or self.components, copy_of(self.solver)

        def work(monitor: Any) -> Mixture:
            return fit_mixture(
                self.loaded(), wanted, solver=solver, progress=False, monitor=monitor, **settings
            )

        def finish(job: Job) -> None:
            snapshots = [] if counts else job.recorder.steps
            self.param.update(run=Run(job.value, snapshots), components=job.value.components)

        self.start("Fitting", work, finish)

    def suggest(self) -> None:
        most = max(8, self.components + 4)
        self.fit(range(1, 1 + (most if self.data is None else min(most, len(self.data)))))

    def start_race(self) -> None:
        count, settings, drop = (
            self.components,
            {"order": self.order, "seed": self.seed},
            self.drop_missing,
        )

        def work(monitor: Any) -> Race:
            data = self.loaded().dropna(POINT) if drop else self.loaded()
            return race(
                data,
                count,
                truth=truth_of(data),
                monitor=monitor,
                report=monitor.publish,
                **settings,
            )

        self.race = None
        self.start("Racing", work, lambda job: setattr(self, "race", job.value))

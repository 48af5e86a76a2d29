"""The Mixtures page: recover the means of a cloud, and race the ways of doing it."""

from typing import Any

import numpy as np
import panel as pn
import param

from tensorviz.analysis.racing import Race
from tensorviz.dashboard import data_panel, widgets
from tensorviz.dashboard.mixture_state import EXAMPLES, GENERATORS, MixtureState
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.player import Player
from tensorviz.dashboard.save_panel import save_section
from tensorviz.dashboard.script import script
from tensorviz.dashboard.widgets import column, control, heading
from tensorviz.errors import InputError
from tensorviz.io import points as point_files
from tensorviz.models.summary import counted
from tensorviz.passes import is_lazy
from tensorviz.plots.cloud_plot import FOUND, CloudPlot, truth_of
from tensorviz.plots.projection import MEANS, PRINCIPAL
from tensorviz.plots.race_plot import race
from tensorviz.plots.styles import metadata
from tensorviz.solvers import Status
from tensorviz.solvers.mixture.em import SHAPES
from tensorviz.tensors.cloud import COLUMN

COLUMNS = "chosen columns"


class CloudView(param.Parameterized):
    dimensions = param.Selector(objects={"3D": 3, "2D": 2})
    color = param.Selector(objects=[FOUND], label="Colour by", doc="What colours the points.")
    onto = param.Selector(
        objects=[MEANS, PRINCIPAL, COLUMNS], label="Project on", doc="The directions on show."
    )
    columns = param.ListSelector(default=[], objects=[], doc="Two or three, in the order x, y, z.")


class MixturesPage(Page):
    def __init__(self, state: MixtureState, dark: bool) -> None:
        self.worker = self.state = state
        self.dark, self._view = dark, CloudView()
        self._status, self._player = widgets.StatusLine(state), Player(self._show_frame)
        self._cloud_pane, self._race_pane = widgets.picture(), widgets.picture()
        self._table, self._times = widgets.TableView(), widgets.TableView()
        self._race_hint = widgets.text(small=True)
        self._cloud: CloudPlot | None = None
        self._drawn: Any = None
        self._race: Race | None = None
        view = self._view.param
        self.sidebar = [
            self._data_panel(),
            heading("Model"),
            control(state.param.components),
            control(state.param.solver),
            widgets.run_and_stop(state, state.fit),
            widgets.button("Suggest a number of components", state.suggest, variant="outlined"),
            widgets.folded("Advanced", self._advanced),
            save_section(
                state,
                lambda: state.run and state.run.result,
                lambda: script(state.source, state.run.result) if state.run else "",
            ),
            heading("View"),
            control(view.color),
            control(view.onto),
            control(view.columns, visible=view.onto.rx() == COLUMNS),
        ]
        left = [widgets.titled("Points and means", widgets.toggle(view.dimensions))]
        left += [self._cloud_pane, self._player.view]
        start = widgets.small_button("Start the race", state.start_race)
        right = [heading("Components"), self._table.view, widgets.titled("Race", start)]
        right += [self._race_hint, self._race_pane, self._times.view]
        self.main = [self._status.view, widgets.side_by_side((left, 560), (right, 400))]
        state.param.watch(lambda _: self._offer_views(), "data", precedence=0)
        state.param.watch(lambda *_: self.redraw(), ["run", "job", "race"], precedence=1)
        state.param.watch(lambda _: self._show_live(), "ticks")
        view.watch(lambda *_: self.redraw(), ["dimensions", "color", "onto", "columns"])
        if state.data is None and state.run is None:
            name, example = next(iter(EXAMPLES.items()))
            state.open(name, *example)
        else:
            self._offer_views()
            self.redraw()

    @property
    def is_active(self) -> bool:
        return self._player.playing or super().is_active

    def poll(self) -> None:
        super().poll()
        self._player.advance()

    @pn.io.hold()
    def redraw(self) -> None:
        state, result = self.state, self.state.run and self.state.run.result
        self._show_race(state.race)
        if state.job is not None:
            self._status.say([f"{state.activity}…"])
        elif result is None:
            self._status.say(["No model yet. Change the points or the settings, then press Run."])
        else:
            self._status.say(*_outcome(result))
        self._table.show(None if result is None else result.summary().table.iloc[:, :5])
        # Of points in chunks, the sample that a fit has drawn is shown.
        if (data := result and result.data if is_lazy(state.data) else state.data) is not None:
            self._draw_cloud(data, result)
        else:
            self._cloud = self._cloud_pane.object = self._drawn = None
        self._player.load(len(state.run.snapshots) + 1 if result and state.job is None else 0)

    def _data_panel(self) -> pn.Column:
        state = self.state

        def made(name: str, make: Any, settings: dict) -> None:
            state.open(name, make, settings["r"])

        def files() -> pn.Column:
            picker = data_panel.file_picker(state, point_files.SUFFIXES, state.open_file)
            return column(
                *(control(state.param[k]) for k in ("columns", "decimal", "drop_missing")), picker
            )

        forms = {
            "Example": lambda: data_panel.example_menu(EXAMPLES, state),
            "Generate": lambda: data_panel.generator_form(GENERATORS, made),
            "File": files,
        }
        return column(heading("Points"), data_panel.switcher(forms), data_panel.about(state))

    def _advanced(self) -> pn.Column:
        options = widgets.swapping(self.state.param.solver, widgets.options_of)
        return column(control(self.state.param.order), control(self.state.param.seed), options)

    def _offer_views(self) -> None:
        data, view = self.state.data, self._view
        if data is None:
            return
        names = [str(name) for name in data[COLUMN].values]
        self._drawn = False  # Nothing is drawn until all choices suit the new points.
        view.param.update(color=FOUND, columns=[])
        view.param.color.objects = [FOUND, *metadata(data)]
        view.param.columns.objects = names
        onto = COLUMNS if len(names) <= 3 else MEANS
        view.param.update(columns=names[:3], onto=onto, dimensions=3 if len(names) > 2 else 2)
        self._drawn = None

    def _draw_cloud(self, data: Any, result: Any) -> None:
        view = self._view
        onto = view.columns[: view.dimensions] if view.onto == COLUMNS else view.onto
        wanted = (result, view.color, onto, view.dimensions, self.dark)
        if self._drawn is False or wanted == self._drawn:
            return
        try:
            self._cloud = CloudPlot(data, *wanted, height=450)
            self._cloud_pane.object, self._drawn = self._cloud.figure, wanted
        except InputError as error:
            self._status.say([str(error)], "warning")

    def _show_live(self) -> None:
        monitor = self.state.job.monitor
        if self.state.activity == "Racing" and monitor.partial is not self._race:
            self._show_race(monitor.partial)
        self._status.say([self.state.progress()])
        if self._cloud is None and monitor.data is not None:
            self._draw_cloud(monitor.data, None)
        if monitor.best is not None and self._cloud is not None:
            self._cloud.show(*monitor.best.model()[:2])

    def _show_frame(self, frame: int) -> str:
        result, snapshots = self.state.run
        step = snapshots[frame] if frame < len(snapshots) else None
        if self._cloud is not None:
            self._cloud.show(*(step.model()[:2] if step else (result.means, result.weights)))
        turn = " Drag the cloud to turn it." * (self._view.dimensions == 3)
        return f"Iteration {step.iteration} ({step.stage})." if step else "The final model." + turn

    def _show_race(self, result: Race | None) -> None:
        self._race = result
        finished = result is not None and any(not lap.refusal for lap in result.laps)
        self._race_pane.object = (
            race(result, dark=self.dark, height=270) if result and finished else None
        )
        self._times.show(result and result.table)
        hint = "Runs each solver in turn on these points, and plots its error against the clock."
        self._race_hint.object = " ".join(result.summary().notes) if result else hint


def _outcome(result: Any) -> tuple[list[str], str]:
    line = (
        f"{result.status.explanation} Found {counted(result.components, 'component')} as "
        f"{SHAPES[result.shape]} ({result.solver.title}, {result.seconds:.2g} s)."
    )
    if result.data is not None and (truth := truth_of(result.data)) is not None:
        line += f" The means are off by {np.sqrt(np.mean(result.errors(truth) ** 2)):.3g}."
    return [line, *result.notes], "good" if result.status == Status.CONVERGED else "warning"

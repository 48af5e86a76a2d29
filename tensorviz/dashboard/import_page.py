"""The Import page: look into a file, and say how its contents form a tensor."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn
import param
import xarray as xr

from tensorviz.dashboard import widgets
from tensorviz.dashboard.data_panel import file_picker
from tensorviz.dashboard.jobs import Job
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import control, heading
from tensorviz.dashboard.workers import Worker
from tensorviz.errors import InputError
from tensorviz.io import SUFFIXES, load, tables
from tensorviz.io.preview import Preview, preview
from tensorviz.models.decomposition import label_text
from tensorviz.tensors.intake import is_sparse, shape_text

UNSAID = {"not chosen": None}
EVENTS = "(count the rows)"


class Reading(Worker):
    """Its options are named as `tv.load` names them."""

    file = param.Parameter()
    variable = param.Selector(objects=UNSAID, doc="The tensor or sheet to take.")
    modes = param.ListSelector([], objects=[], doc="The columns that become modes, in order.")
    value = param.Selector(objects=UNSAID, label="Values", doc="The column that fills the tensor.")
    absent = param.Selector(
        objects=UNSAID | {"zero": "zero", "missing": "missing"},
        label="A combination with no row is",
        doc="Zero suits counts, and missing suits measurements.",
    )
    repeats = param.Selector(
        objects=UNSAID | {"sum": "sum", "mean": "mean"},
        label="Join repeated rows by",
        doc="If any.",
    )
    decimal = param.Selector(
        objects=UNSAID | {"point": ".", "comma": ","}, label="Decimal mark", doc="Only if in doubt."
    )
    day_first = param.Selector(
        objects=UNSAID | {"day first": True, "month first": False},
        label="Dates",
        doc="Only if in doubt.",
    )
    index_base = param.Selector(
        objects=UNSAID | {"0": 0, "1": 1},
        label="Indices count from",
        doc="By default, 0 if one is 0.",
    )
    align = param.Selector(objects=UNSAID, label="Align to", doc="The event at time zero.")
    window = param.String(label="Window (s)", doc="Such as -0.2, 0.4. Empty takes whole trials.")
    bin_width = param.Number(
        0.02, bounds=(1e-6, None), step=0.01, label="Bin (s)", doc="Its width."
    )
    names = param.String(label="Names of the modes", doc="Listed with commas. Empty keeps them.")
    order = param.String(
        label="Order of the modes", doc="Their names. Empty keeps the file's order."
    )
    table = param.Parameter()
    described = param.String(label="Mode that it describes", doc="The name of one mode.")


OFFERED = ("variable", "modes", "value", "align")
FORMAT_OPTIONS = (
    *OFFERED,
    "absent",
    "repeats",
    "decimal",
    "day_first",
    "index_base",
    "window",
    "bin_width",
)


class ImportPage(Page):
    def __init__(self, workspace: Workspace, go: Callable[[str], object], dark: bool) -> None:
        self.worker = self.state = state = Reading(host=workspace.host)
        self.workspace, self.dark, self._go = workspace, dark, go
        self._status, self._head, self._modes = (
            widgets.StatusLine(state),
            widgets.TableView(),
            widgets.TableView(),
        )
        self._fields = {k: control(state.param[k], visible=False) for k in FORMAT_OPTIONS}
        self._attached = widgets.text("No table is attached.", small=True)
        self.sidebar = [heading("File"), file_picker(state, SUFFIXES, self.take)]
        self.sidebar.append(widgets.folded("Metadata table", self._metadata_form))
        buttons = [
            widgets.button("Preview", self._read, variant="outlined"),
            widgets.button("Use and fit", self._use),
        ]
        form = [heading("How to read it"), *self._fields.values(), control(state.param.names)]
        form += [control(state.param.order), pn.Row(*buttons, **widgets.WIDE)]
        shown = [heading("In the file"), self._head.view, heading("The tensor"), self._modes.view]
        self.main = [self._status.view, widgets.side_by_side((form, 300), (shown, 620))]
        state.param.watch(self._change_variable, "variable")
        state.param.watch(lambda _: self.redraw(), "job")
        self._outcome = "Upload a file or give its path. You can then choose how to read it."
        self.redraw()

    def redraw(self) -> None:
        self._status.say([f"{self.state.activity}…" if self.state.job else self._outcome])

    def take(self, file: Any) -> None:
        """Begin with a new file, and try to read it as it is."""
        state = self.state
        if file is state.file:  # It came back from Use and fit, so the choices so far stay.
            return self._read()
        state.file = None
        state.param.update(
            {k: state.param[k].default for k in (*FORMAT_OPTIONS, "names", "order", "table")}
        )
        state.file, self._attached.object = file, "No table is attached."
        self._head.show(None)
        state.start(f"Looking into {Path(file).name}", lambda _: preview(file), self._offer)

    def _offer(self, job: Job, keep_variable: bool = False) -> None:
        found: Preview = job.value
        for name, field in self._fields.items():
            if name == "variable" and keep_variable:
                continue
            values = found.choices.get(name, []) + [EVENTS] * (
                name == "value" and name in found.choices
            )
            field.visible = bool(values) if name in OFFERED else name in found.choices
            if name in OFFERED:
                setattr(self.state, name, self.state.param[name].default)
                self.state.param[name].objects = (
                    values if name == "modes" else UNSAID | {k: k for k in values}
                )
        self._head.show(found.table)
        self._read()

    def _change_variable(self, event: Any) -> None:
        if (file := self.state.file) is not None and event.new is not None:
            finish = partial(self._offer, keep_variable=True)
            self.state.start("Looking into it", lambda _: preview(file, event.new), finish)

    def _metadata_form(self) -> Any:
        def attach(file: Any) -> None:
            self.state.table, self._attached.object = file, f"Attached: {Path(file).name}"
            self._read()

        picker = file_picker(self.state, tables.SUFFIXES, attach, "Attach")
        return widgets.column(control(self.state.param.described), picker, self._attached)

    def _call(self) -> partial:
        state = self.state
        if state.file is None:
            raise InputError("Upload a file or give its path first.")
        options = {k: getattr(state, k) for k, field in self._fields.items() if field.visible}
        options |= {
            k: [x.strip() for x in getattr(state, k).split(",") if x.strip()]
            for k in ("names", "order")
        }
        if options.get("value") == EVENTS:
            options |= {"value": None, "events": True}
        if options.get("window"):
            try:
                low, high = map(float, state.window.replace("−", "-").split(","))
            except ValueError as error:
                raise InputError("Give the window as two numbers, such as -0.2, 0.4.") from error
            options["window"] = (low, high)
        if state.table is not None:
            options["metadata"] = {state.described.strip(): state.table}
        return partial(
            load, state.file, **{k: v for k, v in options.items() if v not in (None, "", [])}
        )

    def _read(self) -> None:
        def finish(job: Job) -> None:
            kind = (
                f"sparse, with {job.value.data.nnz:,} nonzeros" if is_sparse(job.value) else "dense"
            )
            shape = shape_text(job.value.shape)
            self._outcome = f"It reads as {shape}, {kind}. If that is right, press Use and fit."
            self._modes.show(_modes_of(job.value))

        self._modes.show(None)
        self._outcome = "Choose how to read it, then press Preview."
        self.state.start("Reading", lambda _: self._call()(), finish)

    def _use(self) -> None:
        try:
            self.workspace.open(Path(self.state.file or "").name, self._call(), 3)
            self._go("Decompose")
        except InputError as error:
            self.state.error = str(error)


def _modes_of(data: xr.DataArray) -> pd.DataFrame:
    rows = []
    for mode in data.dims:
        labels = ", ".join(label_text(label)[:20] for label in data.get_index(mode)[:3])
        columns = [str(k) for k, c in data.coords.items() if c.dims == (mode,) and k != mode]
        rows.append(
            (
                mode,
                data.sizes[mode],
                labels + ", …" * (data.sizes[mode] > 3),
                ", ".join(columns[:6]),
            )
        )
    return pd.DataFrame(rows, columns=["mode", "size", "labels", "metadata"])

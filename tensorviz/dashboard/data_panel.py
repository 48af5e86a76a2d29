"""The sidebar's section for choosing a tensor."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as mui
import param

from tensorviz.dashboard import sources, widgets
from tensorviz.dashboard.host import Upload
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import FIELD, WIDE
from tensorviz.dashboard.workers import Worker
from tensorviz.errors import InputError
from tensorviz.io import SUFFIXES
from tensorviz.memory import bytes_text
from tensorviz.models.summary import counted
from tensorviz.passes import is_lazy
from tensorviz.tensors.intake import is_sparse, shape_text

OTHER = "(other data)"


def data_panel(workspace: Workspace, open_file: Callable[[Any], None]) -> pn.Column:
    def files() -> pn.Column:
        hint = "Or a saved result. The Import page lets you name modes and attach metadata."
        return widgets.column(
            file_picker(workspace, SUFFIXES, open_file), widgets.text(hint, small=True)
        )

    forms = {
        "Example": lambda: example_menu(sources.EXAMPLES, workspace),
        "Generate": lambda: _generators(workspace),
        "File": files,
    }
    return widgets.column(widgets.heading("Data"), switcher(forms), about(workspace))


def about(state: Any) -> pn.pane.Str:
    return widgets.text(pn.bind(_describe, state.param.data, state.param.data_name), small=True)


def switcher(forms: dict[str, Callable[[], Any]]) -> pn.Column:
    """Buttons that show one form at a time."""
    choice = mui.RadioButtonGroup(options=list(forms), value=next(iter(forms)), **FIELD)
    return widgets.column(choice, widgets.swapping(choice.param.value, lambda k: forms[k]()))


def file_picker(
    worker: Worker, suffixes: tuple[str, ...], opened: Callable[[Any], None], verb: str = "Load"
) -> pn.Column:
    """An upload button, and a path field where the host allows one."""
    host = worker.host
    upload = mui.FileInput(
        label="Upload a file", max_file_size=host.upload_bytes, variant="outlined", **FIELD
    )
    path = mui.TextInput(
        label="Or a path on this computer" if host.anywhere else "Or a file in the shared folder",
        description="A file or a folder. Press Enter to open it.",
        **FIELD,
    )

    def attempt(find: Callable[[], Any]) -> None:
        try:
            opened(find())
        except InputError as error:
            worker.error = str(error)

    def open_path() -> None:
        attempt(lambda: host.resolve(path.value_input or ""))

    def open_upload(event: Any) -> None:
        if event.new is not None:
            attempt(lambda: Upload(upload.filename, event.new))
            with param.parameterized.discard_events(upload):
                upload.value = None  # The file is on the disk now, so free the memory.

    upload.param.watch(open_upload, "value", onlychanged=False)
    path.param.watch(lambda _: open_path(), "enter_pressed")
    by_path = [path, widgets.button(verb, open_path)] if host.anywhere or host.folder else []
    limits = f"Reads {', '.join(suffixes)}. Uploads can be {bytes_text(host.upload_bytes)}."
    return widgets.column(upload, *by_path, widgets.text(limits, small=True))


def generator_form(
    generators: dict[str, sources.Generator], made: Callable[[str, partial, dict], None]
) -> pn.Column:
    """Sliders for each generator. `made` gets its name, a function to run it, and the settings."""
    choice = mui.Select(
        label="Simulation",
        description="What kind of data to make.",
        options=list(generators),
        visible=len(generators) > 1,
        **FIELD,
    )
    controls = {name: widgets.sliders(*generator) for name, generator in generators.items()}

    def generate() -> None:
        settings = {name: widget.value for name, widget in controls[choice.value].items()}
        make = generators[choice.value].call(settings)
        made(f"{choice.value} (simulated)", make, settings)

    shown = pn.Column(objects=pn.bind(lambda name: list(controls[name].values()), choice), **WIDE)
    return pn.Column(choice, shown, widgets.button("Generate", generate), **WIDE)


def example_menu(names: Mapping[str, tuple], state: Any) -> pn.Column:
    """It shows when other data is loaded, so that any example can be picked again."""
    menu = mui.Select(
        label="Dataset",
        description="It is loaded and fitted at once.",
        options=[*names, OTHER],
        **FIELD,
    )

    def follow(*events: Any) -> None:
        if not (events and state.activity):
            menu.value = state.data_name if state.data_name in names else OTHER

    def pick(event: Any) -> None:
        if event.new not in (OTHER, state.data_name):
            state.open(event.new, *names[event.new])

    follow()
    menu.param.watch(pick, "value")
    state.param.watch(follow, ["data_name", "activity"])
    return pn.Column(menu, **WIDE)


def _generators(workspace: Workspace) -> pn.Column:
    def made(name: str, make: partial, settings: dict) -> None:
        planted = settings.get("rank") or settings.get("chemicals") or settings.get("groups") or 8
        loss = "poisson" if settings.get("signal") == "spikes" else "gaussian"
        loss = "bernoulli_odds" if "messages" in settings else loss
        workspace.open(name.replace("(simulated)", "(generated)"), make, planted, loss)

    return generator_form(sources.GENERATORS, made)


def _describe(data: Any, name: str) -> str:
    if data is None:
        return name and f"{name}, saved without its data"
    listed = f"Sparse, with {data.data.nnz:,} nonzeros" if is_sparse(data) else ""
    if is_lazy(data):
        listed = f"{bytes_text(data.nbytes)}, read in {counted(data.data.npartitions, 'chunk')}"
    lines = [
        name,
        f"{shape_text(data.shape)}: {' × '.join(data.dims)}",
        listed,
        data.attrs.get("credit"),
    ]
    return "\n".join(str(line) for line in lines if line)

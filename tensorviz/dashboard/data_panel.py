"""The sidebar's section for choosing a tensor."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as mui

from tensorviz.dashboard import sources, widgets
from tensorviz.dashboard.sources import FileAccess
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import FIELD, WIDE
from tensorviz.io import SUFFIXES, load
from tensorviz.tensors.intake import is_sparse, shape_text

MOST_UPLOAD_BYTES = 2**30


def data_panel(workspace: Workspace, access: FileAccess) -> pn.Column:
    variable = mui.TextInput(label="Variable (if the file holds several)", **FIELD)

    def open_file(name: str, read: Callable[..., Any]) -> None:
        workspace.open(name, partial(read, variable=variable.value.strip() or None), rank=3)

    forms = {
        "Example": lambda: example_menu(sources.EXAMPLES, workspace),
        "Generate": lambda: _generators(workspace),
        "File": lambda: pn.Column(file_picker(access, SUFFIXES, load, open_file), variable, **WIDE),
    }
    return widgets.column(widgets.heading("Data"), switcher(forms), about(workspace))


def about(state: Any) -> pn.pane.Str:
    return widgets.text(pn.bind(_describe, state.param.data, state.param.data_name), small=True)


def switcher(forms: dict[str, Callable[[], Any]]) -> pn.Column:
    """Buttons that show one form at a time."""
    choice = mui.RadioButtonGroup(options=list(forms), value=next(iter(forms)), **FIELD)
    return widgets.column(choice, widgets.swapping(choice.param.value, lambda k: forms[k]()))


def file_picker(
    access: FileAccess,
    suffixes: tuple[str, ...],
    reader: Callable[..., Any],
    opened: Callable[[str, Callable[..., Any]], None],
) -> pn.Column:
    """An upload button and a path field. `opened` gets a file's name and a function to read it."""
    upload = mui.FileInput(
        label="Upload a file", max_file_size=MOST_UPLOAD_BYTES, variant="outlined", **FIELD
    )
    path = mui.TextInput(
        label="Or a path on this computer" if access.anywhere else "Or a file in the shared folder",
        visible=access.anywhere or access.folder is not None,
        **FIELD,
    )

    def open_chosen() -> None:
        typed = path.value_input or ""
        if upload.value is not None and not typed.strip():
            name = Path(upload.filename).name
            opened(name, partial(sources.load_upload, name, upload.value, reader))
        else:
            name = Path(typed.strip().strip("\"'")).name
            opened(name, lambda **options: reader(access.resolve(typed), **options))

    def open_upload(event: Any) -> None:
        if event.new is not None:
            path.param.update(value="", value_input="")
            open_chosen()

    upload.param.watch(open_upload, "value", onlychanged=False)
    path.param.watch(lambda _: open_chosen(), "enter_pressed")
    formats = widgets.text(f"Reads {', '.join(suffixes)}", small=True)
    return pn.Column(upload, path, widgets.button("Load", open_chosen), formats, **WIDE)


def generator_form(
    generators: dict[str, sources.Generator], made: Callable[[str, Callable[[], Any], dict], None]
) -> pn.Column:
    """Sliders for each generator. `made` gets its name, a function to run it, and the settings."""
    choice = mui.Select(
        label="Simulation", options=list(generators), visible=len(generators) > 1, **FIELD
    )
    controls = {name: widgets.sliders(*generator) for name, generator in generators.items()}

    def generate() -> None:
        settings = {name: widget.value for name, widget in controls[choice.value].items()}
        make = partial(generators[choice.value].make, **settings)
        made(f"{choice.value} (simulated)", make, settings)

    shown = pn.Column(objects=pn.bind(lambda name: list(controls[name].values()), choice), **WIDE)
    return pn.Column(choice, shown, widgets.button("Generate", generate), **WIDE)


def example_menu(names: Mapping[str, tuple], state: Any) -> pn.Column:
    """A menu that is empty while other data is loaded, so that any example can be picked again."""
    menu = mui.Select(label="Dataset", options={"": None} | {k: k for k in names}, **FIELD)

    def follow(*_: Any) -> None:
        if not state.activity:
            menu.value = state.data_name if state.data_name in names else None

    def pick(event: Any) -> None:
        if event.new not in (None, state.data_name):
            state.open(event.new, *names[event.new])

    follow()
    menu.param.watch(pick, "value")
    state.param.watch(follow, ["data_name", "activity"])
    return pn.Column(menu, **WIDE)


def _generators(workspace: Workspace) -> pn.Column:
    def made(name: str, make: Callable[[], Any], settings: dict) -> None:
        planted = settings.get("rank") or settings.get("chemicals") or settings.get("groups") or 8
        loss = "poisson" if settings.get("signal") == "spikes" else "gaussian"
        loss = "bernoulli_odds" if "messages" in settings else loss
        workspace.open(name.replace("(simulated)", "(generated)"), make, planted, loss)

    return generator_form(sources.GENERATORS, made)


def _describe(data: Any, name: str) -> str:
    if data is None:
        return ""
    listed = f"Sparse, with {data.data.nnz:,} nonzeros" if is_sparse(data) else ""
    lines = [
        name,
        f"{shape_text(data.shape)}: {' × '.join(data.dims)}",
        listed,
        data.attrs.get("credit"),
    ]
    return "\n".join(str(line) for line in lines if line)

"""The sidebar's section for the steps that prepare the data."""

from typing import Any

import panel as pn
import param

from tensorviz.dashboard import widgets
from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.widgets import column, control
from tensorviz.errors import InputError, look_up
from tensorviz.models.decomposition import label_text
from tensorviz.models.storage import options_of
from tensorviz.prepare import STEPS, Crop, Drop, MaskScatter, Step


class Draft(param.Parameterized):
    kind = param.Selector(
        objects={step.title: step for step in STEPS}, label="Step", doc="What to do."
    )
    mode = param.Selector(doc="The mode that it acts on.")
    excitation = param.Selector(doc="The mode of the excitation wavelengths.")
    low = param.String(label="From", doc=Crop.param.low.doc)
    high = param.String(label="To", doc=Crop.param.high.doc)
    labels = param.String(doc="The labels of the slices, listed with commas.")


def prepare_section(workspace: Workspace) -> Any:
    def build() -> pn.Column:
        draft, templates = Draft(), {step: step() for step in STEPS}

        def offer_modes(*_: Any) -> None:
            modes = [""] if workspace.data is None else list(workspace.data.dims)
            draft.param.mode.objects = draft.param.excitation.objects = modes
            draft.param.update(mode=modes[-1], excitation=modes[-1])

        def form(kind: type[Step]) -> pn.Column:
            names = [name for name in options_of(templates[kind]) if name != "mode"]
            fields = [
                control((draft if k in draft.param else templates[kind]).param[k]) for k in names
            ]
            return column(
                widgets.text((kind.__doc__ or "").split("\n")[0].replace("`", ""), small=True),
                *fields,
            )

        def add() -> None:
            try:
                workspace.steps = [*workspace.steps, _step(workspace, draft, templates[draft.kind])]
                workspace.fit()
            except InputError as error:
                workspace.error = str(error)

        def undo() -> None:
            workspace.steps = workspace.steps[:-1]
            workspace.fit()

        offer_modes()
        workspace.param.watch(offer_modes, "data")
        listing = pn.bind(
            lambda steps: "\n".join(k.description for k in steps) or "No steps yet.",
            workspace.param.steps,
        )
        remove = widgets.button(
            "Remove last", undo, variant="outlined", disabled=workspace.param.steps.rx().rx.not_()
        )
        return column(
            control(draft.param.kind),
            control(draft.param.mode),
            widgets.swapping(draft.param.kind, form),
            pn.Row(widgets.button("Add step", add), remove, **widgets.WIDE),
            widgets.text(listing, small=True, css_classes=["steps"]),
        )

    return widgets.folded("Prepare the data", build)


def _step(workspace: Workspace, draft: Draft, template: Step) -> Step:
    labels = workspace.loaded().get_index(draft.mode)
    options = options_of(template) | {"mode": draft.mode}
    if isinstance(template, Crop):
        options |= {
            end: _limit(getattr(draft, end).strip(), labels.dtype.kind) for end in ("low", "high")
        }
    if isinstance(template, Drop):
        known = dict(zip(map(label_text, labels), labels.tolist()))
        if wrong := [k for k in draft.labels.split(",") if k.strip() not in known]:
            raise InputError(f"Mode {draft.mode!r} has no label {wrong[0].strip()!r}.")
        options["labels"] = [look_up("label", k.strip(), known) for k in draft.labels.split(",")]
    if isinstance(template, MaskScatter):
        options["excitation"] = draft.excitation
    return type(template)(**options)


def _limit(text: str, kind: str) -> float | str | None:
    try:
        return (float(text) if kind in "iuf" else text) if text else None
    except ValueError as error:
        raise InputError(f"The labels are numbers, and {text!r} is not one.") from error

"""The sidebar's sections for the settings of a fit, which several pages share."""

from collections.abc import Callable
from typing import Any

import panel as pn

from tensorviz import plots
from tensorviz.dashboard import widgets
from tensorviz.dashboard.state import SOME_MODES, Workspace
from tensorviz.dashboard.widgets import column, control


def model_controls(workspace: Workspace, *first: Any) -> pn.Column:
    free = pn.bind(lambda loss: not loss.nonnegative, workspace.param.loss)
    chosen = pn.bind(
        lambda free, kind: free and kind == SOME_MODES, free, workspace.param.constraint
    )
    return column(
        widgets.heading("Model"),
        *first,
        control(workspace.param.loss),
        control(workspace.param.solver),
        control(workspace.param.constraint, visible=free),
        control(workspace.param.nonnegative_modes, visible=chosen),
    )


def loss_section(workspace: Workspace, dark: Callable[[], bool]) -> Any:
    def describe(loss: Any) -> pn.Column:
        picture = widgets.picture()

        def draw(*_: Any) -> None:
            picture.object = plots.loss(loss, dark=dark(), height=220)

        draw()
        loss.param.watch(draw, list(loss.param))
        bound = " It keeps all factors nonnegative." * loss.nonnegative
        about = widgets.text(f"{loss.formula}\n{type(loss).__doc__}{bound}", small=True)
        return column(about, widgets.options_of(loss), picture)

    def build() -> pn.Column:
        others = widgets.text(pn.bind(_unsuited, workspace.param.objections), small=True)
        return column(widgets.swapping(workspace.param.loss, describe), others)

    return widgets.folded("About the loss", build)


def advanced_controls(workspace: Workspace) -> Any:
    def build() -> pn.Column:
        options = widgets.swapping(workspace.param.solver, widgets.options_of)
        return column(control(workspace.param.starts), control(workspace.param.seed), options)

    return widgets.folded("Advanced", build)


def _unsuited(objections: dict[str, str]) -> str:
    groups = {why: [k for k in objections if objections[k] == why] for why in objections.values()}
    return "\n\n".join(
        f"Not offered: {', '.join(keys)}. Each {why}." for why, keys in groups.items()
    )

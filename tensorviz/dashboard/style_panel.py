"""The controls that change how each mode is drawn."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import panel as pn
import panel_material_ui as mui

from tensorviz.dashboard.widgets import FIELD, WIDE
from tensorviz.models.decomposition import CPModel
from tensorviz.plots.styles import BY_COMPONENT, KINDS, ModeStyle, choose_styles, metadata

LABELS = {
    "kind": ("Draw as", "The kind of plot for this mode."),
    "color": ("Colour by", "A column of metadata."),
    "fill": ("Fill by", "Points are open or filled by a column with two values."),
    "marks": ("Mark changes of", "Draws a line wherever this column changes."),
    "sort": ("Sort by", "The order along the axis."),
}


class StylePanel:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._model: CPModel | None = None
        self._choices: dict[str, dict[str, Any]] = {}
        self._following = False
        self._mode = mui.Select(label="Mode", description="The column to restyle.", **FIELD)
        self._menus = {
            role: mui.Select(label=label, description=about, **FIELD)
            for role, (label, about) in LABELS.items()
        }
        self._mode.param.watch(lambda _: self._follow(), "value")
        for role, menu in self._menus.items():
            menu.param.watch(lambda event, role=role: self._choose(role, event.new), "value")
        self.view = pn.Column(self._mode, *self._menus.values(), **WIDE)

    def reset(self) -> None:
        self._choices, self._model = {}, None

    def styles(self, model: CPModel) -> dict[str, ModeStyle]:
        suggested = choose_styles(model)
        return {k: replace(style, **self._choices.get(k, {})) for k, style in suggested.items()}

    def offer(self, model: CPModel) -> None:
        """Show the choices that this model's modes have."""
        self._model, modes = model, list(model.factors)
        chosen = self._mode.value if self._mode.value in modes else modes[0]
        self._mode.param.update(options=modes, value=chosen)
        self._follow()

    def _follow(self) -> None:
        if self._model is None or self._mode.value not in self._model.factors:
            return
        style = self.styles(self._model)[self._mode.value]
        columns = metadata(self._model.factors[self._mode.value])
        names = {name: name for name in columns}
        options = {
            "kind": {kind: kind for kind in KINDS},
            "color": {"nothing": "", **names},
            "fill": {"nothing": "", **{k: k for k, c in columns.items() if c.nunique() == 2}},
            "marks": {"nothing": "", **names},
            "sort": {"data order": "", "strongest component": BY_COMPONENT, **names},
        }
        unused = {"line": ("color", "fill"), "bars": ("fill",), "points": ()}[style.kind]
        self._following = True
        for role, menu in self._menus.items():
            visible = len(options[role]) > 1 and role not in unused
            value = getattr(style, role) or ""
            menu.param.update(options=options[role], value=value, visible=visible)
        self._following = False

    def _choose(self, role: str, value: str) -> None:
        if not self._following:
            self._choices.setdefault(self._mode.value, {})[role] = value or None
            self._follow()
            self._changed()

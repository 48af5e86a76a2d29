"""How to draw a mode, as its labels and metadata suggest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.palettes import Viridis256

from tensorviz.errors import InputError, look_up
from tensorviz.models.decomposition import CPModel, label_text, metadata
from tensorviz.plots.theme import GREY, PALETTE, shorten

KINDS = ("bars", "line", "points")
BY_COMPONENT = "component"
"""The sort order that groups indices by the component in which they are strongest."""

_NAMES = {
    "points": "trial|sample|subject|patient|session|experiment",
    "bars": "neuron|unit|cell|channel|sensor|gene|sender|receiver|user",
    "line": "time|hour|day|week|month|year|date|bin|frame|wavelength|emission|excitation|frequency",
}


@dataclass(frozen=True)
class ModeStyle:
    """The kind of plot, and the metadata columns that colour, fill, mark and sort it."""

    kind: str
    color: str | None = None
    fill: str | None = None
    marks: str | None = None
    sort: str | None = None


def changes(column: pd.Series) -> np.ndarray:
    """The positions at which a column takes a new value."""
    return np.flatnonzero(np.diff(pd.factorize(column)[0])) + 1


def suggest_style(factor: xr.DataArray) -> ModeStyle:
    columns = {k: c for k, c in metadata(factor).items() if 2 <= c.nunique() <= len(PALETTE)}
    kind = _suggest_kind(factor, bool(columns))
    if kind == "line":
        return ModeStyle(kind)
    blocks = [name for name, column in columns.items() if len(changes(column)) <= 6]
    color = next(iter([name for name in columns if name not in blocks] + blocks), None)
    if kind == "bars":
        return ModeStyle(kind, color)
    marks = next((name for name in blocks if name != color), None)
    binary = (k for k, c in columns.items() if c.nunique() == 2 and k not in (color, marks))
    return ModeStyle(kind, color, next(binary, None), marks)


def choose_styles(
    model: CPModel, kind: Mapping[str, str] | None = None, **choices: Any
) -> dict[str, ModeStyle]:
    """Suggested styles with the user's choices laid over them.

    A choice is "auto", None, one or more metadata columns, or a mapping from mode to column.
    """
    styles = {mode: suggest_style(factor) for mode, factor in model.factors.items()}
    for mode, chosen in (kind or {}).items():
        look_up("kind of plot", chosen, dict.fromkeys(KINDS))
        styles[mode] = replace(look_up("mode", mode, styles), kind=chosen)
    for role, choice in choices.items():
        if choice is None:
            nothing: dict[str, Any] = {role: None}
            styles = {mode: replace(style, **nothing) for mode, style in styles.items()}
        elif choice != "auto":
            for mode, column in _by_mode(model, styles, role, choice).items():
                styles[mode] = replace(styles[mode], **{role: column})
    return styles


def colour_by(name: str, column: pd.Series) -> tuple[np.ndarray, dict[str, str]]:
    """A colour for each index, and the legend: one colour a level, or a scale for many numbers."""
    codes, levels = pd.factorize(column, sort=True)
    if len(levels) > len(PALETTE) and column.dtype.kind in "iufM":
        numbers = pd.to_numeric(levels).to_numpy(float)
        shades = np.array(Viridis256)[np.interp(numbers, numbers[[0, -1]], [20, 240]).astype(int)]
        listed = np.linspace(0, len(levels) - 1, 4).astype(int)
    else:
        listed = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: len(PALETTE)])
        shades = np.full(len(levels), GREY)
        shades[listed] = PALETTE[: len(listed)]
    legend = {level_text(name, levels[k]): str(shades[k]) for k in listed}
    colours = np.append(shades, GREY)[codes]
    if (colours == GREY).any():
        legend[level_text(name, "other")] = GREY
    return colours, legend


def level_text(name: str, level: object) -> str:
    text = ("yes" if level else "no") if isinstance(level, bool | np.bool_) else label_text(level)
    return f"{shorten(name, 18)}: {shorten(text, 18)}"


def mode_title(factor: xr.DataArray) -> str:
    mode = factor.dims[0]
    units = factor[mode].attrs.get("units")
    return f"{mode} ({units})" if units else str(mode)


def _suggest_kind(factor: xr.DataArray, has_groups: bool) -> str:
    labels = factor.get_index(factor.dims[0])
    words = re.split(r"[^a-z]+", str(factor.dims[0]).lower())
    named = [
        k for k, names in _NAMES.items() if any(re.fullmatch(f"({names})s?", w) for w in words)
    ]
    if labels.dtype.kind not in "iufMm" or len(labels) < 3:
        return "points" if has_groups and "points" in named else "bars"
    if named and (named[0] != "points" or has_groups or len(labels) > 30):
        return named[0]
    ordered = labels.is_monotonic_increasing or labels.is_monotonic_decreasing
    counts_rows = labels.dtype.kind in "iu" and labels[0] in (0, 1) and np.ptp(labels) < len(labels)
    if ordered and not counts_rows and not named:
        return "line"
    if has_groups:
        return "points"
    values = np.nan_to_num(factor.values)
    roughness = (np.diff(values, axis=0) ** 2).sum() / max(values.var(axis=0).sum(), 1e-300)
    return "line" if len(labels) >= 10 and roughness / len(labels) < 0.5 else "bars"


def _by_mode(
    model: CPModel,
    styles: Mapping[str, ModeStyle],
    role: str,
    choice: str | Iterable[str] | Mapping[str, str],
) -> dict[str, str]:
    columns = {k: (mode, c) for mode, f in model.factors.items() for k, c in metadata(f).items()}
    if role == "sort" and choice == BY_COMPONENT:
        return {mode: BY_COMPONENT for mode, style in styles.items() if style.kind == "bars"}
    if not isinstance(choice, Mapping):
        names = [choice] if isinstance(choice, str) else choice
        choice = {look_up("metadata column", name, columns)[0]: name for name in names}
    for mode, name in choice.items():
        own = metadata(look_up("mode", mode, model.factors))
        if (role, name) != ("sort", BY_COMPONENT):
            levels = look_up(f"column of {mode} named", name, own).nunique()
            if role == "fill" and levels > 2:
                raise InputError(f"fill needs a column with 2 values, and {name!r} has {levels}.")
    return dict(choice)

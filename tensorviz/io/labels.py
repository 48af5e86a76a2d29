"""From a column of cells to the labels of a mode."""

import re

import numpy as np
import pandas as pd

from tensorviz.errors import InputError
from tensorviz.io import cells
from tensorviz.io.limits import check_shape

TIME_PARTS = ("hour", "weekday", "day", "month")
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_WHOLE = r"0|-?[1-9]\d{0,17}"
_DECIMAL = r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d{1,2})?"


def typed(levels: pd.Index, name: str, day_first: bool | None) -> pd.Index:
    """Distinct cells as numbers or dates if that loses nothing, and otherwise as typed."""
    if levels.dtype.kind in "biufM":
        return levels.tz_localize(None) if levels.dtype.kind == "M" else levels
    text = pd.Series(levels, name=name, dtype=str)
    if text.str.fullmatch(_WHOLE).all():
        return pd.Index(text.astype(np.int64))
    if (
        (pointed := text.str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True))
        .str.fullmatch(_DECIMAL)
        .all()
    ):
        numbers = pd.Index(pointed.to_numpy(object).astype(float))
        return numbers if numbers.is_unique else levels
    return cells.as_dates(text, day_first) if cells.looks_like_dates(text) else levels


def indexed(
    column: pd.Series, part: str | None, day_first: bool | None
) -> tuple[np.ndarray, pd.Index]:
    """Each row's index, and the sorted labels. `part` takes one part of a timestamp."""
    codes, name = column.cat.codes.to_numpy(), str(column.name)
    if codes.min() < 0:
        row = int(codes.argmin()) + 1
        raise InputError(
            f"Column {name!r} is empty in data row {row}. Fill it in, or remove the row."
        )
    levels = typed(column.cat.categories, name, day_first)
    if part is not None:
        own, labels = _time_part(_as_times(levels, name), part)
        return own.astype(np.int32)[codes], labels
    used = np.zeros(len(levels), bool)
    used[codes] = True
    labels = levels[used].unique()
    labels = (
        labels.sort_values()
        if labels.dtype.kind in "biufM"
        else pd.Index(sorted(labels, key=natural))
    )
    return labels.get_indexer(levels).astype(codes.dtype)[codes], labels


def natural(text: str) -> tuple:
    """A sort key under which numbers, also those within text, go by their value."""
    if re.fullmatch(r"[+-]?\d+\.?\d*", text):
        return (0, float(text), [], text)
    parts = re.split(r"(\d{1,18})", text.casefold())
    return (1, 0, [int(part) if k % 2 else part for k, part in enumerate(parts)], text)


def _as_times(levels: pd.Index, name: str) -> pd.DatetimeIndex:
    if levels.dtype.kind == "M":
        return pd.DatetimeIndex(levels)
    for unit, scale in (("s", 1), ("ms", 1000)):
        if levels.dtype.kind in "iuf" and 1e8 * scale < levels.min() <= levels.max() < 1e10 * scale:
            return pd.to_datetime(levels, unit=unit)
    raise InputError(
        f"Column {name!r} holds values such as {str(levels[0])!r}, which are neither dates nor "
        "Unix times. Write them as in 2024-01-31 14:05."
    )


def _time_part(times: pd.DatetimeIndex, part: str) -> tuple[np.ndarray, pd.Index]:
    if part == "hour":
        return times.hour.to_numpy(), pd.Index(np.arange(24))
    if part == "weekday":
        return times.weekday.to_numpy(), pd.Index(WEEKDAYS)
    if part == "month":
        return times.month.to_numpy() - 1, pd.Index(np.arange(1, 13))
    days = times.normalize()
    check_shape([(days.max() - days.min()).days])
    return (days - days.min()).days.to_numpy(), pd.date_range(days.min(), days.max())

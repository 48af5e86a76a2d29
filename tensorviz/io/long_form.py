"""Tables with one row an entry or an event, and tables of metadata."""

import re
from collections.abc import Sequence
from functools import partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import Ambiguous, InputError
from tensorviz.io import cells, labels, points
from tensorviz.io.lazy_tables import LongForm
from tensorviz.io.limits import check_shape
from tensorviz.io.listings import merged
from tensorviz.io.reading import reading
from tensorviz.io.tables import SUFFIXES, Table
from tensorviz.io.variables import from_entries
from tensorviz.tensors.intake import COMPONENT, mode_position

_VALUE_NAMES = re.compile(r"values?|counts?|intensity|measurement|signal|response", re.I)


def read(
    path: Path,
    variable: str | None = None,
    modes: Sequence[str] | None = None,
    value: str | None = None,
    events: bool = False,
    absent: str | None = None,
    repeats: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    lazy: bool | None = None,
) -> xr.DataArray:
    table = Table(path, variable, decimal)
    if not (modes or value or events) and points.is_cloud(table):
        return points.from_table(table, None, lazy)
    if events and value is not None:
        raise InputError(
            "Rows are either counted as events or hold a value. Give only one of these."
        )
    if absent not in (None, "zero", "missing"):
        raise InputError(f"absent must be 'zero' or 'missing', not {absent!r}.")
    chosen = [
        _column_and_part(table, mode)
        for mode in ([modes] if isinstance(modes, str) else modes or ())
    ]
    if value is not None:
        value = table.find(value)
    elif not events:
        value = value_column(table, [column for column, _ in chosen])
    unnamed = [name for name in table.columns if name.startswith("Unnamed: ")]
    filled = [name for name in table.columns if table.head[name].ne("").any()]
    chosen = chosen or [(name, None) for name in filled if name not in (value, *unnamed)]
    names = [part or column for column, part in chosen]
    if len(set(names)) < max(len(names), 2) or value in dict(chosen):
        raise Ambiguous(
            f"It needs 2 or more different columns as modes, apart from the value. Its columns are "
            f"{', '.join(table.columns)}. Choose with modes= (--modes)."
        )
    if groups := table.row_groups(lazy):
        long = LongForm(groups, chosen, day_first)
        values = _in_chunks(long, table, value, absent, repeats)
        return xr.DataArray(
            values, dict(zip(names, (k.to_numpy() for k in long.axes))), names, value
        )
    rows = table.read(list(dict(chosen)), [] if value is None else [value])
    indices, axes = zip(*(labels.indexed(rows[column], part, day_first) for column, part in chosen))
    shape = [len(axis) for axis in axes]
    check_shape(shape)
    if value is None:
        values = from_entries(np.array(indices), np.ones(len(rows)), shape)
    else:
        values = _placed(indices, rows[value].to_numpy(), list(axes), absent, repeats)
    return xr.DataArray(
        values, dict(zip(names, (axis.to_numpy() for axis in axes))), names, value or "count"
    )


def value_column(table: Table, modes: Sequence[str]) -> str | None:
    """The column that plainly holds the values, or None if the rows are plainly events."""
    numeric = [k for k in table.columns if k not in modes and table.is_numeric(k)]
    numeric = [k for k in numeric if not k.startswith("Unnamed: ")]
    named = [k for k in numeric if _VALUE_NAMES.fullmatch(k)]
    fractional = [k for k in numeric if table.head[k].str.contains(r"[.,]\d*[1-9]").any()]
    last = [
        k
        for k in fractional
        if k == table.columns[-1] and table.head[k].nunique() > 0.9 * len(table.head)
    ]
    for candidates in (named, fractional if len(fractional) == 1 == len(numeric) else last):
        if len(candidates) == 1:
            return candidates[0]
    if numeric:
        raise Ambiguous(
            f"It is unclear whether one of {', '.join(numeric)} holds the values, or each row is "
            "an event to count. Choose with value= (--value) or events=True (--events)."
        )
    return None


def _column_and_part(table: Table, mode: str) -> tuple[str, str | None]:
    column, _, part = str(mode).rpartition(":")
    if column and part.lower() in labels.TIME_PARTS and mode not in table.columns:
        return table.find(column), part.lower()
    return table.find(mode), None


def _placed(
    places: Any,
    values: np.ndarray,
    axes: list[pd.Index],
    absent: str | None,
    repeats: str | None,
) -> object:
    shape = [len(axis) for axis in axes]
    if len(values) == (size := prod(shape)):  # A full grid is common, and needs no sorting.
        keys = np.ravel_multi_index(tuple(places), shape)
        dense, seen = np.empty(size), np.zeros(size, bool)
        dense[keys], seen[keys] = values, True
        if seen.all():
            return dense.reshape(shape)
    whole = not (values > np.floor(values)).any()
    places, values = merged(np.array(places), values, shape, repeats, axes)
    _check_absent(len(values), size, absent, whole)
    if absent == "zero":
        return from_entries(places, values, shape)
    check_shape(shape, 8)
    return _spread(np.nan, places, values, shape)


def _check_absent(count: int, size: int, absent: str | None, whole: bool) -> None:
    if absent is None and whole and count < size:
        raise Ambiguous(
            f"{size - count:,} of {size:,} combinations have no row, and the values are "
            "whole. Say whether those are zeros or gaps: absent='zero' or 'missing' (--absent)."
        )
    if absent != "zero" and size > max(10**7, 1000 * count):
        raise Ambiguous(
            f"Only {count:,} of {size:,} combinations have a row. Choose fewer modes "
            "(--modes), or absent='zero'."
        )


def _spread(
    fill: float, places: np.ndarray, values: np.ndarray, shape: Sequence[int]
) -> np.ndarray:
    dense = np.full(shape, fill)
    dense[tuple(places)] = values
    return dense


def _in_chunks(
    long: LongForm, table: Any, value: str | None, absent: str | None, repeats: str | None
) -> Any:
    count, size = table.parquet.shape[0], prod(long.shape)
    if value is None or (absent == "zero" and size > 100 * count):
        raise InputError(
            "Events and other sparse data are held in memory, not in chunks. Pass lazy=False, "
            "after summing repeated rows if the table is too large."
        )
    check_shape(long.shape)
    _check_absent(count, size, absent, not table.head[value].str.contains(r"\.\d*[1-9]").any())
    return long.in_chunks(value, partial(_slab, 0.0 if absent == "zero" else np.nan, repeats))


def _slab(
    fill: float, repeats: str | None, places: np.ndarray, values: np.ndarray, axes: list[pd.Index]
) -> np.ndarray:
    shape = [len(axis) for axis in axes]
    return _spread(fill, *merged(places, values, shape, repeats, axes), shape)


def attach(
    data: xr.DataArray,
    table: pd.DataFrame | str | PathLike,
    mode: str | int,
    *,
    on: str | bool | None = None,
) -> xr.DataArray:
    """The data with a table's columns as the metadata of a mode.

    Rows are matched to the mode's labels by the column `on`: by default the one named like the
    mode, or else one that holds all its labels. Without such a column, or with `on=False`, they
    are matched by position.
    """
    if not isinstance(table, pd.DataFrame):
        with reading(table, SUFFIXES) as path:
            return attach(data, _metadata_of(Table(path)), mode, on=on)
    name = str(data.dims[mode_position(mode, data)])
    table = (table.reset_index() if any(table.index.names) else table).rename(columns=str)
    wanted = data.get_index(name)
    if on is None:
        named = [k for k in table if k.lower() == name.lower()]
        holding = [k for k in table if _keys(wanted).isin(_keys(table[k])).all()]
        on = next(iter(named + holding), False) if name in data.coords else False
    if on is False:
        if len(table) != len(wanted):
            raise InputError(
                f"The table has {len(table)} rows and mode {name!r} has {len(wanted)} indices. "
                f"Give one row for each, or a column {name!r} with the labels."
            )
    else:
        table = _by_label(table, str(on), wanted)
    columns = {f"{k}_" if k in (*data.dims, COMPONENT) else k: table[k].to_numpy() for k in table}
    return data.assign_coords({key: (name, values) for key, values in columns.items()})


def _by_label(table: pd.DataFrame, on: str, wanted: pd.Index) -> pd.DataFrame:
    if on not in table:
        raise InputError(f"The table has no column {on!r}, only {', '.join(table)}.")
    keys = _keys(table[on])
    if not keys.is_unique:
        raise InputError(
            f"Column {on!r} repeats {keys[keys.duplicated()][0]!r}. Give each label one row."
        )
    if (rows := keys.get_indexer(_keys(wanted))).min() < 0:
        raise InputError(
            f"Column {on!r} has no row for {(rows < 0).sum()} labels, such as "
            f"{str(wanted[rows.argmin()])!r}. Add them, or match by position with on=False."
        )
    return table.drop(columns=on).iloc[rows]


def _keys(values: pd.Series | pd.Index) -> pd.Index:
    return pd.Index([str(value).removesuffix(".0") for value in values])


def _metadata_of(table: Table) -> pd.DataFrame:
    rows = table.read(table.columns, [])
    for name in table.columns:
        levels = rows[name].cat.categories
        known = levels[~levels.isin(cells.MISSING)] if table.is_numeric(name) else levels
        rows[name] = (
            rows[name].astype(object).map(dict(zip(known, labels.typed(known, name, None))))
        )
    return rows.infer_objects()

"""Tensors as lines of numbers: FROSTT .tns, and the text exports of Tensor Toolbox and GenTen."""

from functools import partial
from io import BytesIO
from itertools import islice
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import Ambiguous, InputError
from tensorviz.io.limits import check_shape, check_unpacked
from tensorviz.io.tables import open_text
from tensorviz.io.variables import from_entries
from tensorviz.tensors.intake import as_labelled
from tensorviz.threads import CORES, in_parallel

KINDS = ("tensor", "sptensor", "matrix")


def has_header(path: Path) -> bool:
    with open_text(path) as file:
        return next(iter(file.read(40).lower().split()), "") in KINDS


def read(path: Path, index_base: int | None = None, repeats: str | None = None) -> xr.DataArray:
    """Indices count from 0 if any is 0, and otherwise from 1, unless `index_base` says."""
    check_unpacked(path)
    with open_text(path) as file:
        lines = [(k, line.partition("#")[0].split()) for k, line in enumerate(islice(file, 1000))]
    lines = [(k, words) for k, words in lines if words]
    if not lines:
        raise InputError("It holds no entries.")
    kind, *remarks = (word.lower() for word in lines[0][1])
    if kind not in KINDS:
        return _listed(_numbers(path, 0, len(lines[0][1]) - 1), None, index_base, repeats)
    length = 4 if kind == "sptensor" else 3
    try:
        (order,), shape, *rest = ([int(word) for word in words] for _, words in lines[1:length])
        (count,) = rest[0] if kind == "sptensor" else [prod(shape)]
    except (ValueError, IndexError) as error:
        raise InputError(f"After '{kind}', it must give the order and then the shape.") from error
    if order != len(shape) or min(shape) < 1:
        raise InputError(f"Its header gives the order {order} and the shape {shape}. Mend it.")
    check_shape(shape, None if kind == "sptensor" else 8)
    table = _numbers(path, lines[length - 1][0] + 1, order if kind == "sptensor" else 0)
    if (found := len(table) if kind == "sptensor" else table.size) != count:
        raise InputError(
            f"Its header promises {count:,} entries, and it has {found:,}. Save it again."
        )
    if kind != "sptensor":
        return as_labelled(
            table.to_numpy(float).reshape(shape, order="C" if kind == "matrix" else "F")
        )
    stated = 0 if "indices-start-at-zero" in remarks else None
    return _listed(table, shape, stated if index_base is None else index_base, repeats)


def _numbers(path: Path, skipped: int, order: int) -> pd.DataFrame:
    """The lines after the header, parsed a piece at a time on all cores."""
    parts: list[pd.DataFrame] = []
    with open_text(path) as file:
        for _ in range(skipped):
            file.readline()
        while any(pieces := [file.read(2**22) + file.readline() for _ in range(CORES)]):
            parts += [k for k in in_parallel(partial(_parsed, order), pieces) if len(k)]
    if not parts:
        raise InputError("It holds no entries. Save it again.")
    return pd.concat(parts, ignore_index=True)


def _parsed(order: int, text: str) -> pd.DataFrame:
    options = {"sep": r"\s+", "header": None, "comment": "#", "keep_default_na": False}
    try:
        table = pd.read_csv(
            BytesIO(text.encode()), na_values=["nan", "NaN"], low_memory=False, **options
        )
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except pd.errors.ParserError as error:
        raise InputError(
            "Its lines differ in length. Give each the same number of values."
        ) from error
    if order and table.shape[1] != order + 1:
        raise InputError(f"Each line must hold {order} indices and a value, parted by spaces.")
    for column in table:
        if table[column].dtype.kind not in ("i" if column < order else "if"):
            numbers = pd.to_numeric(table[column], errors="coerce")
            wrong = (
                ~((numbers % 1 == 0) & (numbers.abs() < 2**62))
                if column < order
                else numbers.isna()
            )
            if wrong.any():
                kind = "an index" if column < order else "a number"
                line = " ".join(map(str, table[wrong].astype(object).iloc[0]))
                raise InputError(
                    f"The line {line!r} has something else where {kind} belongs. "
                    "The file may be cut short, or not parted by spaces."
                )
            table[column] = numbers.astype(np.int64 if column < order else float)
        if column < order and table[column].abs().max() < 2**31:
            table[column] = table[column].astype(np.int32)
    return table


def _listed(
    table: pd.DataFrame, shape: list[int] | None, base: int | None, repeats: str | None
) -> xr.DataArray:
    if table.shape[1] < 3:
        raise InputError("Each line must hold 2 or more indices and a value, parted by spaces.")
    values = table.pop(table.columns[-1]).to_numpy(float)
    low, high = int(table.min().min()), table.max().tolist()
    if base not in (None, 0, 1):
        raise InputError(f"index_base must be 0 or 1, not {base!r}.")
    base = min(max(low, 0), 1) if base is None else base
    shape = shape or [top - base + 1 for top in high]
    if low < base or any(top - base >= size for top, size in zip(high, shape)):
        raise InputError(f"Some indices lie outside the shape {shape}, counted from {base}.")
    check_shape(shape)
    places = np.empty((len(shape), len(values)), np.int32)  # No mode is longer than that holds.
    for mode, row in enumerate(places):
        np.subtract(table.pop(mode).to_numpy(), base, out=row, casting="unsafe")
    return as_labelled(from_entries(*merged(places, values, shape, repeats, base), shape, True))


def merged(
    places: np.ndarray, values: np.ndarray, shape: list[int], repeats: str | None, base: int | list
) -> tuple[np.ndarray, np.ndarray]:
    """Each place once and in order. `base` is the first index, or the labels of each mode."""
    if repeats not in (None, "sum", "mean"):
        raise InputError(f"repeats must be 'sum' or 'mean', not {repeats!r}.")
    keys = np.ravel_multi_index(tuple(places), shape)
    if not (keys[1:] > keys[:-1]).all():
        order = np.argsort(keys)
        keys, places, values = keys[order], places[:, order], values[order]
    if (again := keys[1:] == keys[:-1]).any():
        if repeats is None:
            first = places[:, again.argmax()]
            where = first + base if isinstance(base, int) else [k[i] for k, i in zip(base, first)]
            raise Ambiguous(
                f"{again.sum():,} rows repeat an earlier one's place, such as "
                f"({', '.join(map(str, where))}). Say how to join them: repeats='sum' or 'mean' "
                "(--repeats)."
            )
        firsts, seen = np.flatnonzero(np.r_[True, ~again]), ~np.isnan(values)
        sums = np.add.reduceat(np.where(seen, values, 0), firsts)
        counts = np.add.reduceat(seen, firsts, dtype=float)
        counts = counts if repeats == "mean" else counts > 0
        places, values = places[:, firsts], sums / np.where(counts, counts, np.nan)
    return places, values

"""A first look into a file, for the user who has to choose how to read it."""

from os import PathLike
from typing import NamedTuple

import h5py
import pandas as pd

from tensorviz.errors import Ambiguous
from tensorviz.io import cells, long_form, spikes
from tensorviz.io.hdf5 import datasets_of
from tensorviz.io.labels import TIME_PARTS
from tensorviz.io.loading import SUFFIXES, options_of, reader_for
from tensorviz.io.reading import reading
from tensorviz.io.tables import Table
from tensorviz.io.variables import EVERY, SeveralTensors
from tensorviz.tensors.intake import shape_text


class Preview(NamedTuple):
    table: pd.DataFrame | None
    choices: dict[str, list[str]]
    """The options that the format takes, each with the values that the file offers, if any."""


def preview(path: str | PathLike, variable: str | None = None) -> Preview:
    with reading(path, SUFFIXES) as file:
        reader = reader_for(file)
        choices: dict[str, list[str]] = {option: [] for option in options_of(reader)}
        if reader is spikes.read_nwb:
            with h5py.File(file) as opened:
                found = {
                    k: v
                    for k, v in datasets_of(opened).items()
                    if k.startswith("intervals/trials/")
                }
                times = {
                    k.split("/")[-1]: v[:8]
                    for k, v in found.items()
                    if v.dtype.kind == "f" and v.ndim == 1
                }
            return Preview(
                pd.DataFrame({k: pd.Series(v) for k, v in times.items()}),
                choices | {"align": list(times)},
            )
        try:
            if reader is long_form.read:
                return _of_table(Table(file, variable), choices)
            if "variable" in choices:
                reader(file, variable=EVERY)
        except SeveralTensors as several:
            shapes = [shape_text(shape) for shape in several.shapes.values()]
            listing = pd.DataFrame({"variable": several.names, "shape": shapes})
            return Preview(listing, choices | {"variable": several.names})
        except Ambiguous as sheets:
            return Preview(None, choices | {"variable": sheets.names})
        return Preview(None, choices)


def _of_table(table: Table, choices: dict[str, list[str]]) -> Preview:
    modes = []
    for name, column in table.head.items():
        timed = cells.looks_like_dates(column) or column.str.fullmatch(r"\d{9,13}").all()
        modes += [name, *(f"{name}:{part}" for part in TIME_PARTS if timed)]
    numeric = [name for name in table.columns if table.is_numeric(name)]
    return Preview(table.head.iloc[:8, :12], choices | {"modes": modes, "value": numeric})

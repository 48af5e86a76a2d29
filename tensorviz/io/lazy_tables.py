"""Parquet tables that stay on the disk: as rows of points, or in long form as a tensor."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from tensorviz.io import labels
from tensorviz.io.lazy import CHUNK_ENTRIES, OnDisk
from tensorviz.io.parquet import RowGroup
from tensorviz.io.tables import as_labels

Place = Callable[[np.ndarray, np.ndarray, list[pd.Index]], np.ndarray]
"""From the places and values of some rows, and the labels of a slab, to that slab."""


def rows_of(groups: list[RowGroup], columns: Sequence[str]) -> Any:
    """Points × columns, with one chunk a row group."""
    import dask.array as da

    def read(group: np.ndarray) -> np.ndarray:
        return group.item().read(columns).to_numpy(float, na_value=np.nan)

    listed = da.from_array(np.array(groups, object)[:, None], chunks=1, name=False)
    chunks = (tuple(group.count for group in groups), len(columns))
    return listed.map_blocks(read, chunks=chunks, meta=np.empty((0, 0)))


class LongForm:
    """Reads the label columns once, to learn the modes and which row groups hold each slab."""

    def __init__(
        self, groups: list[RowGroup], modes: list[tuple[str, str | None]], day_first: bool | None
    ) -> None:
        self._groups, self._columns = groups, [column for column, _ in modes]
        frames = (group.read(list(dict(modes))).dropna(how="all") for group in groups)
        seen = [
            [pd.Index(np.asarray(frame[k].unique())) for k in self._columns] for frame in frames
        ]
        self._levels = [own[0].append(list(own[1:])).unique() for own in zip(*seen)]
        self._indices, axes = zip(
            *(
                labels.indexed(
                    pd.Series(as_labels(levels.to_series()), name=column), part, day_first
                )
                for levels, (column, part) in zip(self._levels, modes)
            )
        )
        self.axes = list(axes)
        self.shape = tuple(map(len, axes))
        ends = [[np.sort(self._index(k, own))[[0, -1]] for k, own in enumerate(g)] for g in seen]
        self._ends = np.array(ends)
        """Row group × mode × its lowest and highest index."""

    def in_chunks(self, value: str, place: Place) -> Any:
        """Slabs along the mode by which the rows are best sorted, so that few are read twice."""
        mode = int((np.ptp(self._ends, axis=2).mean(axis=0) / self.shape).argmin())
        thickness = max(1, CHUNK_ENTRIES * self.shape[mode] // prod(self.shape))
        chunks = [thickness if k == mode else size for k, size in enumerate(self.shape)]
        read = partial(self._slab, value, place, mode)
        return OnDisk(read, self.shape, np.dtype(float)).in_chunks(chunks)

    def _index(self, mode: int, column: Any) -> np.ndarray:
        return self._indices[mode][self._levels[mode].get_indexer(column)].astype(np.intp)

    def _slab(self, value: str, place: Place, mode: int, key: tuple) -> np.ndarray:
        wanted = np.arange(self.shape[mode])[key[mode]]
        low, high, places, values = np.min(wanted), np.max(wanted), [], []
        for group, (first, last) in zip(self._groups, self._ends[:, mode]):
            if first <= high and last >= low:
                rows = group.read([*dict.fromkeys(self._columns), value]).dropna(how="all")
                index = self._index(mode, rows[self._columns[mode]])
                rows = rows[(index >= low) & (index <= high)]
                places.append([self._index(k, rows[name]) for k, name in enumerate(self._columns)])
                places[-1][mode] -= low
                values.append(rows[value].to_numpy(float, na_value=np.nan))
        axes = [axis[low : high + 1] if k == mode else axis for k, axis in enumerate(self.axes)]
        slab = place(np.hstack(places), np.concatenate(values), axes)
        own = slice(None, None, key[mode].step) if isinstance(key[mode], slice) else 0
        return slab[(*key[:mode], own, *key[mode + 1 :])]

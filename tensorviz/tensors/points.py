"""A cloud as a fit takes it: checked, and with the frame that centres it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.passes import Chunk, Parts, is_lazy, over_chunks
from tensorviz.tensors.cloud import POINT, Block, Cloud, Frame
from tensorviz.tensors.symmetric import Formed, Moment

T = TypeVar("T")


class Points:
    """`data` holds the rows without gaps: all of them, or of a cloud in chunks, a sample."""

    def __init__(self, data: xr.DataArray, frame: Frame) -> None:
        self.data, self.values, self.frame, self.count = data, data.values, frame, len(data)
        self._cloud: Cloud | None = None

    @property
    def cloud(self) -> Cloud:
        self._cloud = self._cloud or Cloud(self.frame.enter(self.values))
        return self._cloud

    def moment(self, order: int, unit: float) -> Moment:
        return Moment(_in_unit(self.values, unit), order)


class ChunkedPoints(Points):
    def __init__(self, sample: xr.DataArray, frame: Frame, rows: Any, count: int) -> None:
        super().__init__(sample, frame)
        self.count, self.rows = count, rows
        self._cloud = _ChunkedCloud(self)

    def total(self, function: Callable[[np.ndarray], T]) -> T:
        """The sum of a function of the complete rows of each chunk: one pass."""
        gappy = self.count < len(self.rows)

        def job(chunk: Chunk) -> Parts:
            rows = chunk.values[~np.isnan(chunk.values).any(axis=1)] if gappy else chunk.values
            return {0: function(rows)} if len(rows) else {}

        return over_chunks(self.rows, job)[0]

    def moment(self, order: int, unit: float) -> Moment:
        return _ChunkedMoment(self, order, unit)


class _ChunkedCloud(Cloud):
    """Sums run over all points. All else comes from the sample."""

    def __init__(self, points: ChunkedPoints) -> None:
        super().__init__(points.frame.enter(points.values))
        self.count, self._points = points.count, points

    def total(self, function: Callable[[Block], T]) -> T:
        frame = self._points.frame

        def of_rows(rows: np.ndarray) -> T:  # Each block is centred while it is in the cache.
            return Cloud(rows).total(lambda block: function(Block(frame.enter(block.values))))

        return self._points.total(of_rows)

    def sample(self, most: int, rng: np.random.Generator) -> Cloud:
        return Cloud(self.values).sample(most, rng)


class _ChunkedMoment(Moment):
    def __init__(self, points: ChunkedPoints, order: int, unit: float) -> None:
        super().__init__(_in_unit(points.values, unit), order)
        self._all, self._unit = points, unit

    def ttsv(self, vectors: np.ndarray) -> np.ndarray:
        return self._mean(lambda moment: moment.ttsv(vectors))

    def form(self, check: Callable[[], None] = lambda: None) -> Formed:
        return Formed(self._mean(lambda moment: moment.form().values), self.sum_squares)

    def _mean(self, function: Callable[[Moment], np.ndarray]) -> np.ndarray:
        order, unit = self.order, self._unit
        total = self._all.total(
            lambda rows: len(rows) * function(Moment(_in_unit(rows, unit), order))
        )
        return total / self._all.count


def checked_points(
    data: xr.DataArray, drop_missing: bool, sample_size: int, rng: np.random.Generator
) -> tuple[Points, list[str]]:
    """The points, and notes on any rows left out. Those in chunks take one pass."""
    if is_lazy(data):
        rows = data.data.rechunk({1: -1})
        chosen = np.sort(rng.choice(len(data), min(len(data), sample_size), replace=False))
        found = over_chunks(rows, partial(_survey, chosen))
    else:
        found = over_chunks(data.values, partial(_survey, None))
    if found["infinite"]:
        row, column = min(found["infinite"])
        raise InputError(f"Row {row}, column {column} is infinite. Replace it or drop the row.")
    gaps = f"{found['gaps']:,} of {len(data):,} rows"
    if found["gaps"] and (not found["frames"] or not drop_missing):
        raise InputError(
            f"There are missing values (NaN) in {gaps}, the first in row {min(found['first'])}. "
            "Fill them in, leave out their column, or drop those rows with drop_missing=True "
            "(--drop-missing on the command line)."
        )
    notes = [f"Left out {gaps} for their missing values."] * bool(found["gaps"])
    if not is_lazy(data):
        whole = data.isel({POINT: found["complete"]}) if found["gaps"] else data
        return Points(whole, found["frames"][0]), notes
    numbers, values = (np.concatenate(part) for part in zip(*found["sample"]))
    if not len(numbers):
        raise InputError(f"Nearly all rows have missing values ({gaps}). Leave out their column.")
    order = np.argsort(numbers)
    coords = {k: c.variable for k, c in data.coords.items() if POINT not in c.dims}
    sample, frame = xr.DataArray(values[order], coords, data.dims), Frame(values[order])
    for other in found["frames"]:
        frame.varying |= other.varying | (other.centre != frame.centre)
    return ChunkedPoints(sample, frame, rows, len(data) - found["gaps"]), notes


def _survey(chosen: np.ndarray | None, chunk: Chunk) -> Parts:
    values, first = chunk.values, chunk.place[0].start
    parts: Parts = {"infinite": [], "gaps": 0, "first": []}
    with np.errstate(invalid="ignore"):
        frames, complete = [Frame(values)], np.ones(len(values), bool)
        if not np.isfinite(frames[0].centre).all():
            parts["infinite"] = (np.argwhere(np.isinf(values))[:1] + np.array([first, 0])).tolist()
            complete = ~np.isnan(values).any(axis=1)
            parts["gaps"] = int((~complete).sum())
            parts["first"] = (first + np.flatnonzero(~complete)[:1]).tolist()
            frames = [Frame(values[complete])] if complete.any() else []
    if chosen is None:
        return parts | {"frames": frames, "complete": complete}
    own = chosen[slice(*np.searchsorted(chosen, [first, first + len(values)]))]
    own = own[complete[own - first]]
    return parts | {"frames": frames, "sample": [(own, values[own - first])]}


def _in_unit(values: np.ndarray, unit: float) -> np.ndarray:
    return np.asarray(values if unit == 1 else values / unit, np.float64)

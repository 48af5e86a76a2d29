"""Tensors held as Dask arrays. Each method is one pass, which treats every chunk as dense."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tensorviz.passes import Chunk, Parts, over_chunks
from tensorviz.tensors import hosvd, kruskal
from tensorviz.tensors.base import Mttkrp, NormalEquations, Stored, Sums, Terms
from tensorviz.tensors.dense import DenseTensor, MaskedTensor, dense_tensor
from tensorviz.tensors.entries import Entries, Sample, uniform_places
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.unfolding import is_compact

LARGEST_CORE = 2**22  # Entries. Every chunk sends back a core of its own.
View = Callable[[Chunk], DenseTensor]
Place = tuple[slice, ...]


class Contraction(NamedTuple):
    core: np.ndarray
    directions: Factors
    """For each mode, rows that span better directions than its basis did."""
    sum_squares: float


class ChunkedTensor(Stored):
    def __init__(self, array: Any, width: int = 0) -> None:
        """The first pass takes the sums, and a random sketch of this width for a solver."""
        self.array, self.shape = array, array.shape
        ranks = [min(width, size) for size in self.shape]
        ranks = ranks if prod(ranks) <= LARGEST_CORE else [1] * len(ranks)
        sketch = random_tucker(self.shape, ranks) if width else None
        found = over_chunks(array, partial(_survey, sketch))
        self.sum_squares, self.observed_count = float(found["squares"]), found["count"]
        self._sum, self._seen = found["sum"], [self._rows(found, "seen", k) for k in self._modes]
        self.sketch = sketch and [self._rows(found, "directions", k) for k in self._modes]
        self._view: View = partial(_as_dense, self.complete)

    @property
    def mean(self) -> float:  # type: ignore[override]
        return self._sum / self.observed_count

    @property
    def fingerprint(self) -> list[float]:
        return [self.sum_squares, self._sum, *(float(z.sum()) for z in self.sketch or ())]

    def observed_slices(self, mode: int) -> np.ndarray:
        return self._seen[mode]

    def batch_size(self, rank: int) -> int:
        return super().batch_size(rank if self.complete else rank * (rank + 3) // 2)

    def largest(self) -> float:
        return max(self._pass(lambda block, place: {0: [block.largest()]})[0])

    def total(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        return self._pass(lambda block, place: {0: block.total(function)})[0]

    def mttkrp(self) -> Mttkrp:
        equations = self.normal_equations()
        return lambda factors, mode: equations(factors, mode)[1]

    def normal_equations(self) -> NormalEquations:
        return lambda factors, mode: self.examine(factors, [mode])[0][0]

    def examine(
        self, batch: Factors, modes: Sequence[int], bases: Factors | None = None
    ) -> tuple[list[tuple[np.ndarray, np.ndarray]], Contraction | None]:
        """The normal equations of some modes, and the core in some bases, in the same pass.

        The core is that of the tensor as the batch's first model completes it.
        """
        complete, filled = self.complete, self.completed(kruskal.select(batch, 0))._view

        def job(view: View, chunk: Chunk) -> Parts:
            equations, own, parts = (
                view(chunk).normal_equations(),
                _cut(batch, chunk.place),
                Parts(),
            )
            for mode in modes:
                gram, parts["product", mode, chunk.place[mode].start] = equations(own, mode)
                if not complete:
                    parts["gram", mode, chunk.place[mode].start] = np.moveaxis(gram, 1, -1)
            if bases is not None:
                parts |= _contract(bases, None, filled(chunk), chunk.place)
            return parts

        found = over_chunks(self.array, partial(job, self._view), shared=True)
        grams = [
            kruskal.inner_products(batch, batch, skip=mode)
            if complete
            else np.moveaxis(self._rows(found, "gram", mode), -1, 1)
            for mode in modes
        ]
        equations = [(gram, self._rows(found, "product", k)) for gram, k in zip(grams, modes)]
        return equations, None if bases is None else self._contraction(found, False)

    def contract(
        self, bases: Factors, weights: np.ndarray | None = None, shared: bool = False
    ) -> Contraction:
        """The core in the bases and, given weights of its shape, new directions for each mode."""
        found = self._pass(partial(_contract, bases, weights), shared)
        return self._contraction(found, weights is not None)

    def project(self, matrices: Sequence[np.ndarray]) -> np.ndarray:
        return self.contract(list(matrices), shared=True).core

    def accumulate(self, terms: Terms, factors: Factors, against: Factors | None = None) -> Sums:
        def job(block: DenseTensor, place: Place) -> Parts:
            own = _cut(factors, place)
            other = own if against is factors else against and _cut(against, place)
            total, products = block.accumulate(terms, own, other)
            return {"total": total} | _by_mode("product", products, place)

        found = self._pass(job, shared=True)
        modes = self._modes if terms.slope and against else ()
        return found["total"], [self._rows(found, "product", mode) for mode in modes]

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        places, weight = uniform_places(self.shape, count, self.observed_count, rng)
        values = values_at(self.array, places)
        seen = ~np.isnan(values)
        entries = Entries(places[:, seen], self.shape)
        return Sample(entries, values[seen], np.full(entries.count, weight))

    def completed(self, factors: Factors) -> "ChunkedTensor":
        return self if self.complete else self._modelled(factors, True)

    def residual(self, factors: Factors) -> "ChunkedTensor":
        """What a model leaves, enlarged to make up for the missing entries."""
        return self._modelled(factors, False)

    def seen_through(self, view: Callable[[DenseTensor, Place], DenseTensor]) -> "ChunkedTensor":
        """A complete tensor made of this one chunk by chunk. It keeps this one's sums."""
        other, inner = copy(self), self._view
        other._view = lambda chunk: view(inner(chunk), chunk.place)
        other.observed_count = self.size
        return other

    def coarse(self, function: Callable[[np.ndarray], np.ndarray], peak: float) -> "ChunkedTensor":
        def scaled(values: np.ndarray) -> np.ndarray:
            return np.clip(function(values.astype(float)) * (127 / peak), -127, 127)

        width = max(map(len, self.sketch or []), default=0)
        return ChunkedTensor(
            self.array.map_blocks(scaled, meta=np.empty((0,) * len(self.shape))), width
        )

    @property
    def _modes(self) -> range:
        return range(len(self.shape))

    def _modelled(self, factors: Factors, with_model: bool) -> "ChunkedTensor":
        boost = self.size / self.observed_count

        def view(block: DenseTensor, place: Place) -> DenseTensor:
            return block.residual(_cut(factors, place), boost, with_model)

        return self.seen_through(view)

    def _pass(self, job: Callable[[DenseTensor, Place], Parts], shared: bool = False) -> Parts:
        view = self._view
        return over_chunks(self.array, lambda chunk: job(view(chunk), chunk.place), shared)

    def _rows(self, found: Parts, name: str, mode: int) -> np.ndarray:
        """Parts that each cover some indices of a mode, joined along their last axis."""
        keys = sorted(key for key in found if key[:2] == (name, mode))
        return np.concatenate([found[key] for key in keys], axis=-1)

    def _contraction(self, found: Parts, directed: bool) -> Contraction:
        directions = [self._rows(found, "directions", k) for k in self._modes if directed]
        return Contraction(found["core"], directions, found["squares"] or self.sum_squares)


def random_tucker(
    shape: Sequence[int], ranks: Sequence[int], seed: Any = 0
) -> tuple[Factors, np.ndarray]:
    """Bases and weights from which to set out."""
    rng = np.random.default_rng(seed)
    bases = [hosvd.orthonormal(rng.standard_normal(size)) for size in zip(ranks, shape)]
    return bases, rng.standard_normal(ranks)


def values_at(array: Any, places: np.ndarray) -> np.ndarray:
    def job(chunk: Chunk) -> Parts:
        inside = np.arange(places.shape[1])
        for indices, part in zip(places, chunk.place):
            inside = inside[(indices[inside] >= part.start) & (indices[inside] < part.stop)]
        local = tuple(indices[inside] - part.start for indices, part in zip(places, chunk.place))
        return {0: [(inside, chunk.values[local])]}

    values = np.empty(places.shape[1])
    for inside, own in over_chunks(array, job)[0]:
        values[inside] = own
    return values


def _as_dense(complete: bool, chunk: Chunk) -> DenseTensor:
    """In a tensor with gaps every chunk gets a mask, so that their normal equations add up."""
    if chunk.derived is None:
        values = chunk.values if is_compact(chunk.values) else chunk.values.copy("K")
        chunk.derived = DenseTensor(values, 0.0) if complete else MaskedTensor.of(values)
    return chunk.derived


def _survey(sketch: tuple[Factors, np.ndarray] | None, chunk: Chunk) -> Parts:
    block, place = dense_tensor(chunk.values), chunk.place
    count = block.observed_count
    parts: Parts = {
        "squares": block.sum_squares,
        "count": count,
        "sum": count and count * block.mean,
    }
    parts |= _by_mode("seen", [block.observed_slices(k) for k in range(len(place))], place)
    return parts | (_contract(*sketch, block, place) if sketch else {})


def _contract(
    bases: Factors, weights: np.ndarray | None, block: DenseTensor, place: Place
) -> Parts:
    own = _cut(bases, place)
    if weights is None:
        return {"core": block.project(own), "squares": block.sum_squares}
    core, directions = hosvd.contract(block.values, own, weights)
    return {"core": core, "squares": block.sum_squares} | _by_mode("directions", directions, place)


def _cut(factors: Factors, place: Place) -> Factors:
    return [np.ascontiguousarray(factor[..., part]) for factor, part in zip(factors, place)]


def _by_mode(name: str, arrays: Sequence[np.ndarray], place: Place) -> Parts:
    return {(name, mode, place[mode].start): array for mode, array in enumerate(arrays)}

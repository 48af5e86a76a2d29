"""Tensors that list their nonzeros. Time and memory follow those, never the shape."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from tensorviz.tensors import kruskal
from tensorviz.tensors.base import (
    Mttkrp,
    NormalEquations,
    Stored,
    Sums,
    Terms,
    pair_products,
    unpack_pairs,
)
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.entries import Entries, Sample, random_places
from tensorviz.tensors.kruskal import Factors

MODEL_SUM = Terms(lambda x, m: m, lambda x, m: np.ones_like(m), at_zero=1)
MOST_VISITED = 3e8
"""Places. A loss with no closed form at zero visits them all up to here, and samples beyond."""


class SparseTensor(Stored):
    """An entry that is not listed is zero. One that is listed as NaN is missing."""

    def __init__(self, places: np.ndarray, values: np.ndarray, shape: Sequence[int]) -> None:
        """The places are distinct and in row-major order."""
        self.shape, values = tuple(shape), values.astype(np.float64, copy=False)
        gaps, kept = np.isnan(values), np.abs(values) > 0
        self.missing = Entries(places[:, gaps], shape) if gaps.any() else None
        self.entries = Entries(places if kept.all() else places[:, kept], shape)
        self.values = np.ascontiguousarray(values[kept])
        with np.errstate(over="ignore"):
            self.sum_squares = float(np.square(self.values).sum())
        self.observed_count = self.size - int(gaps.sum())
        self._zeros = self.observed_count - len(self.values)
        self._by_fiber: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @property
    def work(self) -> int:
        return 4 * len(self.shape) * len(self.values)  # A listed entry costs more than a dense one.

    @property
    def informative(self) -> int:
        return 2 * len(self.values)

    def batch_size(self, rank: int) -> int:
        # The rows in use should stay in the cache.
        width = rank * (rank + 3) // 2 if self.missing else rank
        return max(1, 2**18 // (width * sum(self.shape)))

    def mttkrp(self) -> Mttkrp:
        return lambda factors, mode: _batched(self.entries, self.values, factors, mode)

    def normal_equations(self) -> NormalEquations:
        shared = super().normal_equations()
        if (missing := self.missing) is None:
            return shared

        def equations(factors: Factors, mode: int) -> tuple[np.ndarray, np.ndarray]:
            gram, product = shared(factors, mode)
            lost = _batched(
                missing, np.ones(missing.count), list(map(pair_products, factors)), mode
            )
            own = gram[:, None] - unpack_pairs(lost, gram.shape[1])
            return own * self.observed_slices(mode)[:, None, None], product

        return equations

    def observed_slices(self, mode: int) -> np.ndarray:
        if self.missing is None:
            return super().observed_slices(mode)
        gaps = np.bincount(self.missing.places()[mode], minlength=self.shape[mode])
        return gaps < self.size // self.shape[mode]

    def largest(self) -> float:
        return float(np.abs(self.values).max(initial=0))

    def total(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        of_zeros = function(np.zeros(1))[0] * self._zeros if self._zeros else 0
        return float(function(self.values).sum() + of_zeros)

    def accumulate(self, terms: Terms, factors: Factors, against: Factors | None = None) -> Sums:
        """Takes every entry as zero, and then corrects those that are listed."""
        if not self.is_exact(terms):
            sample = self.sample(10**6, np.random.default_rng(0), every_nonzero=True)
            return sampled_sums(sample, terms, factors, against)
        sums = self.as_zeros(terms, factors, against)
        slope = _less_zero(terms.slope) if terms.slope else None
        change = terms._replace(value=_less_zero(terms.value), slope=slope)
        listed = Sample(self.entries, self.values, np.ones(1))
        return added(sums, sampled_sums(listed, change, factors, against))

    def as_zeros(self, terms: Terms, factors: Factors, against: Factors | None) -> Sums:
        """The sums as they would be if every observed entry were zero."""
        if terms.at_zero is None:
            sums = self._all_zero.accumulate(terms, factors, against)
        else:
            sums = kruskal.power_sum(factors, terms.at_zero)
        if self.missing is None:
            return sums
        gaps = Sample(self.missing, np.zeros(self.missing.count), -np.ones(1))
        return added(sums, sampled_sums(gaps, terms, factors, against))

    def is_exact(self, terms: Terms) -> bool:
        return terms.at_zero is not None or self.size <= MOST_VISITED

    def sample(self, count: int, rng: np.random.Generator, every_nonzero: bool = False) -> Sample:
        """Nonzeros and zeros in equal numbers, each weighted to stand for its kind."""
        listed, half = len(self.values), max(count // 2, 1)
        every = every_nonzero or listed <= half
        chosen = np.arange(listed) if every else rng.integers(listed, size=half)
        zeros = random_places(self.shape, half, rng)
        keys = np.ravel_multi_index(tuple(zeros), self.shape)
        zeros = zeros[:, self._keys.take(np.searchsorted(self._keys, keys), mode="clip") != keys]
        weights = np.repeat([listed / len(chosen), self.size / half], [len(chosen), zeros.shape[1]])
        entries = Entries(np.hstack([self.entries.places(chosen), zeros]), self.shape)
        return Sample(entries, np.r_[self.values[chosen], np.zeros(zeros.shape[1])], weights)

    def project(self, matrices: Sequence[np.ndarray]) -> np.ndarray:
        half, sizes = len(matrices) // 2, [len(matrix) for matrix in matrices]
        core, step = (
            np.zeros((prod(sizes[:half]), prod(sizes[half:]))),
            2**20 // prod(sizes[half:]) + 1,
        )
        for first in range(0, len(self.values), step):
            chosen = slice(first, first + step)
            rows = [matrix.T[k] for matrix, k in zip(matrices, self.entries.places(chosen))]
            core += (
                kruskal.khatri_rao(rows[:half]).T
                * self.values[chosen]
                @ kruskal.khatri_rao(rows[half:])
            )
        return core.reshape(sizes)

    def part(self, count: int, rng: np.random.Generator) -> "SparseTensor":
        """About this many of the nonzeros, enlarged to stand for them all."""
        if count >= len(self.values):
            return self
        kept = np.flatnonzero(rng.random(len(self.values)) < count / len(self.values))
        scale = len(self.values) / len(kept)
        return SparseTensor(self.entries.places(kept), self.values[kept] * scale, self.shape)

    def worst_entries(self, factors: Factors, count: int) -> list[tuple[int, ...]]:
        residuals = np.abs(self.values - self.entries.model(self.entries.table(factors)))
        worst = np.argpartition(-residuals, min(count, len(residuals) - 1))[:count]
        return [tuple(place) for place in self.entries.places(worst).T.tolist()]

    def fibers(self, mode: int, places: np.ndarray) -> tuple[Any, None]:
        from scipy.sparse import csr_array

        others = self.shape[:mode] + self.shape[mode + 1 :]
        if mode not in self._by_fiber:
            keys = np.ravel_multi_index(tuple(np.delete(self.entries.places(), mode, 0)), others)
            self._by_fiber[mode] = np.sort(keys), np.argsort(keys)
        keys, order = self._by_fiber[mode]
        wanted = np.ravel_multi_index(tuple(places), others)
        firsts, ends = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
        edges = np.r_[0, np.cumsum(ends - firsts)]
        found = order[np.repeat(firsts - edges[:-1], ends - firsts) + np.arange(edges[-1])]
        parts = (self.values[found], self.entries.places(found)[mode], edges)
        return csr_array(parts, shape=(len(wanted), self.shape[mode])), None

    @cached_property
    def _keys(self) -> np.ndarray:
        """The sorted flat positions of all that is not a zero."""
        listed = [self.entries, *([self.missing] if self.missing else [])]
        keys = [np.ravel_multi_index(tuple(entries.places()), self.shape) for entries in listed]
        return np.sort(np.concatenate(keys))

    @cached_property
    def _all_zero(self) -> DenseTensor:
        """A view that takes no memory."""
        return DenseTensor(np.broadcast_to(0.0, self.shape), 0.0)


def sampled_sums(sample: Sample, terms: Terms, factors: Factors, against: Factors | None) -> Sums:
    entries, values, weights = sample
    table = entries.table(factors)
    model = entries.model(table) + terms.floor
    total = float((terms.value(values, model) * weights).sum())
    if terms.slope is None or against is None:
        return total, []
    table = table if against is factors else entries.table(against)
    return total, entries.products(terms.slope(values, model) * weights, table)


def added(one: Sums, other: Sums) -> Sums:
    return one[0] + other[0], [a + b for a, b in zip(one[1], other[1])]


def _less_zero(function: Callable) -> Callable:
    return lambda x, m: function(x, m) - function(np.zeros(1), m)


def _batched(entries: Entries, values: np.ndarray, batch: Factors, mode: int) -> np.ndarray:
    table = entries.table([factor.reshape(prod(factor.shape[:-1]), -1) for factor in batch])
    return entries.product(values, table, mode).reshape(batch[mode].shape)

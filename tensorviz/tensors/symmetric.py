"""Symmetric tensors, which a solver knows only by their product with the same vector (TTSV)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement, permutations
from math import comb, prod

import numpy as np

from tensorviz.memory import check_memory
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.kruskal import absorb


class SymmetricTensor(ABC):
    size: int
    order: int
    sum_squares: float

    @abstractmethod
    def ttsv(self, vectors: np.ndarray) -> np.ndarray:
        """For each row of `vectors`, the tensor times that row in all modes but one."""


class Formed(SymmetricTensor):
    """A symmetric tensor with all its entries in memory."""

    def __init__(self, values: np.ndarray, sum_squares: float | None = None) -> None:
        self.values, self.size, self.order = values, len(values), values.ndim
        self._dense = DenseTensor(values, sum_squares)
        self.sum_squares = self._dense.sum_squares

    def ttsv(self, vectors: np.ndarray) -> np.ndarray:
        return self._dense.mttkrp()([vectors] * self.order, self._dense.unfolding.rest[-1])

    def squared_error(self, weights: np.ndarray, vectors: np.ndarray) -> float:
        return self._dense.squared_error(absorb(weights, [vectors] * self.order))


class Moment(SymmetricTensor):
    """The mean of the points' outer powers, held as the points themselves."""

    def __init__(self, points: np.ndarray, order: int) -> None:
        self.points, self.size, self.order = points, points.shape[1], order

    @cached_property
    def sum_squares(self) -> float:  # type: ignore[override]
        """Estimated from a few hundred points, since the exact sum runs over all pairs."""
        count, few = len(self.points), self.spread_sample(400).points
        products = power(few @ few.T, self.order)
        own = np.trace(products)
        pairs = (products.sum() - own) / max(len(few) * (len(few) - 1), 1)
        return float(own / len(few) / count + max(pairs, 0) * (1 - 1 / count))

    def ttsv(self, vectors: np.ndarray) -> np.ndarray:
        step = max(256, 2**19 // self.size)  # The second product finds each block in the cache.
        blocks = (self.points[k : k + step] for k in range(0, len(self.points), step))
        total = sum(power(vectors @ block.T, self.order - 1) @ block for block in blocks)
        return np.asarray(total) / len(self.points)

    def sample(self, count: int, rng: np.random.Generator) -> "Moment":
        return Moment(self.points[rng.integers(len(self.points), size=count)], self.order)

    def spread_sample(self, count: int) -> "Moment":
        """The same points on every call, from all over the cloud."""
        total = len(self.points)
        rows = np.random.default_rng(0).choice(total, min(count, total), replace=False)
        return Moment(self.points[np.sort(rows)], self.order)

    def form(self, check: Callable[[], None] = lambda: None) -> Formed:
        """Compute every entry. `check` is called often, and may raise to give up."""
        what = f"A moment tensor of order {self.order} in {self.size:,} dimensions"
        check_memory(8.0 * self.size**self.order, what, "The implicit solver never forms it.")
        values = np.empty((self.size,) * self.order)
        columns = np.ascontiguousarray(self.points.T)
        for leading in combinations_with_replacement(range(self.size), self.order - 2):
            check()
            weights = columns[list(leading)].prod(axis=0) / len(self.points)
            matrix = (columns * weights) @ self.points
            for place in set(permutations(leading)):
                values[place] = matrix
        return Formed(values, self.sum_squares)


def debiased(points: np.ndarray, variances: np.ndarray, order: int) -> Formed:
    """The moment that the points would have without their independent Gaussian noise.

    Each power of a point gives way to its Hermite polynomial, whose terms are lower moments
    times powers of the noise's covariance.
    """
    total, noise = Moment(points, order).form().values, np.ones(())
    for pairs in range(1, order // 2 + 1):
        noise, rest = np.multiply.outer(noise, -np.diag(variances)), order - 2 * pairs
        if rest < 2:
            lower = points.mean(axis=0) if rest else np.ones(())
        else:
            lower = Moment(points, rest).form().values
        total += comb(order, rest) * prod(range(1, 2 * pairs, 2)) * np.multiply.outer(lower, noise)
    return Formed(symmetrized(total))


def symmetrized(values: np.ndarray) -> np.ndarray:
    """The mean over all orders of the modes, taking in one more mode at a time."""
    for last in range(1, values.ndim):
        values = sum((values.swapaxes(mode, last) for mode in range(last)), values) / (last + 1)
    return np.ascontiguousarray(values)


def power(values: np.ndarray, exponent: int) -> np.ndarray:
    """By multiplication, which is many times faster than NumPy's general power."""
    result = values
    for _ in range(exponent - 1):
        result = result * values
    return result

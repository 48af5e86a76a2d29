"""What a solver may ask of a tensor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tensorviz.tensors.entries import Sample
from tensorviz.tensors.kruskal import Factors, hadamard
from tensorviz.tensors.tree import Latest

Mttkrp = Callable[[Factors, int], np.ndarray]
NormalEquations = Callable[[Factors, int], tuple[np.ndarray, np.ndarray]]
Pointwise = Callable[[np.ndarray, np.ndarray], np.ndarray]
Sums = tuple[float, Factors]


class Terms(NamedTuple):
    """Functions of each entry x and the model's value m there."""

    value: Pointwise
    slope: Pointwise | None = None
    at_zero: int | None = None
    """The power p if the value at x = 0 is mᵖ, and the slope its derivative."""
    floor: float = 0.0
    """Added to m."""
    precision: type = np.float64
    """Of the arithmetic on each entry of a dense tensor. Sums are always in double precision."""


class Tensor(ABC):
    """Entries, stored or implied. A tensor never changes, so threads may share it."""

    shape: tuple[int, ...]
    sum_squares: float
    """Of the observed entries."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def work(self) -> int:
        """The number of values that one pass reads."""
        return self.size

    @abstractmethod
    def mttkrp(self) -> Mttkrp:
        """A function from a batch of models and a mode to their matricized products.

        It may remember partial products, so each run asks for its own.
        """

    def normal_equations(self) -> NormalEquations:
        """Like `mttkrp`, but the function gives the Gram matrices too, first.

        They have shape (model, rank, rank), or (model, index, rank, rank) where rows differ.
        """
        mttkrp = self.mttkrp()
        grams = [Latest(lambda factor: factor @ factor.mT) for _ in self.shape]

        def equations(factors: Factors, mode: int) -> tuple[np.ndarray, np.ndarray]:
            others = [gram(factors[k]) for k, gram in enumerate(grams) if k != mode]
            return hadamard(others), mttkrp(factors, mode)

        return equations

    def batch_size(self, rank: int) -> int:
        """How many models can be fitted side by side in little memory."""
        return max(1, max(self.work // 16, 2**18) // (rank * self._width))

    @property
    def _width(self) -> int:
        """The length of the longest array that a product holds for each component."""
        return sum(self.shape)


class Stored(Tensor):
    """The user's entries, some perhaps missing: what any loss and solver may ask of them."""

    observed_count: int

    @property
    def complete(self) -> bool:
        return self.observed_count == self.size

    @property
    def informative(self) -> int:
        """The number of entries that a sampler should get round to."""
        return self.observed_count

    def observed_slices(self, mode: int) -> np.ndarray:
        """Whether each index of a mode has any observed entry."""
        return np.ones(self.shape[mode], bool)

    @abstractmethod
    def total(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        """The sum of a function of x over the observed entries."""

    @cached_property
    def mean(self) -> float:
        return self.total(lambda x: x) / self.observed_count

    @abstractmethod
    def accumulate(self, terms: Terms, factors: Factors, against: Factors | None = None) -> Sums:
        """The sum of the values, and the matricized products of the slopes with `against`."""

    def is_exact(self, terms: Terms) -> bool:
        """Whether `accumulate` visits every entry rather than a sample."""
        return True

    def squared_error(self, factors: Factors) -> float:
        return self.accumulate(Terms(lambda x, m: (x - m) ** 2, at_zero=2), factors)[0]

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """Random entries. The same seed gives the same places, however the data is stored."""

    def worst_entries(self, factors: Factors, count: int) -> list[tuple[int, ...]]:
        """The places of large residuals, where they are cheap to find."""
        return []

    @abstractmethod
    def largest(self) -> float:
        """The greatest magnitude of an entry."""

    @property
    def fingerprint(self) -> list[float]:
        """Numbers that other data would not share."""
        waves = [np.cos(np.arange(size))[None] + 2 for size in self.shape]
        return [self.sum_squares, self.project(waves).item()]

    @abstractmethod
    def project(self, matrices: Sequence[np.ndarray]) -> np.ndarray:
        """The small array left by multiplying each mode by a matrix. Gaps count as zeros."""

    def completed(self, factors: Factors) -> "Stored":
        """A tensor without missing entries that resembles this one, given a model of it."""
        return self

    def fibers(self, mode: int, places: np.ndarray) -> tuple[Any, np.ndarray | None]:
        """The fibers along a mode as rows, and which of their entries are observed if not all.

        `places` holds their indices, with one row for each other mode.
        """
        raise NotImplementedError


def pair_products(batch: np.ndarray) -> np.ndarray:
    """The products of components i and j for all j ≤ i."""
    pairs = [batch[:, i : i + 1] * batch[:, : i + 1] for i in range(batch.shape[1])]
    return np.concatenate(pairs, axis=1)


def unpack_pairs(packed: np.ndarray, rank: int) -> np.ndarray:
    """From (model, pair, index) to (model, index, rank, rank)."""
    index = np.arange(rank)
    larger = np.maximum.outer(index, index)
    return packed.mT[:, :, larger * (larger + 1) // 2 + np.minimum.outer(index, index)]

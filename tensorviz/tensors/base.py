"""What a least-squares solver may ask of a tensor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import prod

import numpy as np

from tensorviz.tensors.kruskal import Factors, hadamard
from tensorviz.tensors.tree import Latest

Mttkrp = Callable[[Factors, int], np.ndarray]
NormalEquations = Callable[[Factors, int], tuple[np.ndarray, np.ndarray]]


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

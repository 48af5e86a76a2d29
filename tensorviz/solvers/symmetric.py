"""The objective of symmetric CP, whichever way the tensor gives its products."""

from collections.abc import Callable
from functools import cached_property
from math import sqrt

import numpy as np

from tensorviz.solvers.objective import Objective
from tensorviz.solvers.starts import algebraic_start
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.symmetric import Formed, Moment, SymmetricTensor, power


class SymmetricObjective(Objective):
    """‖X − Σ λ a^⊗d‖² / ‖X‖². Each row of the variables holds one λ and then its a.

    With an estimated ‖X‖² the value is off by a constant, and may fall a little below zero.
    """

    def __init__(
        self,
        tensor: SymmetricTensor,
        rank: int,
        show: Callable[[np.ndarray, np.ndarray], Factors] = lambda *model: list(model),
    ) -> None:
        self.tensor, self.rank, self._show = tensor, rank, show
        self.population = len(tensor.points) if isinstance(tensor, Moment) else 0
        self._unit = sqrt(tensor.sum_squares / rank)

    def start(self, vectors: np.ndarray) -> np.ndarray:
        """The variables for these directions and the weights that suit them best."""
        vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
        gram = power(vectors @ vectors.T, self.tensor.order)
        weights = np.linalg.lstsq(gram, (self.tensor.ttsv(vectors) * vectors).sum(1), 1e-8)[0]
        return np.c_[weights / self._unit, vectors].ravel()

    def unpack(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and unit vectors."""
        rows = x.reshape(self.rank, -1)
        lengths = np.linalg.norm(rows[:, 1:], axis=1) + 1e-300
        return rows[:, 0] * self._unit * lengths**self.tensor.order, rows[:, 1:] / lengths[:, None]

    def model(self, x: np.ndarray) -> Factors:
        return self._show(*self.unpack(x))

    def evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        return self._evaluate(self.tensor, x)

    def sampled_gradient(self, x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        assert isinstance(self.tensor, Moment)
        return self._evaluate(self.tensor.sample(size, rng), x)[1]

    def estimate(self, x: np.ndarray) -> float:
        return self._evaluate(self._fixed_sample, x)[0]

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        return np.tile(np.r_[0.5, np.full(self.tensor.size, self.tensor.size**-0.5)], self.rank)

    def scales(self, x: np.ndarray) -> np.ndarray:
        rows, order = x.reshape(self.rank, -1), self.tensor.order
        lengths = np.linalg.norm(rows[:, 1:], axis=1) + 1e-12
        sizes = np.abs(rows[:, 0]) * lengths**order
        sizes = np.maximum(sizes, 0.05 * sizes.max() + 1e-3)
        of_vectors = np.outer(lengths / sizes / sqrt(order), np.ones(self.tensor.size))
        return np.c_[lengths**-order, of_vectors].ravel()

    @cached_property
    def _fixed_sample(self) -> Moment:
        assert isinstance(self.tensor, Moment)
        return self.tensor.spread_sample(4000)

    def _evaluate(self, tensor: SymmetricTensor, x: np.ndarray) -> tuple[float, np.ndarray]:
        rows, order, total = x.reshape(self.rank, -1), tensor.order, self.tensor.sum_squares
        weights, vectors = rows[:, 0] * self._unit, np.ascontiguousarray(rows[:, 1:])
        of_data = tensor.ttsv(vectors)
        of_model = (power(vectors @ vectors.T, order - 1) * weights) @ vectors
        misfit = of_model - of_data
        gradient = np.empty_like(rows)
        gradient[:, 0] = np.vecdot(misfit, vectors) * (2 * self._unit / total)
        gradient[:, 1:] = misfit * (weights * (2 * order / total))[:, None]
        return 1 + float(weights @ np.vecdot(misfit - of_data, vectors)) / total, gradient.ravel()


class ExactObjective(SymmetricObjective):
    """For a tensor whose norm is known: the monitor sees the relative error, right to rounding."""

    tensor: Formed

    def evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = super().evaluate(x)
        if value < 1e-9:  # A difference of large sums is no longer accurate.
            value = self.tensor.squared_error(*self.unpack(x)) / self.tensor.sum_squares
        return value, gradient

    def error(self, value: float) -> float:
        return sqrt(max(value, 0))


def first_vectors(tensor: Formed, rank: int, start: int, rng: np.random.Generator) -> np.ndarray:
    """The direct solution for the first start, and else random vectors drawn to the tensor."""
    if start == 1 and (direct := algebraic_start(tensor.values, rank)) is not None:
        return direct[-1]
    vectors = rng.standard_normal((rank, tensor.size))
    if tensor.size <= rank:
        return vectors
    return tensor.ttsv(vectors) / tensor.sum_squares**0.5 + 1e-3 * vectors

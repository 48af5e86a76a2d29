"""The objective of CP under any loss."""

from functools import cached_property
from math import sqrt

import numpy as np

from tensorviz.losses import Gaussian
from tensorviz.solvers.deviance import Deviance
from tensorviz.solvers.objective import Objective
from tensorviz.tensors import kruskal
from tensorviz.tensors.base import Sums, Terms
from tensorviz.tensors.entries import Sample
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.sparse import MODEL_SUM, SparseTensor, added, sampled_sums


class CPObjective(Objective):
    """The unexplained share of the deviance. The variables are all factors, one after another."""

    def __init__(self, deviance: Deviance, rank: int, nonnegative: tuple[bool, ...]) -> None:
        self.tensor, self.loss, self.deviance = deviance.tensor, deviance.loss, deviance
        self._rank, self._terms, shape = rank, deviance.terms, self.tensor.shape
        self._edges = rank * np.cumsum(shape)[:-1]
        self._squared = isinstance(self.loss, Gaussian)
        self._unit = self.tensor.sum_squares if self._squared else deviance.null
        # Over many entries, rounding in single precision averages out, and it is twice as quick.
        ordinary = 1e-3 < abs(self.tensor.mean) < 1e6 and abs(deviance.least) < 100 * self._unit
        if not isinstance(self.tensor, SparseTensor) and self.tensor.size > 1e6 and ordinary:
            self._terms = self._terms._replace(precision=np.float32)
        if any(nonnegative):
            self.lower = np.repeat(np.where(nonnegative, 0, -np.inf), rank * np.array(shape))
        self.population = self.tensor.informative
        self.batch = int(np.clip(2 * sum(shape), 500, 200_000))

    def pack(self, factors: Factors) -> np.ndarray:
        """The variables, with each component's weight shared out evenly among the modes."""
        weights, units = kruskal.normalize(factors)
        shares = np.maximum(weights, 1e-9 * weights.max() + 1e-200) ** (1 / len(units))
        return _flat([unit * shares[:, None] for unit in units])

    def model(self, x: np.ndarray) -> Factors:
        return [part.reshape(self._rank, -1) for part in np.split(x, self._edges)]

    def error(self, value: float) -> float:
        return sqrt(max(value, 0)) if self._squared else value

    def evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        factors = self.model(x)
        with np.errstate(all="ignore"):
            total, gradients = self.tensor.accumulate(self._terms, factors, factors)
        return (total - self.deviance.least) / self._unit, _flat(gradients) / self._unit

    def sampled_gradient(self, x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        factors = self.model(x)
        return _flat(self._sampled(self.tensor.sample(size, rng), factors, factors)[1]) / self._unit

    def estimate(self, x: np.ndarray) -> float:
        sample, least = self._fixed
        return (self._sampled(sample, self.model(x), None)[0] - least) / self._unit

    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        sizes = [np.sqrt(np.mean(f * f, axis=1, keepdims=True)) for f in self.model(x)]
        shares = (0.8, 0.2) if self.loss.nonnegative else (0.2, 0.8)
        return _flat([shares[0] * np.abs(f) + shares[1] * s for f, s in zip(self.model(x), sizes)])

    def scales(self, x: np.ndarray) -> np.ndarray:
        """From the diagonal of the curvature that the loss has where entries equal their mean."""
        loss, factors = self.loss, self.model(x)
        squares, typical = [factor * factor for factor in factors], abs(self.deviance.typical)
        floor = 0.05 * min(typical, 1e3 * self.tensor.mean) if loss.nonnegative else 0.0

        def curvature(x: np.ndarray, m: np.ndarray) -> np.ndarray:
            step = 1e-3 * (np.abs(m) + floor + 1e-3 * typical) + 1e-200
            return np.abs(loss.derivative(x, m + step) - loss.derivative(x, m)) / step

        with np.errstate(all="ignore"):
            if isinstance(self.tensor, SparseTensor):
                listed = Sample(self.tensor.entries, self.tensor.values, np.ones(1))
                own = sampled_sums(
                    listed, Terms(_nothing, curvature, None, floor), factors, squares
                )
                of_zeros = curvature(np.zeros(1), np.array([self.deviance.typical]))[0]
                rest = kruskal.power_sum(squares, 1)[1]
                diagonals = [a + of_zeros * b for a, b in zip(own[1], rest)]
            else:
                terms = Terms(
                    _nothing,
                    lambda _, m: curvature(loss.mean(m), m),
                    None,
                    floor,
                    self._terms.precision,
                )
                diagonals = self.tensor.accumulate(terms, factors, squares)[1]
        diagonal = np.nan_to_num(_flat(diagonals) / self._unit, posinf=0)
        return (diagonal + 1e-3 * np.median(diagonal) + 1e-9 * diagonal.mean() + 1e-200) ** -0.5

    @cached_property
    def _fixed(self) -> tuple[Sample, float]:
        """A sample, and its own least loss, which cancels much of its noise."""
        sample = self.tensor.sample(
            int(np.clip(self.population, 100_000, 1e6)), np.random.default_rng(0)
        )
        return sample, float(
            self.loss.value(sample.values, self.loss.best(sample.values)) @ sample.weights
        )

    @cached_property
    def _slope_at_zero(self) -> float:
        """The multiple of m that the loss is close to at the zeros of sparse data, if any."""
        if not isinstance(self.tensor, SparseTensor) or not self.loss.nonnegative:
            return 0.0
        near, nearer = self.loss.derivative(np.zeros(2), np.array([1e-8, 1e-10]))
        return float(near) if np.isclose(near, nearer) else 0.0

    def _sampled(self, sample: Sample, factors: Factors, against: Factors | None) -> Sums:
        """What has a closed form is summed exactly, so only the remainder adds noise."""
        with np.errstate(all="ignore"):
            if not (slope := self._slope_at_zero) or not isinstance(self.tensor, SparseTensor):
                return sampled_sums(sample, self._terms, factors, against)
            remainder = self._terms._replace(
                value=lambda x, m: self.loss.value(x, m) - slope * m,
                slope=lambda x, m: self.loss.derivative(x, m) - slope,
            )
            total, gradients = self.tensor.as_zeros(MODEL_SUM, factors, against)
            exact = slope * total, [slope * gradient for gradient in gradients]
            return added(exact, sampled_sums(sample, remainder, factors, against))


def _flat(arrays: Factors) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])


def _nothing(x: np.ndarray, m: np.ndarray) -> np.ndarray:
    return np.zeros(1)

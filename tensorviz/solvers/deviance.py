"""How much of a loss a model has explained."""

from functools import cached_property

import numpy as np

from tensorviz.losses import Gaussian, Loss
from tensorviz.tensors.base import Stored, Terms
from tensorviz.tensors.kruskal import Factors


class Deviance:
    """A loss on one tensor, measured from a perfect model towards the best constant one."""

    def __init__(self, tensor: Stored, loss: Loss) -> None:
        self.tensor, self.loss = tensor, loss
        self.typical = float(loss.link(np.array(tensor.mean)))
        """The model's value for the mean entry."""
        floor = 1e-10 * min(self.typical, 1e6 * tensor.mean) if loss.nonnegative else 0.0
        self.terms = Terms(loss.value, loss.derivative, loss.at_zero, floor)

    @cached_property
    def least(self) -> float:
        if isinstance(self.loss, Gaussian):
            return 0.0
        loss = self.loss  # The function may travel to a cluster, and should take nothing else.
        return self.tensor.total(lambda x: loss.value(x, loss.best(x)))

    @cached_property
    def null(self) -> float:
        """The deviance of the best constant. For constant data, a stand-in on the data's scale."""
        tensor, squared = self.tensor, isinstance(self.loss, Gaussian)
        variation = tensor.sum_squares - tensor.observed_count * tensor.mean**2
        if variation < 1e-13 * tensor.sum_squares:
            return tensor.sum_squares if squared else tensor.observed_count
        return variation if squared else self._of_constant(self._best_constant())

    def of(self, factors: Factors) -> float:
        return self.tensor.accumulate(self.terms, factors)[0] - self.least

    def _of_constant(self, constant: float) -> float:
        loss = self.loss
        return self.tensor.total(lambda x: loss.value(x, np.array([constant]))) - self.least

    def _best_constant(self) -> float:
        """The mean's, unless the loss has its least elsewhere, as robust losses do."""
        from scipy.optimize import brentq

        _, x, weights = self.tensor.sample(50_000, np.random.default_rng(0))

        def slope(constant: float) -> float:
            return float(self.loss.derivative(x, np.full(len(x), constant)) @ weights)

        own = float(self.loss.link(np.array(x @ weights / weights.sum())))
        ends = self.loss.best(np.array([x.min(), x.max()]))
        balanced = abs(slope(own)) <= 1e-8 * (
            np.abs(self.loss.derivative(x, own + 0 * x)) @ weights
        )
        if balanced or not slope(ends[0]) < 0 < slope(ends[1]):
            return self.typical
        return brentq(slope, *ends, xtol=1e-9 * abs(own) + 1e-300)

"""Tensors that are defined by others and never formed."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from tensorviz.tensors.base import Mttkrp, Tensor
from tensorviz.tensors.kruskal import Factors, inner_products
from tensorviz.tensors.tree import Latest


class Residual(Tensor):
    """A complete tensor less a model of it."""

    def __init__(self, tensor: Tensor, model: Factors, sum_squares: float) -> None:
        self.shape, self.sum_squares = tensor.shape, sum_squares
        self._tensor, self._model = tensor, model

    @property
    def work(self) -> int:
        return self._tensor.work

    def batch_size(self, rank: int) -> int:
        return self._tensor.batch_size(rank)

    def mttkrp(self) -> Mttkrp:
        of_data = self._tensor.mttkrp()

        def product(factors: Factors, mode: int) -> np.ndarray:
            of_model = inner_products(factors, self._model, skip=mode) @ self._model[mode]
            return of_data(factors, mode) - of_model

        return product


class Expanded(Tensor):
    """A core seen through the bases of some modes, so that constraints can act on real indices."""

    def __init__(self, core: Tensor, bases: Mapping[int, np.ndarray]) -> None:
        self.shape = tuple(
            bases[mode].shape[1] if mode in bases else size for mode, size in enumerate(core.shape)
        )
        self.sum_squares = core.sum_squares
        self._core, self._bases = core, bases

    @property
    def work(self) -> int:
        return self._core.work

    def mttkrp(self) -> Mttkrp:
        of_core = self._core.mttkrp()
        shrink = {mode: Latest(partial(_shrink, basis)) for mode, basis in self._bases.items()}

        def product(factors: Factors, mode: int) -> np.ndarray:
            small = [shrink[k](f) if k in shrink else f for k, f in enumerate(factors)]
            result = of_core(small, mode)
            return result @ self._bases[mode] if mode in self._bases else result

        return product


def _shrink(basis: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return factor @ basis.T

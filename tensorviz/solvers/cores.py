"""Small stand-ins for a large tensor, on which iterations cost almost nothing."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tensorviz.tensors import hosvd
from tensorviz.tensors.base import Tensor
from tensorviz.tensors.dense import DenseTensor, sum_of_squares
from tensorviz.tensors.implicit import Expanded
from tensorviz.tensors.kruskal import Factors


class Core:
    """The data within some bases. A model's error on it is that model's error on the data.

    Free modes are fitted as coordinates in their basis, and nonnegative modes at full length.
    """

    def __init__(
        self,
        values: np.ndarray,
        bases: hosvd.Bases,
        sum_squares: float,
        nonnegative: Sequence[bool],
    ) -> None:
        self.values, self.bases = np.ascontiguousarray(values), bases
        self._shortened = {mode: basis for mode, basis in bases.items() if not nonnegative[mode]}
        expanded = {mode: basis for mode, basis in bases.items() if nonnegative[mode]}
        self.tensor: Tensor = DenseTensor(self.values, sum_squares)
        self.outside = 1 - sum_of_squares(self.values) / sum_squares
        """The share of the data's energy that no model within the bases can reach."""
        if expanded:
            self.tensor = Expanded(self.tensor, expanded)

    @classmethod
    def spanning(
        cls,
        data: DenseTensor,
        directions: Sequence[Sequence[np.ndarray]],
        nonnegative: Sequence[bool],
    ) -> "Core":
        """The core that holds the given directions of each mode exactly."""
        rows = [np.concatenate(parts) for parts in directions]
        bases = {k: hosvd.orthonormal(r) for k, r in enumerate(rows) if len(r) < r.shape[1]}
        return cls(hosvd.project(data.values, bases), bases, data.sum_squares, nonnegative)

    def lift(self, factors: Factors) -> Factors:
        return expand(factors, self._shortened)

    def shrink(self, factors: Factors) -> Factors:
        return expand(factors, {mode: basis.T for mode, basis in self._shortened.items()})


def expand(factors: Factors, bases: hosvd.Bases) -> Factors:
    return [f @ bases[mode] if mode in bases else f for mode, f in enumerate(factors)]


def core_width(rank: int) -> int:
    return rank + 5 + rank // 4


def pays_off(shape: Sequence[int], width: int) -> bool:
    """Whether a core with modes of this width is much less work than the tensor."""
    return prod(shape) > max(20_000, 4 * prod(min(size, width) for size in shape))

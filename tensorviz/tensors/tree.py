"""The matricized product (MTTKRP) of a dense array, in two passes for all modes together."""

from collections.abc import Callable, Sequence
from operator import is_
from typing import Generic, TypeVar

import numpy as np

from tensorviz.tensors.kruskal import Factors, khatri_rao
from tensorviz.tensors.unfolding import Unfolding

T = TypeVar("T")


class Latest(Generic[T]):
    """Remembers a function's value for as long as it is given the very same arrays."""

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function
        self._held: tuple[tuple[np.ndarray, ...], T] | None = None

    def __call__(self, *arrays: np.ndarray) -> T:
        if self._held is None or not all(map(is_, arrays, self._held[0])):
            self._held = None  # Free the old value before the new one is made.
            self._held = (arrays, self._function(*arrays))
        return self._held[1]


def finish_product(
    partial: np.ndarray, factors: Factors, modes: Sequence[int], mode: int
) -> np.ndarray:
    """Contract (component, flattened `modes`) with the factors of all of them but `mode`."""
    place = modes.index(mode)
    for other in modes[:place]:
        vectors = factors[other].reshape(len(partial), 1, -1)
        partial = vectors @ partial.reshape(len(partial), vectors.shape[2], -1)
    for other in modes[:place:-1]:
        vectors = factors[other].reshape(len(partial), -1, 1)
        partial = partial.reshape(len(partial), -1, vectors.shape[1]) @ vectors
    return partial.reshape(factors[mode].shape)


class DimensionTree:
    """One matrix product serves every mode on the same side of an unfolding."""

    def __init__(self, unfolding: Unfolding) -> None:
        self._unfolding = unfolding
        self._down = Latest(lambda *factors: unfolding.contract_columns(_flat_product(factors)))
        self._across = Latest(lambda *factors: unfolding.contract_rows(_flat_product(factors)))

    def __call__(self, factors: Factors, mode: int) -> np.ndarray:
        own, others, contract = self._unfolding.modes, self._unfolding.rest, self._down
        if mode in others:
            own, others, contract = others, own, self._across
        return finish_product(contract(*[factors[k] for k in others]), factors, own, mode)


def _flat_product(factors: Sequence[np.ndarray]) -> np.ndarray:
    return khatri_rao([factor.reshape(-1, factor.shape[-1]) for factor in factors])

"""Matrix views of a dense array, in whatever order and number type it is stored."""

from collections.abc import Iterator, Sequence
from itertools import product as pairs
from math import prod

import numpy as np

TILE_ENTRIES = 2**15  # A few float64 tiles fit in a core's own cache.
Tile = tuple[int, slice, slice]


def memory_order(array: np.ndarray) -> list[int]:
    """The modes from the slowest in memory to the fastest."""
    return sorted(range(array.ndim), key=lambda mode: -array.strides[mode])


def is_compact(array: np.ndarray) -> bool:
    return array.transpose(memory_order(array)).flags.c_contiguous


class Unfolding:
    """An array as a matrix: `modes`, neighbours in memory, down, and the `rest` across.

    Nothing is copied. Modes in the middle of memory make the matrix a row of slabs.
    """

    def __init__(self, array: np.ndarray, modes: Sequence[int]) -> None:
        order = memory_order(array)
        self.modes = [mode for mode in order if mode in modes]
        self.rest = [mode for mode in order if mode not in modes]
        self.rows = prod(array.shape[mode] for mode in modes)
        self.columns = array.size // self.rows
        before = prod(array.shape[mode] for mode in order[: order.index(self.modes[0])])
        slabs = array.transpose(order).reshape(before, self.rows, -1)
        self.slabs = slabs.T if slabs.shape[2] == 1 else slabs

    @classmethod
    def squarest(cls, array: np.ndarray) -> "Unfolding":
        """The unfolding whose products need the least memory."""
        order = memory_order(array)

        def cost(modes: list[int]) -> float:
            rows = prod(array.shape[mode] for mode in modes)
            return (rows + array.size // rows) * (1 if modes[0] == order[0] else 4)

        groups = [order[a:b] for a in range(array.ndim) for b in range(a + 1, array.ndim)]
        return cls(array, min(groups, key=cost))

    def tiles(self, entries: int = TILE_ENTRIES) -> Iterator[Tile]:
        count, rows, columns = self.slabs.shape
        if self.slabs.strides[2] <= self.slabs.strides[1]:
            width = min(columns, entries // min(rows, 64))
            height = entries // width
        else:
            height = min(rows, entries // min(columns, 64))
            width = entries // height
        for slab in range(count):
            for top in range(0, rows, height):
                for left in range(0, columns, width):
                    yield slab, slice(top, top + height), slice(left, left + width)

    def contract_rows(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ matrix`."""
        if self._is_one_product:
            return _product(weights, self.slabs[0])
        if self.slabs.dtype == np.float64 and self.slabs.shape[2] >= 8:
            product = np.empty((len(weights), *self.slabs.shape[::2]))
            np.matmul(weights, self.slabs, out=product.swapaxes(0, 1))
            return product.reshape(len(weights), -1)
        product = np.zeros((len(weights), *self.slabs.shape[::2]))
        for (slab, rows, columns), block in self._blocks():
            product[:, slab, columns] += weights[:, rows] @ block
        return product.reshape(len(weights), -1)

    def contract_columns(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ matrix.T`."""
        if self._is_one_product:
            return _product(weights, self.slabs[0].T)
        by_slab = weights.reshape(len(weights), len(self.slabs), -1)
        product = np.zeros((len(weights), self.rows))
        for (slab, rows, columns), block in self._blocks():
            product[:, rows] += by_slab[:, slab, columns] @ block.T
        return product

    def gram(self) -> np.ndarray:
        """`matrix @ matrix.T`."""
        if self._is_one_product:
            return self.slabs[0] @ self.slabs[0].T
        gram, width = np.zeros((self.rows, self.rows)), max(256, 2**18 // self.rows)
        count = max(1, width // self.slabs.shape[2])
        for first, left in pairs(
            range(0, len(self.slabs), count), range(0, self.slabs.shape[2], width)
        ):
            block = np.hstack(
                list(self.slabs[first : first + count, :, left : left + width]), dtype=float
            )
            gram += block @ block.T
        return gram

    @property
    def _is_one_product(self) -> bool:
        return len(self.slabs) == 1 and self.slabs.dtype == np.float64

    def _blocks(self) -> Iterator[tuple[Tile, np.ndarray]]:
        for tile in self.tiles(2 * TILE_ENTRIES):
            yield tile, self.slabs[tile].astype(np.float64, copy=False)


def _product(weights: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """BLAS takes rows in eights, and is slower with 6 or 7 left over than with a whole eight."""
    if matrix.size < 2**18 or len(weights) % 8 < 6:
        return weights @ matrix
    return (np.pad(weights, ((0, -len(weights) % 8), (0, 0))) @ matrix)[: len(weights)]


def mode_product(array: np.ndarray, matrix: np.ndarray, mode: int) -> np.ndarray:
    """Multiply every fiber along `mode` by `matrix`."""
    unfolding = Unfolding(array, [mode])
    shape = [len(matrix), *(array.shape[other] for other in unfolding.rest)]
    product = unfolding.contract_rows(matrix).reshape(shape)
    return product.transpose(np.argsort([mode, *unfolding.rest]))

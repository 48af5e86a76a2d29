"""Tensors held as NumPy arrays, complete or with missing entries."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tensorviz.tensors.base import Mttkrp, NormalEquations, Tensor
from tensorviz.tensors.kruskal import Factors, khatri_rao
from tensorviz.tensors.tree import DimensionTree, Latest
from tensorviz.tensors.unfolding import Tile, Unfolding


def sum_of_squares(values: np.ndarray) -> float:
    flat = values.ravel("K")
    step = flat.size if flat.dtype == np.float64 else 2**16
    blocks = (flat[k : k + step].astype(np.float64, copy=False) for k in range(0, flat.size, step))
    with np.errstate(all="ignore"):
        return float(sum(block @ block for block in blocks))


class DenseTensor(Tensor):
    """An array without gaps in memory, used in place whatever its order and number type."""

    def __init__(self, values: np.ndarray, sum_squares: float | None = None) -> None:
        self.values = values
        self.shape = values.shape
        self.sum_squares = sum_of_squares(values) if sum_squares is None else sum_squares
        self.unfolding = Unfolding.squarest(values)
        self.observed_count = values.size

    def mttkrp(self) -> Mttkrp:
        return DimensionTree(self.unfolding)

    def observed_slices(self, mode: int) -> np.ndarray:
        """Whether each index of a mode has any observed entry."""
        return np.ones(self.shape[mode], bool)

    def completed(self, factors: Factors) -> "DenseTensor":
        """A tensor without missing entries that resembles this one, given a model of it."""
        return self

    def squared_error(self, factors: Factors) -> float:
        """Summed entry by entry, so it stays accurate for a nearly perfect model."""
        return sum(sum_of_squares(residual) for _, residual in self._residuals(factors))

    def worst_entries(self, factors: Factors, count: int) -> list[tuple[int, ...]]:
        """The places of large residuals, each from another part of the tensor."""
        peaks = []
        for (slab, rows, columns), residual in self._residuals(factors):
            row, column = divmod(int(np.abs(residual, out=residual).argmax()), residual.shape[1])
            across = slab * self.unfolding.slabs.shape[2] + columns.start + column
            peaks.append((-residual[row, column], rows.start + row, across))
        modes = self.unfolding.modes + self.unfolding.rest
        sizes = [self.shape[mode] for mode in modes]
        places = [
            np.unravel_index(row * self.unfolding.columns + column, sizes)
            for _, row, column in sorted(peaks)[:count]
        ]
        return [tuple(int(place[k]) for k in np.argsort(modes)) for place in places]

    @property
    def _width(self) -> int:
        return self.unfolding.rows + self.unfolding.columns

    def _model_tiles(self, factors: Factors) -> Iterator[tuple[Tile, np.ndarray]]:
        unfolding = self.unfolding
        down = khatri_rao([factors[mode] for mode in unfolding.modes])
        across = khatri_rao([factors[mode] for mode in unfolding.rest])
        across = across.reshape(len(across), len(unfolding.slabs), -1)
        for tile in unfolding.tiles():
            slab, rows, columns = tile
            yield tile, down[:, rows].T @ across[:, slab, columns]

    def _residuals(self, factors: Factors) -> Iterator[tuple[Tile, np.ndarray]]:
        for tile, model in self._model_tiles(factors):
            yield tile, np.subtract(self.unfolding.slabs[tile], model, out=model)


class MaskedTensor(DenseTensor):
    """An array with zeros in place of its missing entries, and a mask in the same layout."""

    def __init__(self, values: np.ndarray, observed: np.ndarray) -> None:
        super().__init__(values)
        self.observed = observed
        self.observed_count = int(np.count_nonzero(observed))
        # A small mask is cheaper to hold as floats than to convert in every pass.
        weights = observed.astype(np.float64) if observed.size <= 2**20 else observed
        self._mask = Unfolding(weights, self.unfolding.modes)

    def normal_equations(self) -> NormalEquations:
        """Each row has its own Gram matrix: the mask's product with all pairs of components."""
        mttkrp, mask_product = self.mttkrp(), DimensionTree(self._mask)
        pairs = [Latest(_pair_products) for _ in self.shape]

        def equations(factors: Factors, mode: int) -> tuple[np.ndarray, np.ndarray]:
            packed = mask_product([pair(factor) for pair, factor in zip(pairs, factors)], mode)
            return packed.mT[:, :, _pair_index(factors[0].shape[1])], mttkrp(factors, mode)

        return equations

    def batch_size(self, rank: int) -> int:
        return super().batch_size(rank * (rank + 3) // 2)

    def observed_slices(self, mode: int) -> np.ndarray:
        return self._observed_slices[mode]

    def completed(self, factors: Factors) -> DenseTensor:
        """The model plus its residuals, enlarged to make up for the entries that have none."""
        filled = np.empty_like(self.values, np.float64)
        slabs = Unfolding(filled, self.unfolding.modes).slabs
        for tile, model in self._model_tiles(factors):
            residual = self.unfolding.slabs[tile] - model
            residual *= self._mask.slabs[tile]
            residual *= self.size / self.observed_count
            np.add(model, residual, out=slabs[tile])
        return DenseTensor(filled)

    @cached_property
    def _observed_slices(self) -> list[np.ndarray]:
        modes = range(len(self.shape))
        others = [tuple(k for k in modes if k != mode) for mode in modes]
        return [np.asarray(self.observed.any(axis=axes)) for axes in others]

    def _residuals(self, factors: Factors) -> Iterator[tuple[Tile, np.ndarray]]:
        for tile, residual in super()._residuals(factors):
            yield tile, np.multiply(residual, self._mask.slabs[tile], out=residual)


def _pair_products(batch: np.ndarray) -> np.ndarray:
    """The products of components i and j for all j ≤ i."""
    pairs = [batch[:, i : i + 1] * batch[:, : i + 1] for i in range(batch.shape[1])]
    return np.concatenate(pairs, axis=1)


def _pair_index(rank: int) -> np.ndarray:
    index = np.arange(rank)
    larger = np.maximum.outer(index, index)
    return larger * (larger + 1) // 2 + np.minimum.outer(index, index)

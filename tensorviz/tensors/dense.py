"""Tensors held as NumPy arrays, complete or with missing entries."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from operator import add

import numpy as np

from tensorviz.tensors import hosvd
from tensorviz.tensors.base import (
    Mttkrp,
    NormalEquations,
    Stored,
    Sums,
    Terms,
    pair_products,
    unpack_pairs,
)
from tensorviz.tensors.entries import Entries, Sample, uniform_places
from tensorviz.tensors.kruskal import Factors, khatri_rao
from tensorviz.tensors.tree import DimensionTree, Latest, finish_product
from tensorviz.tensors.unfolding import Tile, Unfolding, is_compact
from tensorviz.threads import CORES, in_parallel, one_blas_thread


def sum_of_squares(values: np.ndarray) -> float:
    flat = values.ravel("K")
    step = flat.size if flat.dtype == np.float64 else 2**16
    blocks = (flat[k : k + step].astype(np.float64, copy=False) for k in range(0, flat.size, step))
    with np.errstate(all="ignore"):
        return float(sum(block @ block for block in blocks))


class DenseTensor(Stored):
    """An array without gaps in memory, used in place whatever its order and number type."""

    def __init__(self, values: np.ndarray, sum_squares: float | None = None) -> None:
        self.values = values
        self.shape = values.shape
        self.sum_squares = sum_of_squares(values) if sum_squares is None else sum_squares
        self.unfolding = Unfolding.squarest(values)
        self.observed_count = values.size

    def mttkrp(self) -> Mttkrp:
        return DimensionTree(self.unfolding)

    def completed(self, factors: Factors) -> "DenseTensor":
        return self

    def total(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        def over(tiles: list[Tile]) -> float:
            with np.errstate(all="ignore"):
                return sum(self._observed(function(self._tile(k)), k).sum() for k in tiles)

        return float(sum(in_parallel(over, self._shares)))

    @cached_property
    def mean(self) -> float:
        ones = np.ones((1, self.unfolding.rows))
        return float(self.unfolding.contract_rows(ones).sum()) / self.observed_count

    def accumulate(self, terms: Terms, factors: Factors, against: Factors | None = None) -> Sums:
        """One pass over tiles that fit the cache, shared out among threads."""
        unfolding, slope = self.unfolding, terms.slope if against else None
        down, across = self._sides(factors, terms.precision)
        left, right = (
            self._sides(against, terms.precision)
            if against and against is not factors
            else (down, across)
        )

        def over(tiles: list[Tile]) -> tuple[float, np.ndarray, np.ndarray]:
            total, of_rows, of_columns = 0.0, np.zeros(left.shape), np.zeros(right.shape)
            with np.errstate(all="ignore"):
                for tile in tiles:
                    slab, rows, columns = tile
                    x = self._tile(tile, terms.precision)
                    model = np.matmul(
                        down[:, rows].T, across[:, slab, columns], out=np.empty_like(x)
                    )
                    if terms.floor:
                        model += terms.floor
                    total += self._observed(terms.value(x, model), tile).sum(dtype=float)
                    if slope is not None:
                        slopes = self._observed(slope(x, model), tile)
                        of_rows[:, rows] += right[:, slab, columns] @ slopes.T
                        of_columns[:, slab, columns] += left[:, rows] @ slopes
            return total, of_rows, of_columns

        with one_blas_thread():
            total, *sides = (reduce(add, part) for part in zip(*in_parallel(over, self._shares)))
            if slope is None or against is None:
                return float(total), []
            products = {
                mode: finish_product(side.reshape(len(side), -1), against, modes, mode)
                for side, modes in zip(sides, (unfolding.modes, unfolding.rest))
                for mode in modes
            }
        return float(total), [products[mode] for mode in range(len(self.shape))]

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """Uniform, or every entry where there are no more than were asked for."""
        places, weight = uniform_places(self.shape, count, self.observed_count, rng)
        places = self._observed_places(places)
        values = self.values[tuple(places)].astype(np.float64)
        return Sample(Entries(places, self.shape), values, np.full(len(values), weight))

    def fibers(self, mode: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return np.moveaxis(self.values, mode, -1)[tuple(places)].astype(float, copy=False), None

    def project(self, matrices: Sequence[np.ndarray]) -> np.ndarray:
        return hosvd.project(self.values, dict(enumerate(matrices)))

    def coarse(self, function: Callable[[np.ndarray], np.ndarray], peak: float) -> "DenseTensor":
        """A function of the entries in one byte each, with `peak` as 127. Enough for a start."""
        coarse = np.empty_like(self.values, np.int8)
        slabs = Unfolding(coarse, self.unfolding.modes).slabs
        for tile in self.unfolding.tiles():
            scaled = np.clip(function(self._tile(tile)) * (127 / peak), -127, 127)
            slabs[tile] = self._observed(np.rint(scaled), tile)
        return self._with_values(coarse)

    def largest(self) -> float:
        return float(np.abs(self.values, dtype=np.float64).max())

    def residual(self, factors: Factors, boost: float, with_model: bool) -> "DenseTensor":
        """A multiple of what a model leaves, zero in any gaps, alone or added to that model."""
        values = np.empty_like(self.values, np.float64)
        slabs = Unfolding(values, self.unfolding.modes).slabs
        for tile, model in self._model_tiles(factors):
            residual = self._observed(self.unfolding.slabs[tile] - model, tile)
            residual *= boost
            np.add(residual, model if with_model else 0, out=slabs[tile])
        return DenseTensor(values)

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

    @cached_property
    def _shares(self) -> list[list[Tile]]:
        """The tiles, in one run for each thread."""
        tiles = list(self.unfolding.tiles(int(np.clip(self.size // 64, 2**15, 2**17))))
        step = max(-(-len(tiles) // CORES), 4)
        return [tiles[k : k + step] for k in range(0, len(tiles), step)]

    def _with_values(self, values: np.ndarray) -> "DenseTensor":
        """Other values, with the same entries missing."""
        return DenseTensor(values)

    def _tile(self, tile: Tile, precision: type = np.float64) -> np.ndarray:
        return self.unfolding.slabs[tile].astype(precision, copy=False)

    def _observed(self, values: np.ndarray, tile: Tile) -> np.ndarray:
        """A tile's values, with zeros where entries are missing."""
        return values

    def _observed_places(self, places: np.ndarray) -> np.ndarray:
        return places

    def _sides(
        self, factors: Factors, precision: type = np.float64
    ) -> tuple[np.ndarray, np.ndarray]:
        if precision is not np.float64:  # Products of tiny loadings would be slow denormal numbers.
            factors = [
                np.where(abs(f) > 1e-9 * abs(f).max(), f, 0).astype(precision) for f in factors
            ]
        down = khatri_rao([factors[mode] for mode in self.unfolding.modes])
        across = khatri_rao([factors[mode] for mode in self.unfolding.rest])
        return down, across.reshape(len(across), len(self.unfolding.slabs), -1)

    def _model_tiles(self, factors: Factors) -> Iterator[tuple[Tile, np.ndarray]]:
        down, across = self._sides(factors)
        for tile in self.unfolding.tiles():
            slab, rows, columns = tile
            yield tile, down[:, rows].T @ across[:, slab, columns]

    def _residuals(self, factors: Factors) -> Iterator[tuple[Tile, np.ndarray]]:
        for tile, model in self._model_tiles(factors):
            yield tile, self._observed(np.subtract(self._tile(tile), model, out=model), tile)


class MaskedTensor(DenseTensor):
    """An array with zeros in place of its missing entries, and a mask in the same layout."""

    def __init__(self, values: np.ndarray, observed: np.ndarray) -> None:
        super().__init__(values)
        self.observed = observed
        self.observed_count = int(np.count_nonzero(observed))
        # A small mask is cheaper to hold as floats than to convert in every pass.
        weights = observed.astype(np.float64) if observed.size <= 2**20 else observed
        self._mask = Unfolding(weights, self.unfolding.modes)

    @classmethod
    def of(cls, values: np.ndarray) -> "MaskedTensor":
        # fmin and fmax pass over NaN without the branch that makes np.where slow on random gaps.
        filled = np.fmax(values, 0, dtype=np.float64)
        flat, source = filled.ravel("K"), values.ravel("K")
        for k in range(0, flat.size, 2**16):
            flat[k : k + 2**16] += np.fmin(source[k : k + 2**16], 0)
        return cls(filled, values == values)

    def normal_equations(self) -> NormalEquations:
        """Each row has its own Gram matrix: the mask's product with all pairs of components."""
        mttkrp, mask_product = self.mttkrp(), DimensionTree(self._mask)
        pairs = [Latest(pair_products) for _ in self.shape]

        def equations(factors: Factors, mode: int) -> tuple[np.ndarray, np.ndarray]:
            packed = mask_product([pair(factor) for pair, factor in zip(pairs, factors)], mode)
            return unpack_pairs(packed, factors[0].shape[1]), mttkrp(factors, mode)

        return equations

    def batch_size(self, rank: int) -> int:
        return super().batch_size(rank * (rank + 3) // 2)

    def observed_slices(self, mode: int) -> np.ndarray:
        return self._observed_slices[mode]

    def completed(self, factors: Factors) -> DenseTensor:
        """The model plus its residuals, enlarged to make up for the entries that have none."""
        return self.residual(factors, self.size / self.observed_count, with_model=True)

    @cached_property
    def _observed_slices(self) -> list[np.ndarray]:
        modes = range(len(self.shape))
        others = [tuple(k for k in modes if k != mode) for mode in modes]
        return [np.asarray(self.observed.any(axis=axes)) for axes in others]

    def total(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        # The zeros that stand in the gaps may lie outside the function's domain.
        return super().total(lambda x: np.nan_to_num(function(x), posinf=0, neginf=0))

    def fibers(self, mode: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return super().fibers(mode, places)[0], np.moveaxis(self.observed, mode, -1)[tuple(places)]

    def _with_values(self, values: np.ndarray) -> DenseTensor:
        return MaskedTensor(values, self.observed)

    def _observed(self, values: np.ndarray, tile: Tile) -> np.ndarray:
        return values * self._mask.slabs[tile]

    def _observed_places(self, places: np.ndarray) -> np.ndarray:
        return places[:, self.observed[tuple(places)]]


def dense_tensor(values: np.ndarray) -> DenseTensor:
    """The tensor that suits an array in which NaN is missing."""
    values = values if is_compact(values) else values.copy("K")
    total = sum_of_squares(values)
    return MaskedTensor.of(values) if np.isnan(total) else DenseTensor(values, total)

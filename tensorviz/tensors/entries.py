"""A list of places in a tensor, such as its nonzeros or a sample, and a model's sums over them."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from tensorviz.tensors.kruskal import Factors
from tensorviz.threads import CORES, in_parallel

_PADDING = 16  # Rows between the threads' spare rows, so that they share no cache line.


class Entries:
    def __init__(self, places: np.ndarray, shape: Sequence[int]) -> None:
        """`places` has one row a mode and one column an entry."""
        self.shape, self.count = tuple(shape), places.shape[1]
        # The kernels want 3 modes, so a matrix gets a third with the one index 0.
        self._offsets = np.cumsum([0, *shape, 1], dtype=np.uint32)
        self._rows = np.full((self.count, max(len(shape), 3)), self._offsets[-2])
        for mode, indices in enumerate(places):
            np.add(indices, self._offsets[mode], out=self._rows[:, mode], casting="unsafe")
        parts = max(1, min(CORES, self.count // max(30_000, max(shape))))
        edges = np.linspace(0, self.count, parts + 1).astype(int)
        self._parts = list(enumerate(map(slice, edges[:-1], edges[1:])))

    def places(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        order = len(self.shape)
        return (self._rows[chosen, :order] - self._offsets[:order]).T.astype(np.intp)

    def table(self, factors: Factors) -> np.ndarray:
        """The factors as the other methods take them."""
        table = np.ones((self._offsets[-1] + _PADDING * (CORES + 1), len(factors[0])))
        for factor, first in zip(factors, self._offsets):
            table[first : first + factor.shape[1]] = factor.T
        return table

    def model(self, table: np.ndarray) -> np.ndarray:
        from tensorviz.tensors.kernels import gather

        out = np.empty(self.count)
        self._each(lambda part, spare: gather(self._rows[part], table, spare, out[part]))
        return out

    def product(
        self, values: np.ndarray, table: np.ndarray, mode: int, floor: float = 0.0
    ) -> np.ndarray:
        """The matricized product of these values. With a floor, of their ratios to the model."""
        from tensorviz.tensors.kernels import scatter

        modes = np.roll(np.arange(self._rows.shape[1], dtype=np.uint32), -mode)

        def add(part: slice, spare: np.uint32) -> np.ndarray:
            out = np.zeros((self.shape[mode], table.shape[1]))
            first = self._offsets[mode]
            scatter(self._rows[part], values[part], table, spare, modes, first, float(floor), out)
            return out

        first, *rest = self._each(add)
        return np.ascontiguousarray(sum(rest, first).T)

    def products(self, values: np.ndarray, table: np.ndarray) -> Factors:
        return [self.product(values, table, mode) for mode in range(len(self.shape))]

    def _each(self, work: Callable[[slice, np.uint32], np.ndarray | None]) -> list:
        def run(job: tuple[int, slice]) -> np.ndarray | None:
            return work(job[1], np.uint32(self._offsets[-1] + _PADDING * (job[0] + 1)))

        return in_parallel(run, self._parts)


class Sample(NamedTuple):
    """Entries whose weighted sum of anything estimates its sum over all observed entries."""

    entries: Entries
    values: np.ndarray
    weights: np.ndarray


def random_places(shape: Sequence[int], count: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([rng.integers(size, size=count) for size in shape])


def uniform_places(
    shape: Sequence[int], count: int, observed: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Places of which about `count` are observed, or else all, and how many each stands for."""
    size = prod(shape)
    count = int(count * min(size / observed, 100))
    if size <= count:
        return np.indices(shape).reshape(len(shape), -1), 1.0
    return random_places(shape, count, rng), size / count


def prepare_kernels(announce: Callable[[], None]) -> None:
    """Load the kernels. `announce` is called first if they have to be compiled."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                announce()

        def on_end(self, _: object) -> None:
            pass

    entries = Entries(np.zeros((2, 1), int), (1, 1))
    table = entries.table([np.ones((1, 1))] * 2)
    with event.install_listener("numba:compile", Notice()):
        entries.product(entries.model(table), table, 0)

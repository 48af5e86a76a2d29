"""The leading subspaces of a tensor in chunks, by one step of subspace iteration a pass."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tensorviz.memory import check_memory
from tensorviz.solvers.monitor import Monitor
from tensorviz.tensors import hosvd
from tensorviz.tensors.chunked import ChunkedTensor, Place, random_tucker
from tensorviz.tensors.dense import DenseTensor, sum_of_squares
from tensorviz.tensors.intake import shape_text

MOST_PASSES = 100
SETTLED = 1e-3  # The share of the squared error that a pass has to remove to be worth another.


class Subspaces(NamedTuple):
    core: np.ndarray
    bases: list[np.ndarray]
    outside: float
    """The sum of squares that the core lacks."""


def small_core(
    tensor: Any, ranks: list[int] | None, error: float | None, seed: int, monitor: Monitor
) -> Subspaces:
    """A core that holds the wanted model: wider than its ranks, or widened to within the error."""
    if ranks and not tensor.complete:
        return _leading(tensor, ranks, seed, monitor)
    widths = np.array(ranks or [10] * len(tensor.shape)) + 6
    while True:
        widths = np.minimum(widths, tensor.shape)
        small = _leading(tensor, widths.tolist(), seed, monitor)
        if (
            error is None
            or small.outside < error**2 * tensor.sum_squares
            or tuple(widths) == tensor.shape
        ):
            return small
        widths *= 2


def _leading(
    tensor: ChunkedTensor, widths: Sequence[int], seed: int, monitor: Monitor
) -> Subspaces:
    """Gaps are filled from the latest core, which then is the whole model: give it no spare."""
    what = f"Compressing to {shape_text(widths)} in chunks"
    check_memory(80.0 * prod(widths), what, "Ask for lower ranks or a larger error.")
    name, saved, before = f"subspaces {shape_text(widths)}", monitor.checkpoint, np.inf
    resumed = saved and saved.resumed(name)
    bases, weights = (
        (resumed[1:], resumed[0]) if resumed else random_tucker(tensor.shape, widths, seed)
    )
    filled = (
        tensor if tensor.complete else tensor.seen_through(partial(_filled, *_constant(tensor)))
    )
    for step in range(MOST_PASSES):
        monitor.check_stop()
        found = filled.contract(bases, weights)
        latest = Subspaces(
            found.core, bases, max(found.sum_squares - sum_of_squares(found.core), 0)
        )
        if (
            step > 1
            and before - latest.outside < SETTLED * latest.outside + 1e-12 * tensor.sum_squares
        ):
            break
        bases, carried = hosvd.carried_over(found.core, bases, found.directions)
        before = latest.outside
        if step or resumed:  # The first core lies in random bases, and says little.
            weights = carried
            if saved:
                saved.offer(name, [weights, *bases].copy)
        if not tensor.complete and (step > 1 or resumed):
            filled = tensor.seen_through(partial(_filled, latest.core, latest.bases))
    if tensor.complete:
        return latest
    misfit = tensor.seen_through(partial(_misfit, latest.core, latest.bases))
    return latest._replace(outside=misfit.total(np.square))


def _constant(tensor: ChunkedTensor) -> tuple[np.ndarray, list[np.ndarray]]:
    return np.full([1] * len(tensor.shape), tensor.mean), [np.ones((1, n)) for n in tensor.shape]


def _model(core: np.ndarray, bases: list[np.ndarray], place: Place) -> np.ndarray:
    return hosvd.project(core, {k: basis[:, place[k]].T for k, basis in enumerate(bases)})


def _filled(core: np.ndarray, bases: list[np.ndarray], block: Any, place: Place) -> DenseTensor:
    return DenseTensor(block.values + _model(core, bases, place) * ~block.observed)


def _misfit(core: np.ndarray, bases: list[np.ndarray], block: Any, place: Place) -> DenseTensor:
    return DenseTensor(block.values - _model(core, bases, place) * block.observed)

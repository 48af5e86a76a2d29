"""Setting entries aside, so that a model can be judged on what it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.analysis.diagnostics import known_units
from tensorviz.errors import InputError
from tensorviz.losses import COUNTS, Gaussian
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.task import Task
from tensorviz.passes import is_lazy
from tensorviz.prepare import CHOOSING, SHIFTING, Preparation, Step
from tensorviz.tensors import kruskal
from tensorviz.tensors.chunked import values_at
from tensorviz.tensors.entries import uniform_places
from tensorviz.tensors.intake import is_sparse
from tensorviz.tensors.sparse import SparseTensor

MOST_JUDGED = 300_000
FOLDS = 32  # The judged entries fall into this many parts, whose spread gives the standard error.


@dataclass(frozen=True)
class Holdout:
    """Random entries, made missing before any step that mixes entries."""

    training: Task
    places: np.ndarray
    values: np.ndarray

    def losses(self, result: Decomposition | None) -> np.ndarray:
        """Each fold's deviance under a model, or without one under the baseline."""
        loss, tensor = self.training.loss, self.training.tensor
        typical = float(loss.link(np.array(tensor.mean)))
        if result is None:
            model = np.full(len(self.values), 0 if isinstance(loss, Gaussian) else typical)
        else:
            rows = (unit[:, k] for unit, k in zip(known_units(result), self.places))
            model = result.weights / self.training.unit @ kruskal.hadamard(rows)
        # One count where the model expects none must not outweigh all the other entries.
        model = model + 1e-3 * typical * loss.nonnegative
        with np.errstate(over="ignore"):
            each = loss.value(self.values, model) - loss.value(self.values, loss.best(self.values))
        return np.bincount(np.arange(len(each)) % FOLDS, each, FOLDS)


@dataclass(frozen=True)
class Thinning:
    """A random share of the events. Sparse data has too many zeros to mark as missing."""

    training: Task
    test: SparseTensor
    share: float

    def losses(self, result: Decomposition | None) -> np.ndarray:
        loss, test = self.training.loss, self.test
        mean, ratio = self.training.tensor.mean, self.share / (1 - self.share)
        if result is None:
            constant = 0.0 if isinstance(loss, Gaussian) else float(loss.link(np.array(mean)))
            factors = kruskal.absorb(np.array([constant]), [np.ones((1, n)) for n in test.shape])
        else:
            factors = kruskal.absorb(result.weights, known_units(result))

        def value(x: np.ndarray, m: np.ndarray) -> np.ndarray:
            expected = ratio * (loss.mean(m) + 1e-3 * mean * loss.nonnegative)
            return loss.value(x, loss.link(expected)) - loss.value(x, loss.best(x))

        listed = test.entries.model(test.entries.table(factors))
        each = value(test.values, listed) - value(np.zeros(1), listed)
        if loss.at_zero:
            of_zeros = ratio**loss.at_zero * kruskal.power_sum(factors, loss.at_zero)[0]
        else:
            entries, x, weights = test.sample(10**6, np.random.default_rng(0), True)
            of_zeros = value(0 * x, entries.model(entries.table(factors))) @ weights
        return np.bincount(np.arange(len(each)) % FOLDS, each, FOLDS) + of_zeros / FOLDS


def hold_out(
    data: xr.DataArray, steps: Sequence[Step], whole: Task, share: float, seed: int, rank: int = 0
) -> Holdout | Thinning:
    rng = np.random.default_rng([seed, 0, 2])
    data = Preparation.of(data, [step for step in steps if step.group == CHOOSING])[0]
    later = [step for step in steps if step.group != CHOOSING]
    if is_sparse(data):
        return _thinned(data, later, whole, share, rng)
    keys = [rng.integers(2**32, size=size, dtype=np.uint32) for size in data.shape]
    hide = partial(_without_hidden, keys, share)
    kept = (
        data.data.map_blocks(hide, meta=np.empty((0,) * data.ndim))
        if is_lazy(data)
        else hide(data.values)
    )
    training = Task.of(data.copy(data=kept), whole.loss, whole.nonnegative, later, rank)
    places = uniform_places(data.shape, int(MOST_JUDGED / max(share, 0.05)), data.size, rng)[0]
    places = places[:, _is_hidden([own[k] for own, k in zip(keys, places)], share)]
    places = rng.permutation(np.unique(np.ravel_multi_index(tuple(places), data.shape)))
    places = np.array(np.unravel_index(places, data.shape))
    shifted = training.preparation.apply(data, None, SHIFTING).data
    values = (
        values_at(shifted, places) if is_lazy(data) else shifted[tuple(places)]
    ) / training.unit
    judged = ~np.isnan(values)
    for mode, rows in enumerate(places):
        judged &= training.tensor.observed_slices(mode)[rows]
    if not judged.any():
        raise InputError("There are too few entries to hold any out. Pass holdout=0.")
    return Holdout(training, places[:, judged], values[judged].astype(float))


def _is_hidden(keys: Sequence[np.ndarray], share: float) -> np.ndarray:
    """By a hash of each index's random key, so that any chunk can find its own hidden entries."""
    mixed = reduce(np.add, keys)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):  # MurmurHash3's.
        mixed ^= mixed >> 15
        mixed *= np.uint32(multiplier)
    return mixed < np.uint32(share * 2**32)


def _without_hidden(
    keys: list[np.ndarray], share: float, values: np.ndarray, block_info: Any = None
) -> np.ndarray:
    if block_info:
        keys = [own[slice(*ends)] for own, ends in zip(keys, block_info[0]["array-location"])]
    kept = values.astype(float)
    step = 1 + 2**17 * len(kept) // max(kept.size, 1)
    for first in range(0, len(kept), step):
        hidden = _is_hidden(np.ix_(keys[0][first : first + step], *keys[1:]), share)
        np.copyto(kept[first : first + step], np.nan, where=hidden)
    return kept


def _thinned(
    data: xr.DataArray, steps: list[Step], whole: Task, share: float, rng: np.random.Generator
) -> Thinning:
    listed = data.data
    values = np.nan_to_num(listed.data.astype(float))
    if COUNTS.holds(values).all():
        taken = rng.binomial(values.astype(np.int64), share).astype(float)
    else:
        taken = values * (rng.random(len(values)) < share)
    if not taken.any():
        raise InputError("There are too few nonzeros to hold any out. Pass holdout=0.")
    kept, test = (
        data.copy(deep=False, data=type(listed)(listed.coords, own, listed.shape))
        for own in (listed.data - taken, taken)
    )
    training = Task.of(kept, whole.loss, whole.nonnegative, steps)
    test = training.preparation.apply(test, None, SHIFTING).data
    return Thinning(training, SparseTensor(test.coords, test.data, test.shape), share)

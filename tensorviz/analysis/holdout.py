"""Setting entries aside, so that a model can be judged on what it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tensorviz.analysis.diagnostics import known_units
from tensorviz.errors import InputError
from tensorviz.losses import COUNTS, Gaussian
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.task import Task
from tensorviz.prepare import CHOOSING, SHIFTING, Preparation, Step
from tensorviz.tensors import kruskal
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
    data: xr.DataArray, steps: Sequence[Step], whole: Task, share: float, seed: int
) -> Holdout | Thinning:
    rng = np.random.default_rng([seed, 0, 2])
    data = Preparation.of(data, [step for step in steps if step.group == CHOOSING])[0]
    later = [step for step in steps if step.group != CHOOSING]
    if is_sparse(data):
        return _thinned(data, later, whole, share, rng)
    hidden = np.empty(data.shape, bool)
    for part in hidden:
        part[...] = rng.random(part.shape, np.float32) < share
    training = Task.of(
        data.copy(data=np.where(hidden, np.nan, data.values)), whole.loss, whole.nonnegative, later
    )
    keys = np.flatnonzero(hidden)
    places = np.array(
        np.unravel_index(rng.choice(keys, min(len(keys), MOST_JUDGED), False), data.shape)
    )
    values = training.preparation.apply(data, None, SHIFTING).values[tuple(places)] / training.unit
    judged = ~np.isnan(values)
    for mode, rows in enumerate(places):
        judged &= training.tensor.observed_slices(mode)[rows]
    if not judged.any():
        raise InputError("There are too few entries to hold any out. Pass holdout=0.")
    return Holdout(training, places[:, judged], values[judged].astype(float))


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

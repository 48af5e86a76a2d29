"""A rough Poisson model of sparse data, by multiplicative updates."""

import numpy as np

from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.starts import seeded_start
from tensorviz.tensors import kruskal
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.sparse import MODEL_SUM, SparseTensor


def fit_rates(
    tensor: SparseTensor, rank: int, rng: np.random.Generator, monitor: Monitor
) -> Factors:
    """Most of the way is made with spare components, on some 30 nonzeros for each index."""
    enough = max(30 * sum(tensor.shape), 50_000)
    part = tensor.part(enough, rng) if 3 * enough < len(tensor.values) else tensor
    factors = seeded_start(part, rank + (rank + 2) // 3, rng)
    factors = _merged(_multiply_up(part, factors, Track(monitor, None, "", 1e-2, 30)), rank)
    factors = [factor + 0.02 * factor.mean(axis=0) for factor in factors]
    return _multiply_up(tensor, factors, Track(monitor, None, "", 1e-3, 200))


def _merged(factors: Factors, rank: int) -> Factors:
    """Join the pairs of components whose union loses the least likelihood, down to the rank."""
    sums = [factor.sum(axis=1) for factor in factors]
    totals = kruskal.hadamard(sums)
    counts = np.hstack([factor * (totals / own)[:, None] for factor, own in zip(factors, sums)])
    order, edges = len(factors), np.cumsum([factor.shape[1] for factor in factors])[:-1]

    def likelihood(rows: np.ndarray) -> np.ndarray:
        total = rows.sum(axis=1) / order + 1e-300
        return np.vecdot(rows, np.log(rows + 1e-300)) - (order - 1) * total * np.log(total)

    own = likelihood(counts)
    losses = np.array([own + mine - likelihood(counts + row) for row, mine in zip(counts, own)])
    np.fill_diagonal(losses, np.inf)
    live = np.ones(len(counts), bool)
    while live.sum() > rank:
        kept, gone = np.unravel_index(losses.argmin(), losses.shape)
        counts[kept] += counts[gone]
        live[gone], own[kept] = False, likelihood(counts[[kept]])[0]
        renewed = np.where(live, own + own[kept] - likelihood(counts + counts[kept]), np.inf)
        losses[kept] = losses[:, kept] = renewed
        losses[gone] = losses[:, gone] = losses[kept, kept] = np.inf
    first, *rest = np.split(counts[live], edges, axis=1)
    return [first, *(part / (part.sum(axis=1, keepdims=True) + 1e-300) for part in rest)]


def _multiply_up(tensor: SparseTensor, factors: Factors, track: Track) -> Factors:
    """Multiplicative updates, overshot for as long as the loss keeps falling."""
    entries, values, floor = tensor.entries, tensor.values, 1e-10 * tensor.mean
    lowest, overshoot = np.inf, 1.0
    while True:
        trial = list(factors)
        for mode in range(len(trial)):
            track.monitor.check_stop()
            ratios = entries.product(values, entries.table(trial), mode, floor)
            ratios /= np.maximum(tensor.as_zeros(MODEL_SUM, trial, trial)[1][mode], 1e-200)
            updated = trial[mode] * np.minimum(ratios, 1e12) ** overshoot
            # A loading that reached zero could never return.
            trial[mode] = np.maximum(updated, 1e-9 * updated.mean(axis=1, keepdims=True) + 1e-100)
        logs = np.log(entries.model(entries.table(trial)) + floor)
        loss = (tensor.as_zeros(MODEL_SUM, trial, None)[0] - values @ logs) / values.sum()
        if not loss < lowest and overshoot > 1:
            overshoot = 1.0
            continue
        factors, lowest, overshoot = trial, loss, min(overshoot + 0.15, 1.8)
        if not track.report(loss, list):
            return factors

"""Gaussian mixtures of five shapes, and the EM iteration from sums over blocks of points.

It is not scikit-learn's EM, which cannot report each step, be stopped, or read a cloud in parts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf, log, pi

import numpy as np

from tensorviz.solvers.monitor import Track
from tensorviz.tensors.cloud import Block, Cloud
from tensorviz.tensors.kruskal import Factors

EQUAL, SPHERES, DIAGONAL, TIED, FULL = "equal spheres", "spheres", "diagonal", "tied", "full"
SHAPES = {
    EQUAL: "round clusters of one size",
    SPHERES: "round clusters, each of its own size",
    DIAGONAL: "clusters stretched along the columns",
    TIED: "stretched clusters of one shape",
    FULL: "stretched clusters, each of its own shape",
}


@dataclass(frozen=True)
class Sums:
    """All that an M step needs to know of some points."""

    counts: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray
    log_likelihood: float = 0.0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(a + b for a, b in zip(vars(self).values(), vars(other).values())))

    def __mul__(self, scale: float) -> "Sums":
        return Sums(*(part * scale for part in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Gaussians:
    shape: str
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    """A number a component for spheres, a row if diagonal, a matrix if full, one matrix if tied."""

    @property
    def variances(self) -> np.ndarray:
        """Component × column."""
        own = self.covariances
        own = np.diagonal(own, axis1=1, axis2=2) if own.ndim == 3 else own.reshape(len(own), -1)
        return np.broadcast_to(own, self.means.shape)

    @property
    def parameters(self) -> int:
        count, size = self.means.shape
        matrix = size * (size + 1) // 2
        spreads = {EQUAL: 1, SPHERES: count, DIAGONAL: count * size, TIED: matrix}
        return count - 1 + count * size + spreads.get(self.shape, count * matrix)

    def log_densities(self, block: Block) -> np.ndarray:
        """Component × point, with the weights."""
        points, means, size = block.values, self.means, self.means.shape[1]
        if self.covariances.ndim == 3:
            whiten, log_sizes = self._whitening
            if self.shape == TIED:
                white = Block(points @ whiten[0].T)
                distances = squared_distances(means @ whiten[0].T, white)
            else:
                whites = (w @ (points - mean).T for w, mean in zip(whiten, means))
                distances = np.array([np.einsum("np,np->p", white, white) for white in whites])
        elif self.covariances.ndim == 2:
            inverse, log_sizes = 1 / self.covariances, np.log(self.covariances).sum(axis=1)
            distances = inverse @ (points * points).T - (2 * means * inverse) @ points.T
            distances += np.vecdot(means * inverse, means)[:, None]
        else:
            distances, log_sizes = squared_distances(means, block), size * np.log(self.covariances)
            distances *= 1 / self.covariances[:, None]
        distances += (log_sizes + size * log(2 * pi) - 2 * np.log(self.weights))[:, None]
        distances *= -0.5
        return distances

    def memberships(self, block: Block) -> tuple[np.ndarray, float]:
        """Each point's probability of each component, and the log-likelihood of them all."""
        shares = self.log_densities(block)
        peaks = shares.max(axis=0)
        shares -= peaks
        # Far smaller shares would be denormal numbers, which are very slow.
        np.exp(np.maximum(shares, -100, out=shares), out=shares)
        totals = shares.sum(axis=0)
        shares *= 1 / totals
        return shares, float(peaks.sum() + np.log(totals).sum())

    def expect(self, shape: str, block: Block) -> Sums:
        return summed(shape, block, *self.memberships(block))

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        lower = np.linalg.cholesky(self.covariances)
        return np.linalg.inv(lower), 2 * np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1)


def squared_distances(centres: np.ndarray, block: Block) -> np.ndarray:
    distances = (-2 * centres) @ block.values.T
    distances += block.norms
    distances += np.vecdot(centres, centres)[:, None]
    return distances


def summed(shape: str, block: Block, shares: np.ndarray, log_likelihood: float = 0.0) -> Sums:
    points = block.values
    if shape == FULL:
        seconds = np.array([(points.T * share) @ points for share in shares])
    elif shape == TIED:
        seconds = (points.T @ points)[None]
    else:
        seconds = shares @ (points * points if shape == DIAGONAL else block.norms)
    return Sums(shares.sum(axis=1), shares @ points, seconds, log_likelihood)


def maximize(shape: str, sums: Sums, cloud: Cloud) -> Gaussians:
    """The M step. Small clusters borrow from the pooled spread, so that none can collapse."""
    counts = sums.counts + 1e-10
    means, size = sums.firsts / counts[:, None], cloud.size
    if shape == FULL:
        scatter = sums.seconds - sums.firsts[:, :, None] * means[:, None, :]
    elif shape == TIED:
        scatter = sums.seconds - sums.firsts.T @ means
    elif shape == DIAGONAL:
        scatter = sums.seconds - sums.firsts * means
    else:
        scatter = (sums.seconds - np.vecdot(sums.firsts, means)) / size
    covariances = scatter.sum(axis=0, keepdims=True) / counts.sum()
    if shape not in (EQUAL, TIED):
        needed = size + 1 if shape == FULL else 2
        own = counts.reshape(-1, *[1] * (scatter.ndim - 1))
        borrowed = needed**2 / (own + needed)
        covariances = (scatter + borrowed * covariances) / (own + borrowed)
    if scatter.ndim == 3:
        covariances = covariances + np.diag(cloud.floors)
    elif scatter.ndim == 2:
        covariances = covariances + cloud.floors
    else:
        covariances = np.resize(np.maximum(covariances, 1e-13), len(counts))
    return Gaussians(shape, counts / counts.sum(), means, covariances)


def from_shares(shape: str, cloud: Cloud, shares: np.ndarray) -> Gaussians:
    """The mixture whose components take these shares of the points."""
    edges = np.cumsum([len(block.values) for block in cloud.blocks])
    parts = dict(zip(cloud.blocks, np.split(shares, edges, axis=1)))
    return maximize(shape, cloud.total(lambda block: summed(shape, block, parts[block])), cloud)


def from_centres(shape: str, cloud: Cloud, centres: np.ndarray) -> Gaussians:
    """The mixture in which each point belongs to its nearest centre."""

    def nearest(block: Block) -> Sums:
        labels = squared_distances(centres, block).argmin(axis=0)
        return summed(shape, block, (labels == np.c_[: len(centres)]).astype(float))

    return maximize(shape, cloud.total(nearest), cloud)


def shares_of(model: Gaussians, cloud: Cloud) -> np.ndarray:
    return np.concatenate([model.memberships(block)[0] for block in cloud.blocks], axis=1)


@dataclass(frozen=True)
class Fit:
    model: Gaussians
    error: float
    """The negative log-likelihood of a point."""
    track: Track
    sums: Sums

    def bic(self, count: int) -> float:
        return 2 * count * self.error + self.model.parameters * log(count)


def em(
    model: Gaussians,
    cloud: Cloud,
    track: Track,
    show: Callable[[Gaussians], Factors] | None = None,
    sample: Cloud | None = None,
) -> Fit:
    """Iterate until the track ends. The error is that of the last model but one.

    With a sample, each pass over the cloud is followed by many steps on that.
    """
    error = inf
    while True:
        sums = cloud.total(partial(model.expect, model.shape))
        before, error = error, -sums.log_likelihood / cloud.count
        goes_on = track.report(error, partial(show, model) if show else list)
        if error > before + track.tolerance and sample is not None:  # The sample misled.
            sample, goes_on, track.errors = None, True, [error]
        model = _leap(model, sums, cloud, sample) if sample else maximize(model.shape, sums, cloud)
        if not goes_on:
            return Fit(model, error, track, sums)


def _leap(anchor: Gaussians, exact: Sums, cloud: Cloud, sample: Cloud) -> Gaussians:
    """EM on the cloud's sums at one model, plus the change that the sample shows from there."""
    shape, scale = anchor.shape, cloud.count / sample.count
    offset = exact + sample.total(partial(anchor.expect, shape)) * -scale
    model = maximize(shape, exact, cloud)
    for _ in range(50):
        sums = offset + sample.total(partial(model.expect, shape)) * scale
        if (np.abs(sums.counts - exact.counts) > 0.3 * exact.counts).any():
            break
        last, model = model, maximize(shape, sums, cloud)
        spread = model.covariances
        if (np.linalg.eigvalsh(spread) if spread.ndim == 3 else spread).min() <= 1e-13:
            return last
        if ((model.means - last.means) ** 2 / model.variances).max() < 1e-3 / cloud.count:
            break
    return model

"""Where the means may lie: from a debiased moment, or from points spread over the cloud."""

import numpy as np

from tensorviz.solvers.descent import lbfgs
from tensorviz.solvers.mixture.em import EQUAL, from_centres, squared_distances
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.solvers.symmetric import ExactObjective, first_vectors
from tensorviz.tensors.cloud import Block, Cloud
from tensorviz.tensors.hosvd import orthonormal
from tensorviz.tensors.symmetric import debiased


class Subspace:
    """A centred cloud along its leading principal directions, which span the means."""

    def __init__(self, points: np.ndarray, width: int, rng: np.random.Generator) -> None:
        count, size = points.shape
        self.size, width = size, min(width, size)
        if size > max(300, 8 * width):
            basis = rng.standard_normal((width + 6, size))
            for _ in range(3):
                basis = orthonormal(Cloud(points).total(lambda b: basis @ b.values.T @ b.values))  # noqa: B023
            coordinates = (basis @ points.T).T
            total = float(np.vdot(points, points)) / count
        else:
            basis, coordinates = np.eye(size), points
        variances, axes = np.linalg.eigh(coordinates.T @ coordinates / count)
        if len(basis) == size:
            total = variances.sum()
        axes, self.variances = axes[:, ::-1][:, :width], np.maximum(variances[::-1][:width], 1e-14)
        self.basis, self.cloud = axes.T @ basis, Cloud(coordinates @ axes)
        self._total = total

    def noise(self, kept: int) -> float:
        """The mean variance beyond the first few directions."""
        return max(self._total - self.variances[:kept].sum(), 0) / (self.size - kept)


def moment_means(
    space: Subspace, count: int, order: int, start: int, rng: np.random.Generator, monitor: Monitor
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and means in the subspace, from the debiased moment of the whitened points.

    A last coordinate that is always 1 tells a mean's length from its weight.
    """
    kept = min(count - 1, space.cloud.size)
    if kept < space.size:
        noise = space.noise(kept)
    else:  # No direction is free of the means, so measure the noise around rough centres.
        noise = from_centres(
            EQUAL, space.cloud, spread_centres(space.cloud, count, rng)
        ).covariances[0]
    variances = space.variances[:kept]
    lengths = np.sqrt(np.maximum(variances - noise, 0.05 * variances))
    white = np.c_[space.cloud.values[:, :kept] / lengths, np.ones(space.cloud.count)]
    tensor = debiased(white, np.r_[noise / lengths**2, 0], order)
    objective = ExactObjective(tensor, count)
    if start == 1 and count == kept + 1:
        vectors = first_vectors(tensor, count, start, rng)
    else:
        vectors = spread_centres(Cloud(white), count, rng)
    x = lbfgs(objective, objective.start(vectors), Track(monitor, None, "", 1e-5, 60))
    weights, vectors = objective.unpack(x)
    last = np.where(np.abs(vectors[:, -1]) < 1e-6, 1e-6, vectors[:, -1])
    means = np.zeros((count, space.cloud.size))
    means[:, :kept] = vectors[:, :-1] / last[:, None] * lengths
    weights = np.maximum(weights * last**order, 1e-6)
    return weights / weights.sum(), means


def spread_centres(cloud: Cloud, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: each new centre is the best of a few points far from the earlier ones."""
    block = Block(cloud.sample(100 * count + 1000, rng).values)
    centres = [block.values[rng.integers(len(block.values))]]
    nearest = squared_distances(centres[0][None], block)[0]
    for _ in range(count - 1):
        reach = np.cumsum(np.maximum(nearest, 0) + 1e-300)
        drawn = block.values[np.searchsorted(reach, rng.random(6) * reach[-1])]
        options = np.minimum(squared_distances(drawn, block), nearest)
        best = options.sum(axis=1).argmin()
        centres.append(drawn[best])
        nearest = options[best]
    return np.array(centres)

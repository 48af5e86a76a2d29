"""Models to start from."""

from collections.abc import Sequence

import numpy as np

from tensorviz.tensors.base import Tensor
from tensorviz.tensors.kruskal import Factors, absorb, hadamard, inner_products, normalize
from tensorviz.tensors.sparse import SparseTensor


def random_start(
    tensor: Tensor, rank: int, nonnegative: Sequence[bool], rng: np.random.Generator
) -> Factors:
    """Random factors on the data's scale."""
    factors = [
        rng.random((rank, size)) ** 2 if positive else rng.standard_normal((rank, size))
        for size, positive in zip(tensor.shape, nonnegative)
    ]
    factors[0] *= 0.5 * np.sqrt(tensor.sum_squares / inner_products(factors, factors).sum())
    return factors


def seeded_start(tensor: SparseTensor, rank: int, rng: np.random.Generator) -> Factors:
    """Components that each begin around one nonzero, far from those before (as in k-means++).

    Random ones all begin alike, and often end with two sharing what a third has missed.
    """
    places = tensor.part(200_000, rng).entries.places()
    overall = [np.bincount(k, minlength=n) / len(k) for k, n in zip(places, tensor.shape)]
    factors = [np.empty((rank, size)) for size in tensor.shape]
    covered = np.zeros(places.shape[1])
    for j in range(rank):
        options = rng.integers(len(covered), size=4 * rank)
        near = (places == places[:, [options[covered[options].argmin()]]]).sum(axis=0) ** 2.0
        for _ in range(2):
            own = [np.bincount(k, near, n) / near.sum() for k, n in zip(places, tensor.shape)]
            lifts = [(a + 0.1 * b) / (b + 1e-100) for a, b in zip(own, overall)]
            scores = hadamard(lift[k] for lift, k in zip(lifts, places))
            near = 1.0 * (scores >= np.quantile(scores, 1 - 1 / rank))
        covered = np.maximum(covered, scores / scores[near > 0].mean())
        for factor, a, b in zip(factors, own, overall):
            factor[j] = (a + 0.2 * b) * rng.uniform(0.8, 1.2, len(a)) + 1e-9 / len(a)
    return factors


def algebraic_start(array: np.ndarray, rank: int) -> Factors | None:
    """The direct solution from the eigenvectors of two slices, where two modes reach the rank.

    It is exact for noiseless data however collinear, and so begins beyond the swamps.
    """
    first, second, *rest = np.argsort(array.shape)[::-1]
    if array.shape[second] < rank or array.size == array.shape[first] * array.shape[second]:
        return None
    cube = array.transpose(first, second, *rest).astype(np.float64)
    cube = cube.reshape(*cube.shape[:2], -1)
    left, right, mixes = (_leading(cube, mode, n) for mode, n in enumerate((rank, rank, 2)))
    one, two = left @ np.moveaxis(cube @ mixes.T, 2, 0) @ right.T
    values, vectors = np.linalg.eig(two @ np.linalg.pinv(one))
    # A complex pair spans a real plane, from which the iteration can go on.
    vectors = np.where(values.imag < 0, vectors.imag, vectors.real)
    terms = np.linalg.pinv(vectors) @ left @ cube.reshape(len(cube), -1)
    factors = {first: vectors.T @ left}
    for mode in [second, *rest[:-1]]:
        terms = terms.reshape(rank, array.shape[mode], -1)
        factors[mode] = np.linalg.svd(terms, full_matrices=False).U[:, :, 0]
        terms = (factors[mode][:, None] @ terms)[:, 0]
    factors[rest[-1]] = terms
    return absorb(*normalize([factors[mode] for mode in range(array.ndim)]))


def feasible(factors: Factors, nonnegative: Sequence[bool]) -> Factors:
    """A nearby model within the constraints: signs turned the better way, then clipped."""
    factors = list(factors)
    spare = nonnegative.index(False) if False in nonnegative else 0
    for mode in np.flatnonzero(nonnegative):
        signs = np.where((factors[mode] ** 3).sum(axis=1, keepdims=True) < 0, -1, 1)
        factors[mode] = factors[mode] * signs
        factors[spare] = factors[spare] * signs
    return [np.maximum(f, 0) if positive else f for f, positive in zip(factors, nonnegative)]


def _leading(cube: np.ndarray, mode: int, count: int) -> np.ndarray:
    matrix = np.moveaxis(cube, mode, 0).reshape(cube.shape[mode], -1)
    if len(matrix) > matrix.shape[1]:
        return np.linalg.svd(matrix, full_matrices=False).U.T[:count]
    return np.linalg.eigh(matrix @ matrix.T).eigenvectors.T[::-1][:count]

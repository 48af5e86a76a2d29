"""Arithmetic on CP models that never forms their entries.

A model is a list with one array a mode, of shape (component, index), with the weights absorbed.
A batch of models has one more axis in front. Arrays are replaced, never changed in place, so
caches and snapshots can hold on to them.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

Factors = list[np.ndarray]


def khatri_rao(factors: Sequence[np.ndarray]) -> np.ndarray:
    """Each component's outer product, flattened with the last mode fastest."""
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), factors)


def full(factors: Factors) -> np.ndarray:
    shape = [factor.shape[1] for factor in factors]
    split = min(range(1, len(shape)), key=lambda k: np.prod(shape[:k]) + np.prod(shape[k:]))
    return (khatri_rao(factors[:split]).T @ khatri_rao(factors[split:])).reshape(shape)


def hadamard(arrays: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(np.multiply, arrays)


def inner_products(left: Factors, right: Factors, skip: int | None = None) -> np.ndarray:
    """The inner product of each component of `left` with each of `right`, leaving out one mode."""
    return hadamard(a @ b.mT for mode, (a, b) in enumerate(zip(left, right)) if mode != skip)


def power_sum(factors: Factors, power: int) -> tuple[float, Factors]:
    """The sum of a model's entries or of their squares, and its gradient."""
    ones = [np.ones((1, factor.shape[1])) for factor in factors]
    partner = factors if power == 2 else ones
    halves = [inner_products(factors, partner, skip=k) @ own for k, own in enumerate(partner)]
    return float(np.vdot(halves[0], factors[0])), [power * half for half in halves]


def stack(models: Sequence[Factors]) -> Factors:
    return [np.stack(mode) for mode in zip(*models)]


def select(factors: Factors, index: int | slice | list[int] | np.ndarray) -> Factors:
    """Some models of a batch, or some components of a model."""
    return [factor[index] for factor in factors]


def normalize(factors: Factors) -> tuple[np.ndarray, Factors]:
    """Weights and unit vectors. A zero vector becomes a constant one, with weight zero."""
    norms = [np.linalg.norm(factor, axis=1, keepdims=True) for factor in factors]
    units = [
        np.divide(factor, norm, out=np.full(factor.shape, factor.shape[1] ** -0.5), where=norm > 0)
        for factor, norm in zip(factors, norms)
    ]
    return hadamard(norms)[:, 0], units


def absorb(weights: np.ndarray, units: Factors, mode: int = 0) -> Factors:
    return [unit * weights[:, None] if k == mode else unit for k, unit in enumerate(units)]


def congruence(left: Factors, right: Factors) -> np.ndarray:
    """The cosine between each component of `left` and each of `right`."""
    return inner_products(normalize(left)[1], normalize(right)[1])


def unique_energy(factors: Factors) -> np.ndarray:
    """The squared error that dropping a component adds once one mode is refitted without it.

    The shape is (refitted mode, component). It is small for weak and for redundant components.
    """
    weights, units = normalize(factors)
    grams = np.stack([inner_products(units, units, skip=mode) for mode in range(len(units))])
    inverses = np.linalg.inv(grams + 1e-14 * len(weights) * np.eye(len(weights)))
    return weights**2 / np.abs(np.diagonal(inverses, axis1=1, axis2=2))


def match(factors: Factors, reference: Factors) -> tuple[np.ndarray, np.ndarray]:
    """Indices into `reference` and into `factors` that pair the most similar components."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(np.abs(congruence(reference, factors)), maximize=True)


def align(weights: np.ndarray, units: Factors, reference: Factors) -> tuple[np.ndarray, Factors]:
    """The same model with its components in the order, and with the signs, nearest `reference`.

    Components without a partner come last.
    """
    partners, order = match(units, reference)
    order = np.concatenate([order, np.setdiff1d(np.arange(len(weights)), order)])
    units = select(units, order)
    agreement = np.ones((len(units), len(weights)))
    for mode, (unit, other) in enumerate(zip(units, reference)):
        agreement[mode, : len(partners)] = (unit[: len(partners)] * other[partners]).sum(axis=1)
    signs = np.where(agreement < 0, -1, 1)
    # Signs may only turn in pairs, so the least certain one gives way.
    signs[np.abs(agreement).argmin(axis=0), np.arange(len(weights))] *= signs.prod(axis=0)
    return weights[order], [unit * sign[:, None] for unit, sign in zip(units, signs)]

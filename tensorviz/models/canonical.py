"""One form for each CP model, and what its components say about their own trustworthiness."""

from collections.abc import Sequence

import numpy as np

from tensorviz.tensors import kruskal
from tensorviz.tensors.kruskal import Factors

REDUNDANT = 1e-12  # A share of the model's energy that is lost in rounding.


def canonical(factors: Factors, nonnegative: Sequence[bool]) -> tuple[np.ndarray, Factors]:
    """Weights in falling order, and unit vectors that point mostly upward.

    The first mode that may be negative carries whatever sign is left over.
    """
    if is_matrix(factors) and not any(nonnegative):
        factors = _principal_axes(factors)
    weights, units = _merge_redundant(factors, nonnegative)
    free = [mode for mode, positive in enumerate(nonnegative) if not positive]
    for mode in free[1:]:
        signs = np.where((units[mode] * np.abs(units[mode])).sum(1, keepdims=True) < 0, -1, 1)
        units[mode], units[free[0]] = units[mode] * signs, units[free[0]] * signs
    order = np.argsort(-weights, kind="stable")
    return weights[order], kruskal.select(units, order)


def is_matrix(factors: Factors) -> bool:
    return sum(factor.shape[1] > 1 for factor in factors) <= 2


def diverging_components(weights: np.ndarray, units: Factors) -> list[int]:
    """Components, counted from 1, that largely cancel each other."""
    cosines = kruskal.inner_products(units, units)
    overlaps = np.outer(weights, weights) * cosines
    pair_energy = np.add.outer(weights**2, weights**2)
    in_pair = (2 * overlaps < -0.85 * pair_energy).any(axis=1)
    # Three or more can cancel with no pair opposed. Each is then larger than the whole model.
    oversized = weights**2 > 4 * overlaps.sum()
    found = np.flatnonzero(in_pair | oversized)
    return (found + 1).tolist() if len(found) > 1 else []


def diverging_note(components: list[int], advice: str) -> str:
    names = ", ".join(map(str, components[:-1])) + f" and {components[-1]}"
    return (
        f"Components {names} are diverging: they grow and cancel each other, so they are not "
        f"findings. {advice}"
    )


def _principal_axes(factors: Factors) -> Factors:
    """Any rotation of a matrix's components fits alike, so take that of the SVD."""
    modes = np.argsort([-factor.shape[1] for factor in factors], kind="stable")
    scalars = np.prod([np.ones((len(factors[0]), 1)), *(factors[k] for k in modes[2:])], axis=0)
    (left, a), (right, b) = (
        np.linalg.qr(f.T) for f in (factors[modes[0]] * scalars, factors[modes[1]])
    )
    u, values, vt = np.linalg.svd(a @ b.T, full_matrices=False)
    rotated = [np.ones_like(factor) for factor in factors]
    padding = ((0, len(scalars) - len(values)), (0, 0))
    rotated[modes[0]] = np.pad((left @ u * values).T, padding)
    rotated[modes[1]] = np.pad(vt @ right.T, padding)
    return rotated


def _merge_redundant(factors: Factors, nonnegative: Sequence[bool]) -> tuple[np.ndarray, Factors]:
    """Give weight zero to components whose part the others can take without any loss."""
    weights, units = kruskal.normalize(factors)
    negligible = REDUNDANT * kruskal.inner_products(factors, factors).sum()
    while len(live := np.flatnonzero(weights)) > 1:
        model = kruskal.select(kruskal.absorb(weights, units), live)
        energies = kruskal.unique_energy(model)
        for mode, spare in np.argwhere(energies <= negligible):
            kept = np.delete(live, spare)
            others = kruskal.select(units, kept)
            gram = kruskal.inner_products(others, others, skip=mode)
            product = kruskal.inner_products(others, model, skip=mode) @ model[mode]
            refitted = np.linalg.lstsq(gram, product)[0]
            if nonnegative[mode]:
                if refitted.min() < -1e-7 * refitted.max():
                    continue
                refitted = np.maximum(refitted, 0)
            weights[kept], (units[mode][kept],) = kruskal.normalize([refitted])
            weights[live[spare]] = 0
            break
        else:
            break
    return weights, units

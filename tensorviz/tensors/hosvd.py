"""Compression of a dense array onto a few orthonormal directions in each mode."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from math import prod
from operator import iadd

import numpy as np

from tensorviz.tensors.unfolding import Unfolding, memory_order, mode_product

Bases = dict[int, np.ndarray]
"""For each compressed mode, orthonormal rows."""


def orthonormal(rows: np.ndarray) -> np.ndarray:
    return np.linalg.qr(rows.T).Q.T


def project(array: np.ndarray, bases: Mapping[int, np.ndarray]) -> np.ndarray:
    """The array's coordinates in the bases."""
    modes = _cheapest_first(array, bases)
    if len(modes) < 2 or array.size < 2**20 or _is_small(array, bases, modes[:1]):
        return _multiply(array, bases)
    # The first product alone would be large, so go through the array a part at a time.
    outer = next(mode for mode in memory_order(array) if array.shape[mode] > 1)
    others = {mode: basis for mode, basis in bases.items() if mode != outer}
    count = min(8, array.shape[outer])
    parts = (_multiply(part, others) for part in np.array_split(array, count, axis=outer))
    if outer not in bases:
        return np.concatenate(list(parts), axis=outer)
    columns = np.array_split(bases[outer], count, axis=1)
    return reduce(iadd, (mode_product(part, own, outer) for part, own in zip(parts, columns)))


def sequential(
    array: np.ndarray, modes: Iterable[int], basis_of: Callable[[Unfolding], np.ndarray]
) -> tuple[np.ndarray, Bases]:
    """Sequentially truncated HOSVD: each mode's basis is found in what the earlier ones left."""
    bases = {}
    for mode in modes:
        bases[mode] = basis_of(Unfolding(array, [mode]))
        array = mode_product(array, bases[mode], mode)
    return array, bases


def iterated(unfolding: Unfolding, guess: np.ndarray) -> np.ndarray:
    """One step of subspace iteration towards the leading directions."""
    return orthonormal(unfolding.contract_columns(unfolding.contract_rows(guess)))


def axes_of(unfolding: Unfolding, precise: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Left singular vectors as rows, and squared singular values. A Gram matrix is quicker."""
    if precise or unfolding.rows > unfolding.columns:
        matrix = np.hstack(list(unfolding.slabs), dtype=float)
        axes, values, _ = np.linalg.svd(matrix, full_matrices=False)
        return axes.T, values**2
    energies, axes = np.linalg.eigh(unfolding.gram())
    return axes.T[::-1], np.maximum(energies[::-1], 0)


def truncate(array: np.ndarray, guesses: Mapping[int, np.ndarray]) -> tuple[np.ndarray, Bases]:
    modes = _cheapest_first(array, guesses)
    return sequential(array, modes, lambda u: iterated(u, guesses[u.modes[0]]))


def improve(array: np.ndarray, bases: Bases, passes: int) -> tuple[np.ndarray, Bases]:
    """The core and better bases. Each pass holds some bases and renews the others.

    The bases given may be random, and `passes` is then at least 2.
    """
    held: list[int] = []
    for _ in range(passes):
        free = _cheapest_first(array, {k: basis for k, basis in bases.items() if k not in held})
        most = len(free) if held else (len(free) + 1) // 2
        count = next((n for n in range(1, most) if _is_small(array, bases, free[:n])), most)
        held = free[:count]
        core, renewed = truncate(
            project(array, {mode: bases[mode] for mode in held}),
            {mode: basis for mode, basis in bases.items() if mode not in held},
        )
        bases = bases | renewed
    return core, bases


def contract(
    array: np.ndarray, bases: list[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The core, and for each mode the array's product with a Tucker model in all other modes.

    With the core itself for `weights`, those products are a step of subspace iteration.
    """
    # A mode that its basis would lengthen, as in a thin chunk, shortens the weights instead.
    wide = {k: basis for k, basis in enumerate(bases) if len(basis) < array.shape[k]}
    first = _cheapest_first(array, wide)[:1]
    shrunk, products = _multiply(array, {k: wide[k] for k in first}), []
    for mode in range(array.ndim):
        others = [k for k in range(array.ndim) if k != mode]
        source, done = (array, []) if mode in first else (shrunk, first)
        part = _multiply(source, {k: wide[k] for k in others if k in wide and k not in done})
        own = _multiply(weights, {k: bases[k].T for k in others if k not in wide})
        products.append(np.tensordot(own, part, (others, others)))
    return _multiply(shrunk, {k: b for k, b in enumerate(bases) if k not in first}), products


def carried_over(
    core: np.ndarray, bases: list[np.ndarray], directions: list[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """New bases along some directions, and as much of a core as lies in them."""
    new = list(map(orthonormal, directions))
    return new, _multiply(core, {k: new[k] @ basis.T for k, basis in enumerate(bases)})


def _multiply(array: np.ndarray, bases: Mapping[int, np.ndarray]) -> np.ndarray:
    for mode in _cheapest_first(array, bases):
        array = mode_product(array, bases[mode], mode)
    return array


def _is_small(array: np.ndarray, bases: Mapping[int, np.ndarray], modes: Iterable[int]) -> bool:
    """Whether the product over these modes takes little memory beside the array."""
    return 8 * _shrinkage(bases, modes) < 0.15 * array.itemsize


def _shrinkage(bases: Mapping[int, np.ndarray], modes: Iterable[int]) -> float:
    return prod(len(bases[mode]) / bases[mode].shape[1] for mode in modes)


def _cheapest_first(array: np.ndarray, bases: Mapping[int, np.ndarray]) -> list[int]:
    """Modes that shrink much, and lie at an end of memory where one product serves, go first."""
    inner = memory_order(array)[1:-1]
    return sorted(bases, key=lambda mode: _shrinkage(bases, [mode]) * (3 if mode in inner else 1))

"""The least-squares update of one factor, for a batch of models."""

import numpy as np

RIDGE = 1e-13  # Relative to the diagonal: singular systems stay solvable at every scale.
TINY = 1e-290


def solve_free(gram: np.ndarray, product: np.ndarray) -> np.ndarray:
    gram = gram.copy()
    diagonal = gram.reshape(-1, gram.shape[-1] ** 2)[:, :: gram.shape[-1] + 1]
    diagonal *= 1 + RIDGE
    diagonal += TINY
    if gram.ndim == 3:
        return np.linalg.solve(gram, product)
    return np.ascontiguousarray(np.linalg.solve(gram, product.mT[..., None])[..., 0].mT)


def solve_nonnegative(
    gram: np.ndarray, product: np.ndarray, factor: np.ndarray, rounds: int
) -> np.ndarray:
    """Rounds of exact updates of one component at a time (HALS), from `factor`."""
    rank = gram.shape[-1]
    diagonal = np.diagonal(gram, axis1=-2, axis2=-1)
    shared = gram.ndim == 3
    # A component that has died in another mode keeps its values here, so that it can return.
    alive = diagonal > 0
    scale = 1 / np.where(alive, diagonal, np.inf)
    coupling = gram * scale[..., None] - np.eye(rank)
    target = product * (scale[:, :, None] if shared else scale.mT)
    if not shared:
        coupling = np.ascontiguousarray(coupling.transpose(0, 2, 3, 1))
    factor = factor.copy()
    for _ in range(rounds):
        for j in range(rank):
            if shared:
                others = (coupling[:, j : j + 1] @ factor)[:, 0]
            else:
                others = np.einsum("sri,sri->si", coupling[:, j], factor)
            np.maximum(np.subtract(target[:, j], others, out=others), 0, out=factor[:, j])
    return factor


def explained(gram: np.ndarray, product: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """2⟨X, M⟩ − ‖M‖² for each model: how far it lowers the squared error."""
    fitted = gram @ factor if gram.ndim == 3 else np.einsum("sirq,sqi->sri", gram, factor)
    return np.einsum("sri,sri->s", factor, 2 * product - fitted)

"""Where to cut each mode of a sequentially truncated HOSVD."""

import numpy as np

from tensorviz.tensors import hosvd
from tensorviz.tensors.unfolding import Unfolding


class Cutter:
    """Chooses each mode's basis. What one mode leaves of the error's budget goes to the next."""

    def __init__(
        self,
        order: int,
        total: float,
        lost: float,
        ranks: list[int] | None,
        error: float | None,
        rng: np.random.Generator | None,
    ) -> None:
        self.energies: dict[int, np.ndarray] = {}
        self.lost, self._order, self._total = lost, order, total
        self._ranks, self._rng, self._budget = ranks, rng, (error or 0) ** 2 * total

    def basis(self, unfolding: Unfolding) -> np.ndarray:
        mode, left = unfolding.modes[0], self._total - self.lost
        allowed = max(self._budget - self.lost, 0) / (self._order - len(self.energies))
        width = self._ranks[mode] + 10 if self._ranks else 20
        while self._rng is not None and 3 * width < min(unfolding.rows, unfolding.columns):
            sketch = self._rng.standard_normal((width, unfolding.rows))
            sketch = hosvd.iterated(unfolding, hosvd.iterated(unfolding, sketch))
            axes, energies = hosvd.axes_of(Unfolding(unfolding.contract_rows(sketch), [0]))
            axes, unseen = axes @ sketch, max(left - energies.sum(), 0)
            if self._ranks or unseen + energies[-5:].sum() + 1e-14 * left <= allowed:
                break
            width *= 2
        else:
            (axes, energies), unseen = hosvd.axes_of(unfolding, 0 < allowed < 1e-12 * left), 0.0
        tails = np.append(energies[::-1].cumsum()[::-1], 0)[1:] + unseen
        rank = (
            min(self._ranks[mode], len(axes)) if self._ranks else int((tails > allowed).sum()) + 1
        )
        self.energies[mode], self.lost = energies, self.lost + tails[rank - 1]
        return axes[:rank]

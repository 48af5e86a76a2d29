"""`compress`: a Tucker model, with a small core and an orthonormal basis for each mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod, sqrt
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.models.decomposition import coords_of, label_factors
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary
from tensorviz.tensors import hosvd
from tensorviz.tensors.dense import DenseTensor, sum_of_squares
from tensorviz.tensors.intake import as_labelled, as_tensor, mode_position, shape_text
from tensorviz.tensors.unfolding import Unfolding


@dataclass(frozen=True, repr=False, eq=False)
class Tucker(Saveable):
    core: np.ndarray
    factors: dict[str, xr.DataArray]
    """For each mode, index × component with orthonormal columns."""
    error: float
    """‖X − model‖ / ‖X‖."""
    spectra: dict[str, np.ndarray]
    """The singular values of each mode when its turn came, as shares of ‖X‖."""
    method: str
    seed: int

    @property
    def ranks(self) -> tuple[int, ...]:
        return self.core.shape

    @property
    def fit(self) -> float:
        return 1 - self.error

    @property
    def ratio(self) -> float:
        """How many entries the data has for each number in the model."""
        return self._ratio(self.ranks)

    def reconstruct(self) -> xr.DataArray:
        bases = {mode: factor.values for mode, factor in enumerate(self.factors.values())}
        return xr.DataArray(
            hosvd.project(self.core, bases), coords_of(self.factors), list(self.factors)
        )

    def tradeoff(self) -> pd.DataFrame:
        """The exact error and ratio of the smaller models inside this one, best steps first."""
        kept = (self.core / np.abs(self.core).max()) ** 2
        for mode in range(kept.ndim):
            kept = kept.cumsum(axis=mode)
        kept *= (1 - self.error**2) / kept.max()
        path, steps = [np.ones(kept.ndim, int)], [*np.eye(kept.ndim, dtype=int), 1]

        def worth(ranks: np.ndarray) -> float:
            cost = 1 / self._ratio(ranks) - 1 / self._ratio(path[-1])
            return (kept[*ranks - 1] - kept[*path[-1] - 1]) / cost if cost else -np.inf

        while tuple(path[-1]) != self.ranks:
            path.append(max((np.minimum(path[-1] + step, self.ranks) for step in steps), key=worth))
        rows = [
            (
                shape_text(ranks.tolist()),
                self._ratio(ranks),
                sqrt(max(1 - kept[*ranks - 1], self.error**2)),
            )
            for ranks in path
        ]
        return pd.DataFrame(rows, columns=["ranks", "ratio", "error"])

    def summary(self) -> Summary:
        facts = {
            "Error": f"{self.error:.6g}",
            "Ratio": f"{self.ratio:,.1f} to 1",
            "Method": self.method,
        }
        sizes = [len(factor) for factor in self.factors.values()]
        table = pd.DataFrame({"mode": list(self.factors), "size": sizes, "rank": self.ranks})
        return Summary(f"Tucker model of ranks {shape_text(self.ranks)}", facts, table)

    def _ratio(self, ranks: Any) -> float:
        sizes = [len(factor) for factor in self.factors.values()]
        return prod(sizes) / float(prod(ranks) + np.dot(sizes, ranks))


def compress(
    data: Any,
    ranks: int | Sequence[int] | Mapping[str, int] | None = None,
    *,
    error: float | None = None,
    randomized: bool = False,
    seed: int = 0,
) -> Tucker:
    """Compress a complete dense tensor by sequentially truncated HOSVD.

    Give either `ranks` (one for all modes, one each, or a mapping from some modes) or `error`, a
    bound on the relative error. `randomized` is quicker where the ranks are far below the sizes.
    """
    data, seed = as_labelled(data), whole_number("seed", seed, least=0)
    if (ranks is None) == (error is None):
        raise InputError("Give either ranks or error, as in ranks=(10, 5, 8) or error=0.1.")
    if error is not None and not 0 < error < 1:
        raise InputError(f"error must lie between 0 and 1, not {error!r}.")
    wanted = None if ranks is None else _ranks(ranks, data)
    tensor, unit = as_tensor(data)
    if not isinstance(tensor, DenseTensor) or not tensor.complete:
        raise InputError(
            "Compression needs dense data with no missing entry. Make sparse data dense with "
            ".as_numpy(), or fill gaps from the reconstruct() of a tv.decompose model."
        )
    cutter = _Cutter(tensor, wanted, error, np.random.default_rng(seed) if randomized else None)
    modes = sorted(range(data.ndim), key=lambda k: (wanted[k] if wanted else 1) / data.shape[k])
    core, bases = hosvd.sequential(tensor.values, modes, cutter.basis)
    units = [bases[mode] for mode in range(data.ndim)]
    lost = max(tensor.sum_squares - sum_of_squares(core), 0)
    if lost < 1e-10 * tensor.sum_squares:  # A difference of large sums is no longer accurate.
        lost = cutter.lost
    names = [str(mode) for mode in data.dims]
    return Tucker(
        core=np.ascontiguousarray(core) * unit,
        factors=label_factors(units, data),
        error=sqrt(lost / tensor.sum_squares),
        spectra={
            name: np.sqrt(cutter.energies[k] / tensor.sum_squares) for k, name in enumerate(names)
        },
        method="randomized ST-HOSVD" if randomized else "ST-HOSVD",
        seed=seed,
    )


class _Cutter:
    """Chooses each mode's basis. What one mode leaves of the error's budget goes to the next."""

    def __init__(
        self,
        tensor: DenseTensor,
        ranks: list[int] | None,
        error: float | None,
        rng: np.random.Generator | None,
    ) -> None:
        self.energies: dict[int, np.ndarray] = {}
        self.lost = 0.0
        self._tensor, self._ranks, self._rng = tensor, ranks, rng
        self._budget = (error or 0) ** 2 * tensor.sum_squares

    def basis(self, unfolding: Unfolding) -> np.ndarray:
        mode, left = unfolding.modes[0], self._tensor.sum_squares - self.lost
        allowed = (self._budget - self.lost) / (len(self._tensor.shape) - len(self.energies))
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
        return axes[:rank] * np.where((axes[:rank] ** 3).sum(axis=1, keepdims=True) < 0, -1, 1)


def _ranks(ranks: Any, data: xr.DataArray) -> list[int]:
    if isinstance(ranks, Mapping):
        given = {mode_position(mode, data): rank for mode, rank in ranks.items()}
        ranks = [given.get(mode, size) for mode, size in enumerate(data.shape)]
    listed = list(ranks) if np.ndim(ranks) else [ranks] * data.ndim
    if len(listed) != data.ndim:
        raise InputError(f"The data has {data.ndim} modes, so give {data.ndim} ranks or one.")
    return [min(whole_number("each rank", rank), size) for rank, size in zip(listed, data.shape)]

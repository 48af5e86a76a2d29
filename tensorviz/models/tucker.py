"""`compress`: a Tucker model, with a small core and an orthonormal basis for each mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod, sqrt
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.models.decomposition import coords_of, label_factors
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, pass_facts
from tensorviz.passes import is_lazy
from tensorviz.solvers.checkpoint import Checkpoint
from tensorviz.solvers.monitor import Monitor
from tensorviz.solvers.progress import following_passes
from tensorviz.solvers.subspaces import Subspaces, small_core
from tensorviz.solvers.truncation import Cutter
from tensorviz.tensors import hosvd
from tensorviz.tensors.base import Stored
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.dense import DenseTensor, sum_of_squares
from tensorviz.tensors.intake import as_labelled, is_sparse, mode_position, shape_text
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.kruskal import hadamard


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
    passes: int = 0
    """How often data in chunks was read."""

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
        } | pass_facts(self.passes)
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
    checkpoint: str | PathLike | None = None,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> Tucker:
    """Compress a dense tensor by sequentially truncated HOSVD.

    Give either `ranks` (one for all modes, one each, or a mapping from some modes) or `error`, a
    bound on the relative error. `randomized` is quicker where the ranks are far below the sizes.
    Data in chunks or with gaps is first brought to a small core by subspace iteration, to which
    the last three settings apply as in `decompose`. Gaps need `ranks`.
    """
    data, seed = as_labelled(data), whole_number("seed", seed, least=0)
    if (ranks is None) == (error is None):
        raise InputError("Give either ranks or error, as in ranks=(10, 5, 8) or error=0.1.")
    if error is not None and not 0 < error < 1:
        raise InputError(f"error must lie between 0 and 1, not {error!r}.")
    if is_sparse(data):
        raise InputError("Compression needs dense data. Make it dense with .as_numpy().")
    wanted, monitor = None if ranks is None else _ranks(ranks, data), monitor or Monitor()
    with following_passes(monitor, progress):
        tensor, unit = as_tensor(data, width=int(checkpoint is not None))
        if isinstance(tensor, DenseTensor) and tensor.complete:
            small, method = (
                Subspaces(tensor.values, [], 0.0),
                "randomized " * randomized + "ST-HOSVD",
            )
        else:
            tensor = tensor if is_lazy(data) else ChunkedTensor(data.values / unit, 1)
            _check_gaps(tensor, data, error)
            if checkpoint is not None:
                settings = f"{shape_text(data.shape)}, Tucker, seed {seed}"
                monitor.checkpoint = Checkpoint(checkpoint, settings, tensor.fingerprint)
            small, method = small_core(tensor, wanted, error, seed, monitor), "subspace iteration"
    total = tensor.sum_squares if tensor.complete else sum_of_squares(small.core) + small.outside
    rng = np.random.default_rng(seed) if randomized else None
    cutter = Cutter(data.ndim, total, small.outside, wanted, error, rng)
    modes = sorted(range(data.ndim), key=lambda k: (wanted[k] if wanted else 1) / data.shape[k])
    core, bases = hosvd.sequential(small.core, modes, cutter.basis)
    units = [bases[k] @ small.bases[k] if small.bases else bases[k] for k in range(data.ndim)]
    signs = [np.where((rows**3).sum(axis=1) < 0, -1, 1) for rows in units]
    lost = max(total - sum_of_squares(core), 0)
    if lost < 1e-10 * total:  # A difference of large sums is no longer accurate.
        lost = cutter.lost
    return Tucker(
        core=np.ascontiguousarray(core * (unit * hadamard(np.ix_(*signs)))),
        factors=label_factors([rows * sign[:, None] for rows, sign in zip(units, signs)], data),
        error=sqrt(lost / tensor.sum_squares),
        spectra={
            str(mode): np.sqrt(cutter.energies[k] / total) for k, mode in enumerate(data.dims)
        },
        method=method,
        seed=seed,
        passes=monitor.passes,
    )


def _check_gaps(tensor: Stored, data: xr.DataArray, error: float | None) -> None:
    if not tensor.complete and error is not None:
        raise InputError("With missing entries, give ranks instead of an error.")
    for k, mode in enumerate(data.dims):
        if not (seen := tensor.observed_slices(k)).all():
            raise InputError(
                f"Slice {data.get_index(mode)[seen.argmin()]} of mode {mode!r} has no observed "
                f"entry. Drop it first: data.dropna({mode!r}, how='all')."
            )


def _ranks(ranks: Any, data: xr.DataArray) -> list[int]:
    if isinstance(ranks, Mapping):
        given = {mode_position(mode, data): rank for mode, rank in ranks.items()}
        ranks = [given.get(mode, size) for mode, size in enumerate(data.shape)]
    listed = list(ranks) if np.ndim(ranks) else [ranks] * data.ndim
    if len(listed) != data.ndim:
        raise InputError(f"The data has {data.ndim} modes, so give {data.ndim} ranks or one.")
    return [min(whole_number("each rank", rank), size) for rank, size in zip(listed, data.shape)]

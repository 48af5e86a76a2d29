"""What PCA makes of the same data, as a baseline for CP."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tensorviz.analysis.diagnostics import match_score
from tensorviz.analysis.sweeping import sweep
from tensorviz.errors import InputError
from tensorviz.models.decomposition import CPModel
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.hosvd import axes_of
from tensorviz.tensors.intake import as_labelled, mode_position
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.unfolding import Unfolding

AVERAGED, CONCATENATED = "trial-averaged PCA", "trial-concatenated PCA"


def principal_axes(data: Any, trials: str | int = -1) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each kind of PCA, its axes as rows, and the share of the data that each explains.

    The axes are those of the first mode other than `trials`. Like CP, the PCA is not centred.
    """
    data = as_labelled(data)
    tensor, axis = as_tensor(data)[0], mode_position(trials, data)
    if not isinstance(tensor, DenseTensor) or not tensor.complete or data.ndim < 3:
        raise InputError(
            "The PCA baselines need dense data in memory, of order 3 or more and with no gaps."
        )
    averaged = axes_of(Unfolding(tensor.values.mean(axis=axis, dtype=float), [0]))
    concatenated = axes_of(Unfolding(tensor.values, [int(axis == 0)]))
    return {
        AVERAGED: (averaged[0], averaged[1] * data.shape[axis] / tensor.sum_squares),
        CONCATENATED: (concatenated[0], concatenated[1] / tensor.sum_squares),
    }


def baselines(
    data: Any,
    ranks: Iterable[int],
    *,
    trials: str | int = -1,
    truth: CPModel | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The relative error and number of parameters of two kinds of PCA, and of CP, at each rank.

    With a `truth`, `recovery` is the mean cosine to its factors in the first mode other than
    `trials`. Other settings go to `tv.sweep`.
    """
    data = as_labelled(data)
    axis, found = mode_position(trials, data), principal_axes(data, trials)
    first = int(axis == 0)
    size, runs = data.shape[first], sweep(data, ranks, holdout=0, **settings)
    widths = {AVERAGED: data.size // size // data.shape[axis], CONCATENATED: data.size // size}

    def recovery(axes: np.ndarray) -> float:
        if truth is None:
            return np.nan
        return match_score([axes], [truth.units[first]]) * min(len(axes) / truth.rank, 1)

    rows = []
    for rank, model in runs.models.items():
        rows.append(
            ("CP", rank, rank * sum(data.shape), 1 - model.fit, recovery(model.units[first]))
        )
        for name, (axes, explained) in found.items():
            error = max(1 - explained[:rank].sum(), 0) ** 0.5
            rows.append((name, rank, rank * (size + widths[name]), error, recovery(axes[:rank])))
    return pd.DataFrame(rows, columns=["method", "rank", "parameters", "error", "recovery"])

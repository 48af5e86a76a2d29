"""Squared-error CP in other libraries. Each runs a set number of sweeps and gives their fits."""

import contextlib
import io
import os
import re
import warnings
from functools import partial

import numpy as np
import pygenten
import pyttb
import tensorly.decomposition
import tensortools

warnings.simplefilter("ignore")


@contextlib.contextmanager
def silenced():
    """Hide what compiled code prints."""
    terminal = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(terminal, 1)
        os.close(terminal)


def with_pyttb(values, rank, init="random"):
    tensor = pyttb.tensor(np.asfortranarray(values), copy=False)

    def run(seed, sweeps, trace):
        np.random.seed(seed)  # noqa: NPY002 - pyttb draws from the global state.
        with contextlib.redirect_stdout(io.StringIO()) as log:
            pyttb.cp_als(tensor, rank, 0, sweeps, init=init, printitn=int(trace))
        return [float(fit) for fit in re.findall(r"Iter \d+: f = (\S+)", log.getvalue())]

    return run


def with_genten(values, rank):
    native = np.zeros(values.shape, order="F")  # It refuses a type that spells out its byte order.
    native += values
    tensor = pygenten.make_gt_tensor(pyttb.tensor(native))

    def run(seed, sweeps, trace):
        options = {"tol": 1e-300, "printitn": 0, "mttkrp_method": pygenten.MttkrpPhan}
        with silenced():
            *_, history = pygenten.cp_als(
                tensor, rank=rank, seed=seed + 1, maxiters=sweeps, **options
            )
        return [history[k].fit for k in range(1, history.size() - 1)]

    return run


def with_tensorly(values, rank, **options):
    observed = ~np.isnan(values)
    mask = None if observed.all() else observed
    filled = np.where(observed, values, np.nanmean(values))

    def run(seed, sweeps, trace):
        fits = []

        def note(model, error=None):
            if mask is not None:  # Its own error is relative to the filled tensor.
                residual = (tensorly.cp_to_tensor(model) - filled) * mask
                error = np.linalg.norm(residual) / np.linalg.norm(filled * mask)
            fits.append(1 - error)

        settings = {"tol": 1e-300, "mask": mask, "callback": note if trace else None, **options}
        tensorly.decomposition.parafac(filled, rank, sweeps, random_state=seed, **settings)
        return fits[1:]

    return run


def with_tensorly_hals(values, rank):
    def run(seed, sweeps, trace):
        _, errors = tensorly.decomposition.non_negative_parafac_hals(
            values, rank, sweeps, "random", tol=1e-300, random_state=seed, return_errors=True
        )
        return [1 - error for error in errors]

    return run


def with_tensortools(values, rank, method="cp_als"):
    observed = ~np.isnan(values)
    arguments = [values, rank] if observed.all() else [np.nan_to_num(values), rank, observed]

    def run(seed, sweeps, trace):
        limits = {"min_iter": sweeps, "max_iter": sweeps, "tol": 0, "verbose": False}
        result = getattr(tensortools, method)(*arguments, random_state=seed, **limits)
        return [1 - error for error in result.obj_hist[1:]]

    return run


PLAIN = {
    "pyttb": with_pyttb,
    "GenTen": with_genten,
    "tensortools": with_tensortools,
    "TensorLy": partial(with_tensorly, init="random"),
}
COMPLETE = PLAIN | {
    "pyttb, SVD start": partial(with_pyttb, init="nvecs"),
    "TensorLy, line search": partial(with_tensorly, init="random", linesearch=True),
}
MISSING = {
    "TensorLy": partial(with_tensorly, init="random"),
    "tensortools": partial(with_tensortools, method="mcp_als"),
}
NONNEGATIVE = {
    "TensorLy HALS": with_tensorly_hals,
    "tensortools HALS": partial(with_tensortools, method="ncp_hals"),
    "tensortools BCD": partial(with_tensortools, method="ncp_bcd"),
}

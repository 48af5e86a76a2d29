"""Independent truth for the tests: nothing here uses the package's own arithmetic."""

import numpy as np
import pandas as pd
import sparse
import xarray as xr
from scipy.optimize import linear_sum_assignment


def outer_sum(factors):
    letters = "abcdefg"[: len(factors)]
    return np.einsum(",".join(f"{k}z" for k in letters) + "->" + letters, *factors, optimize=True)


def planted(shape, rank, noise=0.0, seed=0, positive=False):
    """A tensor and its factors, each index × component."""
    rng = np.random.default_rng(seed)
    draw = (lambda size: rng.random(size) ** 2) if positive else rng.standard_normal
    factors = [draw((size, rank)) for size in shape]
    values = outer_sum(factors)
    return values + noise * values.std() * rng.standard_normal(shape), factors


def arrays(model):
    return [factor.values for factor in model.factors.values()]


def worst_match(found, wanted):
    """The cosine of the planted component that was recovered worst."""
    found, wanted = (arrays(m) if hasattr(m, "factors") else m for m in (found, wanted))
    cosines = 1
    for a, b in zip(found, wanted):
        cosines *= (a / np.linalg.norm(a, axis=0)).T @ (b / np.linalg.norm(b, axis=0))
    return cosines[linear_sum_assignment(cosines, maximize=True)].min()


def direct_fit(values, model):
    values = np.asarray(values, float)
    residual = values - model.reconstruct().values
    return 1 - np.sqrt(np.nansum(residual**2) / np.nansum(values**2))


def with_gaps(values, share, seed=0):
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


def gradient_error(evaluate, x, step=1e-6):
    """How far a gradient is from central differences, relative to its size."""
    steps = step * np.eye(len(x))
    differences = [(evaluate(x + h)[0] - evaluate(x - h)[0]) / (2 * step) for h in steps]
    return np.linalg.norm(evaluate(x)[1] - differences) / np.linalg.norm(differences)


def college_chat(shared):
    """Sender × receiver × hour × day, for those who sent or received over 80 messages."""
    log = pd.read_csv(
        shared / "tensors/CollegeMsg.txt", sep=" ", header=0, names=["from", "to", "time"]
    )
    busy = (log.groupby("from").time.transform("size") > 80) & (
        log.groupby("to").time.transform("size") > 80
    )
    log = log[busy]
    people = [pd.factorize(log[k], sort=True)[0] for k in ("from", "to")]
    days = log.time // 86400
    places = np.unique([*people, log.time // 3600 % 24, days - days.min()], axis=1)
    return xr.DataArray(
        sparse.COO(places, 1.0, tuple(places.max(axis=1) + 1)),
        dims=["sender", "receiver", "hour", "day"],
    )

"""The default against the best of 10 long plain runs: `python benchmarks/reliability.py [seed]`.

The default is as good where its loss is at most 0.1% higher, or both are under 1e-10 of the
data's sum of squares. Every miss is listed.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # One process a core.

import numpy as np
from timing import SHARED, header, row

import tensorviz as tv

SIMULATED = 200
SHAPES = [
    (12, 14, 16),
    (30, 35, 40),
    (60, 50, 45),
    (110, 90, 80),
    (600, 12, 9),
    (8, 70, 90),
    (14, 16, 18, 12),
    (7, 8, 9, 7, 8),
    (300, 200),
]
KINDS = ["plain", "collinear", "uneven", "localized", "nonnegative", "missing", "counts"]


def simulated(seed, number):
    rng = np.random.default_rng([seed, number])
    shape, kind = SHAPES[number % len(SHAPES)], KINDS[number % len(KINDS)]
    true, noise = int(rng.integers(2, 8)), float(rng.choice([0.001, 0.03, 0.1, 0.3, 0.8]))
    factors = [rng.standard_normal((size, true)) for size in shape]
    if kind in ("nonnegative", "counts"):
        factors = [factor**2 for factor in factors]
    elif kind == "collinear":
        factors = [0.4 * factor + rng.standard_normal((len(factor), 1)) for factor in factors]
    elif kind == "uneven":
        factors[0] *= np.geomspace(1, 0.03, true)
    elif kind == "localized":
        for factor in factors:
            factor[3:, 0], factor[:3, 0] = 0, 2 * factor[:3, 0]
    letters = "abcde"[: len(shape)]
    values = np.einsum(f"{','.join(k + 'z' for k in letters)}->{letters}", *factors, optimize=True)
    if kind == "counts":
        values = rng.poisson(values * 2 / values.mean()).astype(float)
    else:
        values += noise * values.std() * rng.standard_normal(shape)
    if kind == "missing":
        values[rng.random(shape) < rng.uniform(0.1, 0.7)] = np.nan
    rank = max(1, true + int(rng.choice([0, 0, 0, -1, -2, 1])))
    name = f"{kind}, {' × '.join(map(str, shape))}, {true} planted, noise {noise}"
    return name, values, rank, kind == "nonnegative"


def real(name, rank, nonnegative):
    data = tv.load(SHARED / "tensors" / name) if "." in name else tv.datasets.load(name)
    step = 1 + int((data.size / 5e5) ** (1 / data.ndim))
    return name, data.as_numpy().values[(slice(None, None, step),) * data.ndim], rank, nonnegative


def cases(seed):
    names = ("serology", "il2", "claus.mat", "sugar.mat", "steinmetz_session1.npz")
    settings = ((2, False), (3, False), (5, False), (4, True))
    return [partial(simulated, seed, number) for number in range(SIMULATED)] + [
        partial(real, name, *own) for name in names for own in settings
    ]


def loss(case, **settings):
    _, values, rank, nonnegative = case()
    result = tv.decompose(values, rank, nonnegative=nonnegative, progress=False, **settings)
    return (1 - result.fit) ** 2


def plain(case):
    return loss(case, solver=tv.solvers.ALS(max_iterations=1000, tolerance=1e-9), starts=10, seed=1)


def report(listed, ours, theirs):
    missed, beaten = (a > 1.001 * b + 1e-10 for a, b in ((ours, theirs), (theirs, ours)))
    header("Missed", "Rank", "Default's loss", "Best plain loss")
    for number in np.flatnonzero(missed):
        name, _, rank, _ = listed[number]()
        row(f"{number}: {name}", rank, f"{ours[number]:.6g}", f"{theirs[number]:.6g}")
    print(f"\nAs good in {(~missed).sum()} of {len(listed)}, and better in {beaten.sum()}.")


if __name__ == "__main__":
    listed = cases(int(sys.argv[1]) if sys.argv[1:] else 0)
    with ProcessPoolExecutor() as pool:
        report(listed, *(np.array(list(pool.map(fit, listed))) for fit in (loss, plain)))

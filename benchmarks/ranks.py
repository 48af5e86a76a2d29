"""`tv.sweep`: `python benchmarks/ranks.py [planted ensemble masked]`."""

import itertools
import warnings

import numpy as np
import tensortools
from timing import header, median_time, row, seconds, timed, wanted

import tensorviz as tv

RANKS, STARTS = range(1, 11), 3


def planted():
    """Each cell holds 6 tensors: two shapes at ranks 2, 4 and 6."""
    noises = (0.01, 0.1, 0.3)
    header("Right of 6", *(f"noise {noise}" for noise in noises))
    for cosine in (0, 0.5, 0.8, 0.9):
        counts = dict.fromkeys(noises, 0)
        for noise, shape, rank in itertools.product(
            noises, [(40, 35, 30), (80, 20, 50)], (2, 4, 6)
        ):
            data = tv.simulate.collinear(shape, rank, cosine=cosine, noise=noise, seed=rank)
            counts[noise] += tv.sweep(data, range(1, 9), progress=False).suggested_rank == rank
        row(f"cosine {cosine}", *counts.values())


def against_ensemble(name, data, holdout, target):
    values, settings = np.asarray(data), {"starts": STARTS, "holdout": holdout, "progress": False}
    ours, runs = median_time(lambda: tv.sweep(values, RANKS, **settings), 1 if holdout else 3)
    mask = {"mask": np.random.default_rng(0).random(values.shape) > holdout} if holdout else {}
    peer = tensortools.Ensemble(fit_method="mcp_als" if holdout else "cp_als", fit_options=mask)
    theirs = timed(lambda: peer.fit(values, RANKS, replicates=STARTS, verbose=False))[0]
    worst = max(runs.table.error - [min(peer.objectives(rank)) for rank in RANKS])
    behind = "" if holdout else f"{worst:+.5f}"
    row(name, seconds(ours), seconds(theirs), f"{theirs / ours:.0f}×", f"{target}×", behind)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if wanted("planted"):
        planted()
    header(
        "Ranks 1 to 10, 3 starts", "tensorviz", "tensortools", "Ratio", "Target", "Worst error gap"
    )
    if wanted("ensemble"):
        against_ensemble("maze of 150×80×200, no hold-out", tv.simulate.maze(150, 80, 200), 0, 50)
    if wanted("masked"):
        against_ensemble("maze of 80×40×100, 10% held out", tv.simulate.maze(80, 40, 100), 0.1, 10)

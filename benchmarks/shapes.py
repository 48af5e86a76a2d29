"""Squared error on awkward shapes, types and ranks: `python benchmarks/shapes.py [words]`."""

import numpy as np
import peers
from dense import compare, with_gaps
from timing import header, wanted

from tensorviz.simulate import collinear, maze

CUBE = (130, 170, 190)


def planted(shape, rank, **options):
    return collinear(shape, rank, **{"cosine": 0.4, "noise": 0.2, "seed": 7} | options).values


CASES = {  # name: (data, rank)
    "long first mode, 60,000 × 9 × 11": (lambda: planted((60_000, 9, 11), 4), 4),
    "long middle mode": (lambda: planted((9, 60_000, 11), 4), 4),
    "long last mode": (lambda: planted((9, 11, 60_000), 4), 4),
    "order 5, modes of 19 to 23": (lambda: planted((19, 20, 21, 22, 23), 5), 5),
    "a matrix, 2,500 × 1,700": (lambda: planted((2500, 1700), 6), 6),
    "rank 1": (lambda: planted(CUBE, 1), 1),
    "rank 60": (lambda: planted(CUBE, 60, cosine=0.1), 60),
    "float32": (lambda: planted(CUBE, 7).astype(np.float32), 7),
    "Fortran order": (lambda: np.asfortranarray(planted(CUBE, 7)), 7),
    "90% missing": (lambda: with_gaps(planted((90, 100, 110), 4), 0.9), 4),
    "noise with no structure": (lambda: np.random.default_rng(7).standard_normal(CUBE), 3),
    "too low a rank, 4 of the maze's 8": (lambda: maze(seed=7).values, 4),
    "too high a rank, 9 for 7": (lambda: planted(CUBE, 7), 9),
    "tiny, 12 × 14 × 16": (lambda: planted((12, 14, 16), 3), 3),
}

if __name__ == "__main__":
    header("Tensor", "Rank", "Fit", "tensorviz", "Fastest peer", "Ratio", "Target")
    for name, (make, rank) in CASES.items():
        if wanted(name):
            compare(name, make(), rank, False, 2, peers.PLAIN)

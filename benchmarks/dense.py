"""The default squared-error fit against one start of each peer: `python benchmarks/dense.py`."""

import statistics
import tracemalloc

import numpy as np
import peers
import tensorly.datasets
from timing import SHARED, header, median_time, row, seconds, timed, wanted

import tensorviz as tv
from tensorviz.simulate import collinear, maze


def pines():
    return np.ascontiguousarray(tensorly.datasets.load_indian_pines().tensor, float)


def spikes():
    return tv.load(SHARED / "tensors/steinmetz_session1.npz").astype(float)


def with_gaps(data, share=0.3):
    return np.where(np.random.default_rng(0).random(data.shape) < share, np.nan, data)


CUBE, QUAD = (200, 300, 400), (50, 60, 70, 80)
CASES = [  # name, data, rank, nonnegative, target
    ("200×300×400, cosine 0", lambda: collinear(CUBE, 5, cosine=0, noise=0.1), 5, False, 10),
    ("200×300×400, cosine 0.5", lambda: collinear(CUBE, 10, cosine=0.5, noise=0.1), 10, False, 10),
    ("200×300×400, cosine 0.9", lambda: collinear(CUBE, 5), 5, False, 10),
    ("50×60×70×80, cosine 0", lambda: collinear(QUAD, 6, cosine=0, noise=0.1), 6, False, 10),
    ("50×60×70×80, cosine 0.9", lambda: collinear(QUAD, 6), 6, False, 10),
    ("maze, 320 trials", lambda: maze(trials=320), 8, False, 10),
    ("mouse spikes", spikes, 4, False, 5),
    ("Indian Pines", pines, 10, False, 5),
    ("maze, 30% missing", lambda: with_gaps(maze(trials=320)), 8, False, 5),
    ("Indian Pines, 30% missing", lambda: with_gaps(pines()), 5, False, 5),
    ("maze, nonnegative", lambda: maze(trials=320), 8, True, 5),
    ("mouse spikes, nonnegative", spikes, 4, True, 5),
    ("Indian Pines, nonnegative", pines, 10, True, 5),
]


def time_to_fit(run, seed, fit, budget, sweep_seconds):
    """Seconds for exactly the sweeps that reach the fit, or infinity beyond the budget."""
    most = max(2, int(budget / sweep_seconds))
    for sweeps in sorted({min(20, most), most}):
        reached = np.flatnonzero(np.array(run(seed, sweeps, True)) >= fit - min(1e-4, fit / 20))
        if len(reached):
            return timed(lambda: run(seed, int(reached[0]) + 1, False))[0]  # noqa: B023
    return np.inf


def sweep_time(run, sweeps=6):
    run(0, 1, False)
    return timed(lambda: run(0, sweeps, False))[0] / sweeps


def fastest_peer(table, values, rank, fit, budget):
    """The peer with the least median time over three starts, and that time."""
    winner = f"none within {seconds(budget)}"
    best = np.inf
    for name, prepare in table.items():
        try:
            sweep = sweep_time(run := prepare(values, rank), 4)
        except (ValueError, np.linalg.LinAlgError):  # Not every peer takes every input.
            continue
        limit = min(budget, 1.2 * best)
        times = [time_to_fit(run, seed, fit, limit, sweep) for seed in range(2)]
        if min(times) < np.inf:
            times.append(time_to_fit(run, 2, fit, limit, sweep))
        if statistics.median(times) < best:
            winner, best = name, statistics.median(times)
    return winner, best


def compare(name, values, rank, nonnegative, target, complete=peers.COMPLETE):
    ours, result = median_time(
        lambda: tv.decompose(values, rank, nonnegative=nonnegative, progress=False)
    )
    table = peers.MISSING if np.isnan(values).any() else complete
    budget = max(2.0, 2 * target * ours)
    peer, theirs = fastest_peer(
        peers.NONNEGATIVE if nonnegative else table, values, rank, result.fit, budget
    )
    ratio = f"{theirs / ours:.1f}×" if theirs < np.inf else f"over {budget / ours:.0f}×"
    peer = f"{seconds(theirs)} ({peer})" if theirs < np.inf else peer
    row(name, rank, f"{result.fit:.4f}", seconds(ours), peer, ratio, f"{target}×")


def small(name, values, rank, starts=10):
    """Each peer start runs until it comes within 1e-4 of the fit at which it settles."""
    ours, result = median_time(lambda: tv.decompose(values, rank, starts=starts), 5)
    totals = {}
    for peer, prepare in peers.COMPLETE.items():
        run = prepare(values, rank)
        traces = [np.array(run(seed, 300, True)) for seed in range(starts)]
        needed = [int(np.argmax(fits >= fits[-1] - 1e-4)) + 1 for fits in traces]
        totals[peer] = timed(lambda: [run(*job, False) for job in enumerate(needed)])[0]  # noqa: B023
    peer = min(totals, key=totals.get)
    theirs = f"{seconds(totals[peer])} ({peer})"
    row(name, rank, f"{result.fit:.4f}", seconds(ours), theirs, f"{totals[peer] / ours:.1f}×", "2×")


def plain_sweep(values, rank, sweeps=20):
    solver = tv.solvers.ALS(max_iterations=sweeps, tolerance=0)
    total, result = median_time(lambda: tv.decompose(values, rank, solver=solver, progress=False))
    ours = total / len(result.history)
    times = {name: sweep_time(make(values, rank), sweeps) for name, make in peers.PLAIN.items()}
    peer = min(times, key=times.get)
    theirs = f"{seconds(times[peer])} ({peer})"
    row(
        "one plain sweep, maze", rank, "", seconds(ours), theirs, f"{times[peer] / ours:.1f}×", "2×"
    )


def peak_memory(name, values, rank, nonnegative):
    tracemalloc.start()
    tv.decompose(values, rank, nonnegative=nonnegative, progress=False)
    row(name, f"{tracemalloc.get_traced_memory()[1] / values.nbytes:.0%}")
    tracemalloc.stop()


if __name__ == "__main__":
    header("Tensor", "Rank", "Fit", "tensorviz", "Fastest peer", "Ratio", "Target")
    for name, make, rank, nonnegative, target in CASES:
        if wanted(name):
            compare(name, np.asarray(make()), rank, nonnegative, target)
    if wanted("small"):
        small("amino acids, 10 starts each", tv.load(SHARED / "tensors/claus.mat").values, 3)
        small("serology, 10 starts each", tv.datasets.load("serology").values, 3)
    if wanted("sweep"):
        plain_sweep(maze().values, 8)
    if wanted("memory"):
        header("Tensor", "Peak memory beyond the input")
        for name, make, rank, nonnegative, _ in CASES:
            if "missing" not in name:
                peak_memory(name, np.asarray(make()), rank, nonnegative)

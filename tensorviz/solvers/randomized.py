"""Randomized ALS: each least-squares problem is solved on a sample of the tensor's fibers."""

from collections.abc import Callable
from functools import partial
from math import ceil, log2, prod, sqrt

import numpy as np
import param

from tensorviz.memory import check_memory
from tensorviz.solvers.base import SCATTERED, Problem, Solution, Solver, best_of
from tensorviz.solvers.monitor import Monitor, Status, Track
from tensorviz.solvers.starts import random_start
from tensorviz.solvers.updates import solve_free, solve_nonnegative
from tensorviz.tensors import kruskal
from tensorviz.tensors.base import Stored, pair_products, unpack_pairs
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.kruskal import Factors

CHECKED_ENTRIES = 2**14
PATIENCE = 4


class RandomizedALS(Solver):
    """ALS on sampled fibers. When it stalls, it goes on twice with a sample 3 times the size."""

    key, title, sampled = "randomized", "Randomized ALS", True

    tolerance = param.Number(1e-4)
    sampling = param.Selector(
        objects=["leverage", "uniform"],
        doc="Leverage scores find the fibers that matter. Uniform sampling fails on spiky factors.",
    )
    mixing = param.Boolean(
        False, doc="Mix each mode first and sample uniformly. It needs a copy of the data."
    )
    samples = param.Integer(
        None, bounds=(1, None), doc="Fibers in each of the first problems. Empty is 10 r log₂ r."
    )

    def refusal(self, problem: Problem) -> str | None:
        dense = isinstance(problem.tensor, DenseTensor)
        if isinstance(problem.tensor, ChunkedTensor):
            return SCATTERED
        if self.mixing and not (dense and problem.tensor.complete and not any(problem.nonnegative)):
            return "with mixing needs dense data with no missing entry and no constraint"
        if not dense and (self.sampling == "uniform" or not problem.tensor.complete):
            return "on sparse data needs leverage sampling and no missing entry"
        return super().refusal(problem)

    def solve(self, problem: Problem, monitor: Monitor) -> Solution:
        tensor, mix, unmix = problem.tensor, list, list
        if self.mixing and isinstance(tensor, DenseTensor):
            tensor, mix, unmix = _mixed(tensor, problem.stream(0))  # type: ignore[assignment]
        error, found = _error_check(tensor, problem.stream(0)), []
        for start in range(1, problem.starts + 1):
            rng, track = problem.stream(start), self.track(monitor, start, "sampled", True)
            factors = random_start(tensor, problem.rank, problem.nonnegative, rng)
            if resumed := monitor.resumed(start):
                factors = mix(resumed)
            sweep = partial(self._sweep, tensor, problem.nonnegative, rng)
            factors = self._iterate(factors, sweep, error, track, unmix)
            found.append(Solution(unmix(factors), min(track.errors), track.ending, start))
        return best_of(found)._replace(error=np.nan)

    def _iterate(
        self,
        factors: Factors,
        sweep: Callable[[Factors, int], Factors],
        error: Callable[[Factors], float],
        track: Track,
        unmix: Callable[[Factors], Factors],
    ) -> Factors:
        rank = len(factors[0])
        count = self.samples or max(ceil(10 * rank * log2(rank)), 200)
        best, lowest, mark, idle, stalls = factors, np.inf, np.inf, 0, 0
        while True:
            factors = sweep(factors, count)
            if (latest := error(factors)) < lowest:
                best, lowest = factors, latest
            track.report(latest, partial(unmix, factors))
            mark, idle = (latest, 0) if latest < mark - self.tolerance else (mark, idle + 1)
            if idle == PATIENCE:
                idle, stalls, count = 0, stalls + 1, 3 * count
            if stalls == 3 or len(track.errors) >= self.max_iterations or not np.isfinite(latest):
                ended = Status.CONVERGED if stalls == 3 else Status.ITERATION_LIMIT
                track.status = ended if np.isfinite(latest) else Status.NON_FINITE
                return best

    def _sweep(
        self,
        tensor: Stored,
        nonnegative: tuple[bool, ...],
        rng: np.random.Generator,
        factors: Factors,
        count: int,
    ) -> Factors:
        factors, leverage = list(factors), self.sampling == "leverage" and not self.mixing
        count = int(count * tensor.size / tensor.observed_count)
        if not isinstance(tensor, DenseTensor):
            count = max(count, min(tensor.informative, 2**15))  # Most fibers are empty.
        for mode, positive in enumerate(nonnegative):
            others = factors[:mode] + factors[mode + 1 :]
            places, weights = choose_fibers(others, count, leverage, rng)
            rows = kruskal.hadamard(f[:, k] for f, k in zip(others, places))
            fibers, observed = tensor.fibers(mode, places)
            weighted = rows * weights
            if observed is None:
                gram = (weighted @ rows.T)[None]
            else:
                gram = unpack_pairs(pair_products(rows[None]) * weights @ observed, len(rows))
            product = np.asarray(weighted @ fibers)[None]
            if positive:
                solved = solve_nonnegative(gram, product, factors[mode][None], 5)[0]
            else:
                solved = solve_free(gram, product)[0]
            # A component that the sample missed keeps its values, so that it can return.
            factors[mode] = np.where(
                solved.any(axis=1, keepdims=True), solved, 1e-3 * factors[mode]
            )
        return factors


def choose_fibers(
    factors: Factors, count: int, leverage: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows of the factors' Khatri-Rao product, and weights that make sums unbiased."""
    shape = [factor.shape[1] for factor in factors]
    if prod(shape) <= count:
        return np.indices(shape).reshape(len(shape), -1), np.ones(prod(shape))
    chances = [np.full(size, 1 / size) for size in shape]
    if leverage:
        scores = [np.square(np.linalg.qr(factor.T).Q).sum(axis=1) for factor in factors]
        chances = [0.9 * score / score.sum() + 0.1 * even for score, even in zip(scores, chances)]
    drawn = tuple(rng.choice(len(chance), count, p=chance) for chance in chances)
    keys, repeats = np.unique(np.ravel_multi_index(drawn, shape), return_counts=True)
    places = np.array(np.unravel_index(keys, shape))
    return places, repeats / (count * kruskal.hadamard(c[k] for c, k in zip(chances, places)))


def _error_check(tensor: Stored, rng: np.random.Generator) -> Callable[[Factors], float]:
    """The relative error on a fixed sample. Sparse data, where that misleads, has a quick sum."""
    if not isinstance(tensor, DenseTensor):
        return lambda factors: sqrt(max(tensor.squared_error(factors), 0) / tensor.sum_squares)
    entries, values, weights = tensor.sample(CHECKED_ENTRIES, rng)
    places = entries.places()

    def error(factors: Factors) -> float:
        model = kruskal.hadamard(factor[:, k] for factor, k in zip(factors, places)).sum(axis=0)
        return sqrt((values - model) ** 2 @ weights / tensor.sum_squares)

    return error


def _mixed(
    tensor: DenseTensor, rng: np.random.Generator
) -> tuple[DenseTensor, Callable[[Factors], Factors], Callable[[Factors], Factors]]:
    """Random signs and a cosine transform in each mode, and what they do and undo in a model."""
    from scipy.fft import dct, dctn, idct

    check_memory(8.0 * tensor.size, "Mixing", "Use leverage sampling, which needs no copy.")
    signs = [rng.choice([-1.0, 1.0], size) for size in tensor.shape]
    first, *rest = np.ix_(*signs)
    values = np.multiply(tensor.values, first, order="C")
    values *= kruskal.hadamard(rest)
    values = dctn(values, norm="ortho", overwrite_x=True, workers=-1)

    def mix(factors: Factors) -> Factors:
        return [dct(factor * sign, norm="ortho") for factor, sign in zip(factors, signs)]

    def unmix(factors: Factors) -> Factors:
        return [idct(factor, norm="ortho") * sign for factor, sign in zip(factors, signs)]

    return DenseTensor(values, tensor.sum_squares), mix, unmix

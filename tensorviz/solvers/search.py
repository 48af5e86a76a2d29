"""The default search under squared error: many starts on a core, then the best on the data."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import Any

import numpy as np

from tensorviz.solvers.base import Problem, Series, Solution, Solver
from tensorviz.solvers.cores import Core, core_width, expand, pays_off
from tensorviz.solvers.monitor import Monitor, Status, Track
from tensorviz.solvers.starts import algebraic_start, feasible, random_start, seeded_start
from tensorviz.solvers.sweeps import Run, Sweeper
from tensorviz.tensors import hosvd
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.implicit import Residual
from tensorviz.tensors.kruskal import (
    Factors,
    inner_products,
    normalize,
    select,
    stack,
    unique_energy,
)
from tensorviz.tensors.sparse import SparseTensor
from tensorviz.tensors.unfolding import Unfolding

ROUGH = 1e-6  # The tolerance at which starts are compared.
FINE = 1e-8
PATIENCE = 100
SWEEP_ITERATIONS = 300  # Else the ranks that are too high take nearly all of a sweep's time.
DIRECT = "direct start"


class Search:
    def __init__(self, solver: Solver, problem: Problem, monitor: Monitor) -> None:
        self.solver, self.problem, self.monitor = solver, problem, monitor
        self.tensor: Any = problem.tensor
        self.rank, self.nonnegative = problem.rank, problem.nonnegative
        self.rng = problem.stream(0)
        self.width = core_width(problem.highest_rank)
        self.dense, self.complete = isinstance(self.tensor, DenseTensor), self.tensor.complete
        self.compressed = self.dense and solver.compress and pays_off(self.tensor.shape, self.width)
        self.affordable = self.tensor.work * self.rank < 2_000_000
        """Whether many models can be run on the data itself."""
        self.hurried = problem.series is not None and not self.affordable
        """In a large sweep, components beyond the true rank are not worth perfecting."""
        self.rough = max(10 * ROUGH if self.hurried else ROUGH, solver.tolerance or 0)
        self._most_iterations = solver.max_iterations
        if problem.series and solver.max_iterations == solver.param.max_iterations.default:
            self._most_iterations = SWEEP_ITERATIONS
        self.core: Any = None
        self.bases: hosvd.Bases = {}
        self.core_misfit = inf

    def solve(self) -> Solution:
        runs = self._run_starts()
        best, start = runs[0], runs[0].track.start or 1
        ends = tuple(run.factors for run in runs)
        if self.compressed:
            best = self._leave_core(best, start)
            self._polish(best, self.rough)
        for attempt in range(self.solver.swaps):
            if self._is_clear(best) or (
                self.problem.series and not self._has_a_spare(best, attempt)
            ):
                break
            better = self._challenge(best, [] if attempt or self.hurried else self._rivals(runs))
            if better is None:
                break
            best = better
        self._polish(best, self._tolerance(best))
        return Solution(best.factors, best.error, best.track.ending, start, ends)

    def _leave_core(self, best: Run, start: int) -> Run:
        """The best start as a run on the data. A sweep on large data may be all that it needs."""
        resumed = self.monitor.resumed(start)
        run = Run(resumed or best.factors, self._track(start, "full data"))
        if resumed or self.affordable or not self.complete or any(self.nonnegative):
            return run
        settled = self._settled(best)
        run.factors = settled.factors
        Sweeper(self.tensor, self.nonnegative).run([run], sweeps=1)
        # The core's model errs only outside its bases. One sweep mends that, but for the part
        # that acts back through the residual, or through the correction itself.
        gained = max(settled.error**2 - run.error**2, 0)
        coupling = gained + self._hidden(run) + self.core_misfit
        weakest = max(self._weakest(run), 1e-100)
        collinearity = 1 / min(self.rank * weakest, 1)
        left = gained * coupling / weakest * collinearity
        if settled.track.status == Status.CONVERGED and self._is_clear(run):
            run.left = run.error - sqrt(max(run.error**2 - left, 0))
        return run

    def _settled(self, run: Run) -> Run:
        """The same model at the end of any flat valley, which is cheap to follow on the core."""
        settled = Run(self.core.shrink(run.factors), self._track(None))
        if self._is_clear(run) and not self.hurried:
            settled.track.tolerance = FINE / 1000
        self._race([settled], self.core)
        return settled

    def _has_a_spare(self, run: Run, attempt: int) -> bool:
        """In a large sweep, look for a missed component only where one stands idle."""
        energies = np.sort(unique_energy(run.factors).min(axis=0))
        idle = self.rank > 1 and energies[0] < 0.1 * energies[1]
        idle = idle and energies[1] > self._hidden(run) * self.tensor.sum_squares
        return attempt == 0 and (idle or not self.hurried)

    def _tolerance(self, run: Run) -> float:
        """A large, well-determined model is done once its steps are far below its noise."""
        if self.solver.tolerance is not None:
            return self.solver.tolerance
        vast = not self.dense and not self.affordable
        if self.hurried or vast or (self.problem.series and not self._is_clear(run)):
            return self.rough
        chance = self.rank * sum(np.sqrt(self.tensor.shape)) ** 2 / self.tensor.observed_count
        if not self.affordable and 1 - run.error**2 < chance < 0.1:  # Noise is not worth fitting.
            return self.rough
        if self.tensor.work < 1e6 or not self._is_clear(run):
            return FINE
        return self._far_below_noise(run)

    def _far_below_noise(self, run: Run) -> float:
        parameters = self.rank * sum(self.tensor.shape)
        return float(
            np.clip(0.01 * run.error * parameters / self.tensor.observed_count, FINE, ROUGH)
        )

    def _track(self, start: int | None, stage: str = "", limit: float = inf) -> Track:
        iterations = int(min(limit, self._most_iterations))
        return Track(self.monitor, start, stage, self.rough, iterations)

    def _run_starts(self) -> list[Run]:
        """Every start, roughly converged, as models of the data. The best comes first."""
        series = self.problem.series or Series(self.rank)
        with series.lock:
            series.compression = series.compression or self._compress()
        core, values = series.compression
        self.core, self.bases = core, core.bases if core else {}
        numbers = range(1, self.problem.starts + 1)
        stand_in = core.tensor if core else self.tensor
        models = [
            random_start(stand_in, self.rank, self.nonnegative, self.problem.stream(start))
            for start in numbers
        ]
        if isinstance(self.tensor, SparseTensor):
            models[0] = seeded_start(self.tensor, self.rank, self.problem.stream(1))
        direct = algebraic_start(values, self.rank) if self.dense and values.size < 2**21 else None
        if direct is not None:
            direct = feasible(expand(direct, self.bases), self.nonnegative)
            models[0] = core.shrink(direct) if core else direct
        stage, limit = ("compressed", 500) if core else ("full data", inf)
        if not core:
            models = [self.monitor.resumed(k) or model for k, model in zip(numbers, models)]
        runs = [
            Run(model, self._track(start, stage, limit)) for start, model in zip(numbers, models)
        ]
        if direct is not None:
            runs[0].track.stage = DIRECT
        for run in runs:
            run.track.estimated = self.compressed and not self.complete
        self._race(runs, core, to_the_end=self.problem.series is not None)
        runs.sort(key=lambda run: run.error)
        if core and self.complete:
            self.core_misfit = runs[0].error ** 2 - core.outside
        return runs

    def _compress(self) -> tuple[Core | None, np.ndarray]:
        """The core if there is one, and the values of a complete tensor to start from."""
        if not self.dense:
            return None, np.empty(0)
        filled = self.tensor if self.complete else self.tensor.completed(self._rank_one())
        if not self.compressed:
            return None, filled.values
        rng = np.random.default_rng([self.problem.seed, 0, 1])
        guesses = {
            mode: hosvd.orthonormal(rng.standard_normal((self.width, size)))
            for mode, size in enumerate(self.tensor.shape)
            if size > self.width
        }
        values, bases = hosvd.improve(
            filled.values, guesses, passes=3 if self.problem.series else 2
        )
        return Core(values, bases, filled.sum_squares, self.nonnegative), values

    def _rank_one(self) -> Factors:
        """A first guess at the missing entries."""
        run = Run([np.ones((1, size)) for size in self.tensor.shape], self._track(None, limit=1))
        Sweeper(self.tensor, [False] * len(self.nonnegative)).run([run])
        return run.factors

    def _race(
        self, runs: Sequence[Run], core: Core | None, bar: float = inf, to_the_end: bool = False
    ) -> None:
        """Run models of the core, or else of the data, and leave them as models of the data."""
        tensor, lift, outside = (
            (core.tensor, core.lift, core.outside) if core else (self.tensor, list, 0)
        )

        def unbeatable(run: Run) -> bool:
            return not to_the_end and self._weakest(run) > 4 * max(run.error**2 - outside, 0)

        patience = inf if to_the_end else PATIENCE
        Sweeper(tensor, self.nonnegative, True, patience, lift, unbeatable).run(runs, bar)
        for run in runs:
            run.factors = lift(run.factors)

    def _polish(self, run: Run, tolerance: float) -> None:
        """Converge on the data. Slow progress is made in the span of the latest steps instead."""
        run.track.tolerance = tolerance
        if run.left < tolerance:
            run.track.status = Status.CONVERGED
            return
        sweeper = Sweeper(self.tensor, self.nonnegative)
        leaps = self.complete and self.tensor.size > 500_000 and self.compressed
        leaps = leaps and pays_off(self.tensor.shape, 6 * self.rank)
        earlier = run.factors
        while run.track.goes_on():
            before = run.factors
            sweeper.run([run], sweeps=2 if leaps else inf)
            slow = run.track.gain(1) > 0.1 * run.track.gain(2)
            if leaps and slow and run.track.goes_on():
                spans = list(zip(run.factors, before, earlier))
                core = Core.spanning(self.tensor, spans, self.nonnegative)
                leap = Run(core.shrink(run.factors), self._track(None, limit=200))
                leap.track.tolerance = max(tolerance, run.track.gain(1)) / 10
                self._race([leap], core)
                run.factors, run.error, earlier = leap.factors, leap.error, before

    def _is_clear(self, run: Run) -> bool:
        """Whether even the weakest component explains more than a missed one could."""
        if self.complete and len(run.factors) == 2 and not any(self.nonnegative):
            return True  # A matrix has no local minimum.
        left = run.error**2
        missed = min(left, 4 * self.core_misfit + self._hidden(run))
        return left < 1e-13 or self._weakest(run) > missed * (10 if self.affordable else 1)

    def _core_suffices(self, run: Run) -> bool:
        """Whether it has room to spare, so that only noise lies outside, as at too low a rank."""
        if self.affordable or not self.complete or self.core is None:
            return False
        spare = (hosvd.axes_of(Unfolding(self.core.values, [k]))[1][-1] for k in self.bases)
        noise = self._hidden(run) * self.tensor.sum_squares
        return max(spare) < noise and self._weakest(run) > 3 * self._hidden(run)

    def _hidden(self, run: Run) -> float:
        """The largest share of the data that noise could hide from the core's sketch."""
        return run.error**2 * 6 * sqrt(max(self.tensor.shape) / self.tensor.size)

    def _weakest(self, run: Run) -> float:
        """The share of the data that only the weakest component explains. Zero if they cancel."""
        total = self.tensor.sum_squares * self.tensor.size / self.tensor.observed_count
        if (normalize(run.factors)[0] ** 2).sum() > 1.5 * total:
            return 0.0
        return unique_energy(run.factors).min() / total

    def _challenge(self, best: Run, rivals: list[Factors]) -> Run | None:
        """A better model, from rival starts or from swapping in a part of the residual."""
        if self._core_suffices(best):
            spans = [[f, self.bases.get(k, np.eye(f.shape[1]))] for k, f in enumerate(best.factors)]
            core = Core.spanning(self.tensor, spans, self.nonnegative)
            return self._confirmed(self._contest(core, best, len(rivals), self.rough), best)
        filled = self.tensor.completed(best.factors)
        residual = Residual(filled, best.factors, best.error**2 * self.tensor.sum_squares)
        probes, gain = self._probe(residual, self.tensor.worst_entries(best.factors, 2))
        models = rivals + swapped(best.factors, probes, gain)
        if models and not self.affordable:
            models = (
                self._shortlist(filled, best, probes, models) if self.compressed else models[:2]
            )
        if not models:
            return None
        runs = [Run(model, self._track(None, limit=500)) for model in models]
        self._race(runs, None, best.error)
        winner = min(runs, key=lambda run: run.error)
        return self._confirmed(winner if winner.error < best.error - self.rough else None, best)

    def _contest(self, core: Core, best: Run, starts: int, margin: float) -> Run | None:
        """A model that beats the best on a core, from swaps or from some new starts."""
        own, tensor = core.shrink(best.factors), core.tensor
        probes, gain = self._probe(Residual(tensor, own, best.error**2 * tensor.sum_squares), [])
        fresh = [random_start(tensor, self.rank, self.nonnegative, self.rng) for _ in range(starts)]
        models = [own, *swapped(own, probes, gain), *fresh]
        holder, *runs = (Run(model, self._track(None, limit=500)) for model in models)
        if not runs:
            return None
        self._race([holder], core)
        self._race(runs, core, holder.error)
        winner = min(runs, key=lambda run: run.error)
        return winner if winner.error < holder.error - margin else None

    def _confirmed(self, winner: Run | None, best: Run) -> Run | None:
        """The winner, polished, if it is better on the data too."""
        if winner is None:
            return None
        better = Run(winner.factors, self._track(best.track.start, "swapped"))
        self._polish(better, self.rough)
        return better if better.error < best.error else None

    def _rivals(self, runs: list[Run]) -> list[Factors]:
        """Starts that the first core may have misjudged, and new ones that it never saw."""
        if not self.compressed:
            return []
        others = _distinct([run.factors for run in runs])[1:4]
        fresh = len(runs) - 1 if self.affordable else len(runs) // 2
        return others + [
            random_start(self.tensor, self.rank, self.nonnegative, self.rng) for _ in range(fresh)
        ]

    def _probe(self, residual: Residual, places: list) -> tuple[list[Factors], float]:
        """Distinct rank-1 fits of the residual, the largest first, and the energy of that one."""
        models = [random_start(residual, 1, self.nonnegative, self.rng) for _ in range(4)]
        for place in places:
            models.append([np.eye(1, size, index) for size, index in zip(residual.shape, place)])
        runs = [
            Run(model, self._track(None, limit=10 if self.affordable else 4)) for model in models
        ]
        Sweeper(residual, self.nonnegative).run(runs)
        energies = [float(unique_energy(run.factors).min()) for run in runs]
        ranked = [runs[k].factors for k in np.argsort(energies)[::-1]]
        return _distinct(ranked), max(energies)

    def _shortlist(
        self, filled: DenseTensor, best: Run, probes: list[Factors], models: list[Factors]
    ) -> list[Factors]:
        """The few models that do best on a wider core, other than the one in hand."""
        _, self.bases = hosvd.improve(filled.values, self.bases, passes=2)
        spans = [
            [factor, *(probe[mode] for probe in probes[:4]), self.bases[mode]]
            if mode in self.bases
            else [np.eye(factor.shape[1])]
            for mode, factor in enumerate(best.factors)
        ]
        core = Core.spanning(filled, spans, self.nonnegative)
        runs = [Run(core.shrink(model), self._track(None, limit=200)) for model in models]
        self._race(runs, core)
        ranked = [run.factors for run in sorted(runs, key=lambda run: run.error)]
        return _distinct([best.factors, *ranked])[1:3]


def swapped(factors: Factors, probes: list[Factors], gain: float) -> list[Factors]:
    """Models in which a probe of about this energy takes the place of a weak component."""
    energies = unique_energy(factors).min(axis=0)
    return [
        [np.concatenate([np.delete(f, weak, axis=0), p]) for f, p in zip(factors, probe)]
        for probe in probes[:2]
        for weak in np.argsort(energies)[:4]
        if energies[weak] < 30 * gain
    ]


def _distinct(models: list[Factors]) -> list[Factors]:
    """Without those that hold the same components as an earlier one, in any order."""
    units = stack([normalize(model)[1] for model in models])
    kept: list[int] = []
    for k in range(len(models)):
        cosines = inner_products(select(units, kept), select(units, k))
        if not (np.minimum(cosines.max(1).min(1), cosines.max(2).min(1)) > 0.98).any():
            kept.append(k)
    return [models[k] for k in kept]

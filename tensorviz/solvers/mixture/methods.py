"""The ways to fit a mixture, from the published plain method to the default."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import param

from tensorviz.solvers.base import Method, Solution
from tensorviz.solvers.descent import adam, lbfgs
from tensorviz.solvers.mixture import em as gaussians
from tensorviz.solvers.mixture.em import EQUAL, SHAPES, Fit, Gaussians, em
from tensorviz.solvers.mixture.search import Search
from tensorviz.solvers.mixture.starts import Subspace, moment_means, spread_centres
from tensorviz.solvers.monitor import Monitor, Status, Track
from tensorviz.solvers.symmetric import SymmetricObjective
from tensorviz.tensors.cloud import Cloud
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.points import Points
from tensorviz.tensors.symmetric import Moment, SymmetricTensor

LIKELIHOOD = "negative log-likelihood"


@dataclass(frozen=True)
class MixtureProblem:
    points: Points
    count: int
    order: int
    starts: int
    seed: int

    def stream(self, start: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, start])

    def show(self, model: Gaussians) -> Factors:
        return [self.points.frame.leave(model.means), model.weights, model.covariances]

    def resumed(self, model: Gaussians, start: int | None, monitor: Monitor) -> Gaussians:
        """What a checkpoint held for this start, or else the model."""
        if (saved := monitor.resumed(start)) is None or saved[2].shape != model.covariances.shape:
            return model
        return Gaussians(model.shape, saved[1], self.points.frame.enter(saved[0]), saved[2])


class MixtureSolver(Method):
    """A solution's model holds the means in the data's units, the weights and any covariances."""

    measure: ClassVar[str] = LIKELIHOOD
    resumes: ClassVar[bool] = False
    """Whether it can go on from a checkpoint."""
    samples_chunks: ClassVar[bool] = False
    """Whether it sees only the sample of a cloud in chunks."""

    def solve(self, problem: MixtureProblem, monitor: Monitor) -> Solution:
        raise NotImplementedError

    def working_bytes(self, points: int, size: int, count: int, order: int) -> float:
        """The memory that it needs beyond the points."""
        return 8.0 * points * size


def search_size(size: int, count: int) -> int:
    """How many points it takes to find this many clusters in this many dimensions."""
    return max(20_000, 30 * size, 500 * count)


def _solution(fit: Fit, problem: MixtureProblem) -> Solution:
    return Solution(problem.show(fit.model), fit.error, fit.track.ending, fit.track.start or 1)


class MomentsThenEM(MixtureSolver):
    """The debiased moment, refined by EM, with the shape of the clusters chosen to suit."""

    key = "auto"
    title = "Moments, then EM"
    default_starts, resumes = 4, True

    tolerance = param.Number(1e-5)
    shape = param.Selector(
        objects={"automatic": None} | {shape: shape for shape in SHAPES},
        label="Cluster shape",
        doc="The kind of covariance that the clusters have.",
    )

    def solve(self, problem: MixtureProblem, monitor: Monitor) -> Solution:
        cloud, show, rng = problem.points.cloud, problem.show, problem.stream(0)
        sample = cloud.sample(search_size(cloud.size, problem.count), rng)
        settings = (problem.count, problem.order, problem.starts, rng, monitor, show)
        rough = Search(sample, *settings, estimated=sample is not cloud).best(self.shape)
        track = self.track(monitor, rough.track.start, "all points")
        if sample is cloud:
            track.errors = rough.track.errors[-1:]
        # EM's slow steps are taken on the sample, unless that is no cheaper than all points.
        cheaper = cloud.count > 10 * sample.count or len(cloud.values) < cloud.count
        model = problem.resumed(rough.model, track.start, monitor)
        return _solution(em(model, cloud, track, show, sample if cheaper else None), problem)


class EM(MixtureSolver):
    """EM for round clusters from k-means++ starts, with no moments."""

    key = "em"
    title, resumes = "EM alone", True

    tolerance = param.Number(1e-5)

    def solve(self, problem: MixtureProblem, monitor: Monitor) -> Solution:
        cloud, fits = problem.points.cloud, []
        for start in range(1, problem.starts + 1):
            centres = spread_centres(cloud, problem.count, problem.stream(start))
            model = problem.resumed(gaussians.from_centres(EQUAL, cloud, centres), start, monitor)
            fits.append(em(model, cloud, self.track(monitor, start, "EM"), problem.show))
        return _solution(min(fits, key=lambda fit: fit.error), problem)


class Debiased(MixtureSolver):
    """The debiased moment alone, without EM."""

    key = "debiased"
    title = "Debiased moments"
    default_starts, samples_chunks = 3, True

    def solve(self, problem: MixtureProblem, monitor: Monitor) -> Solution:
        cloud, found = Cloud(problem.points.cloud.values), []
        space = Subspace(cloud.values, problem.count, problem.stream(0))
        for start in range(1, problem.starts + 1):
            settings = (problem.count, problem.order, start, problem.stream(start), monitor)
            weights, means = moment_means(space, *settings)
            means = means @ space.basis
            spread = gaussians.from_centres(EQUAL, cloud, means).covariances
            model = Gaussians(EQUAL, weights, means, spread)
            track = Track(monitor, start, "moments", 0, 1)
            error = em(model, cloud, track, problem.show).error
            found.append(Solution(problem.show(model), error, Status.CONVERGED, start))
        return min(found, key=lambda solution: solution.error)


class Implicit(MixtureSolver):
    """The published method: symmetric CP of the raw moment by L-BFGS, without forming it.

    One moment cannot tell a mean's length from its weight, so the weights are taken as equal.
    """

    key = "implicit"
    title = "Plain moments, implicit"
    measure = "moment error"
    default_starts = 3
    estimated: ClassVar[bool] = False

    tolerance = param.Number(1e-6)

    def solve(self, problem: MixtureProblem, monitor: Monitor) -> Solution:
        points, count, order = problem.points.values, problem.count, problem.order
        centre = problem.points.frame.centre
        unit = float(np.abs(points[:: 1 + len(points) // 200]).max()) or 1.0
        unit = 1.0 if 1e-10 < unit < 1e10 else unit  # Powers of extreme values would overflow.
        moment = problem.points.moment(order, unit)

        def show(weights: np.ndarray, vectors: np.ndarray) -> Factors:
            signs = np.sign(weights if order % 2 else vectors @ centre + 1e-300)
            lengths = unit * signs * np.abs(count * weights) ** (1 / order)
            return [vectors * lengths[:, None], np.full(count, 1 / count)]

        objective, found = SymmetricObjective(self._tensor(moment, monitor), count, show), []
        for start in range(1, problem.starts + 1):
            rng, track = problem.stream(start), self.track(monitor, start, self.key, self.estimated)
            few = moment.spread_sample(2000).points
            x = objective.start(rng.standard_normal((count, len(few))) @ few)
            x = self._descend(objective, x, track, rng)
            found.append(Solution(objective.model(x), track.errors[-1], track.ending, start))
        return min(found, key=lambda solution: solution.error)

    def working_bytes(self, points: int, size: int, count: int, order: int) -> float:
        return 8.0 * (min(points, 2000) * size + 25 * count * size)

    def _tensor(self, moment: Moment, monitor: Monitor) -> SymmetricTensor:
        return moment

    def _descend(
        self, objective: SymmetricObjective, x: np.ndarray, track: Track, rng: np.random.Generator
    ) -> np.ndarray:
        return lbfgs(objective, x, track)


class Explicit(Implicit):
    """The published method on the formed moment tensor, which has nᵈ entries."""

    key = "explicit"
    title = "Plain moments, explicit"

    def working_bytes(self, points: int, size: int, count: int, order: int) -> float:
        return 8.0 * (float(size) ** order + 2 * points * size)

    def _tensor(self, moment: Moment, monitor: Monitor) -> SymmetricTensor:
        return moment.form(monitor.check_stop)


class Stochastic(Implicit):
    """The published method by Adam on small batches of points."""

    key = "stochastic"
    title = "Plain moments, stochastic"
    estimated = samples_chunks = True

    tolerance = param.Number(1e-3)
    batch = param.Integer(100, bounds=(1, None), doc="The number of points in each step.")

    def working_bytes(self, points: int, size: int, count: int, order: int) -> float:
        return 8.0 * size * (min(points, 4000) + self.batch + 8 * count)

    def _descend(
        self, objective: SymmetricObjective, x: np.ndarray, track: Track, rng: np.random.Generator
    ) -> np.ndarray:
        return adam(objective, x, track, rng, self.batch)

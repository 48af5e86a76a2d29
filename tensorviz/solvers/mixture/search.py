"""The default search: round clusters first, and other shapes if the points ask for them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count as counting

import numpy as np

from tensorviz.solvers.mixture import em as gaussians
from tensorviz.solvers.mixture.em import DIAGONAL, EQUAL, FULL, SPHERES, TIED, Fit, Gaussians, em
from tensorviz.solvers.mixture.starts import Subspace, moment_means, spread_centres
from tensorviz.solvers.monitor import Monitor, Track
from tensorviz.tensors.cloud import Cloud
from tensorviz.tensors.kruskal import Factors

ROUGH = 1e-3  # The tolerance at which starts are compared.
LARGEST_MOMENT = 2e6  # Entries. Past this, forming the moment costs more than the other starts.


class Search:
    def __init__(
        self,
        cloud: Cloud,
        count: int,
        order: int,
        starts: int,
        rng: np.random.Generator,
        monitor: Monitor,
        show: Callable[[Gaussians], Factors],
        estimated: bool,
    ) -> None:
        self.cloud, self.count, self.order, self.starts = cloud, count, order, starts
        self.rng, self.monitor, self.show, self.estimated = rng, monitor, show, estimated
        self._numbers = counting(1)
        self._seen: list[np.ndarray] = []

    def best(self, shape: str | None) -> Fit:
        """The roughly converged mixture that suits best, of the given shape or any."""
        cloud = self.cloud
        space = Subspace(cloud.values, self.count + 2, self.rng)
        shares = self._round_shares(space)
        first = self._refine(shape or EQUAL, shares, "from moments")
        if shape == EQUAL:
            return first
        best, shapes = {first.model.shape: first}, [shape] if shape else self._shapes(space, first)
        small = cloud.count * cloud.size**2 * self.count < 1e6
        tried = shapes
        if not shape:
            trials = [self._trial(first.model, other) for other in shapes]
            if not trials or (self._choose([first, *trials]) is first and not small):
                return first
            favourites = [self._choose(trials)]
            if cloud.size <= 30:
                favourites += sorted(trials, key=self._bic)[:2] + trials[-1:] * small
            tried = list(dict.fromkeys(trial.model.shape for trial in favourites))
        rivals = [] if tried == [SPHERES] and cloud.size > 30 else self._other_shares()
        for start in filter(self._is_new, [shares, *rivals]):
            self._compete(best, start, tried)
        if not shape and cloud.size <= 30:
            winner = self._choose(list(best.values())).model
            others = [other for other in (EQUAL, *shapes) if other != winner.shape]
            self._compete(best, gaussians.shares_of(winner, cloud), others)
        return self._choose(list(best.values()))

    def _choose(self, fits: list[Fit]) -> Fit:
        """Round clusters if BIC allows. Else no shape is exact: take the best by AIC."""
        simplest = min(fits, key=self._bic)
        if simplest.model.shape in (EQUAL, SPHERES):
            return simplest
        return min(fits, key=lambda fit: self.cloud.count * fit.error + fit.model.parameters)

    def _compete(self, best: dict[str, Fit], shares: np.ndarray, shapes: list[str]) -> None:
        """A later start has to win by more than chance (Vuong's test).

        Skewed clusters give many optima of about one likelihood, and the highest is seldom the
        most meaningful.
        """
        for shape in shapes:
            fit = self._refine(shape, shares, shape)
            if best.setdefault(shape, fit).error > fit.error:
                new, old = (_likelihoods(other.model, self.cloud) for other in (fit, best[shape]))
                if (new - old).sum() > 3 * (new - old).std() * self.cloud.count**0.5:
                    best[shape] = fit

    def _bic(self, fit: Fit) -> float:
        return fit.bic(self.cloud.count)

    def _side_track(self, limit: int) -> Track:
        return Track(self.monitor, None, "", ROUGH, limit)

    def _refine(self, shape: str, shares: np.ndarray, stage: str) -> Fit:
        track = Track(self.monitor, next(self._numbers), stage, ROUGH, 100, self.estimated)
        return em(gaussians.from_shares(shape, self.cloud, shares), self.cloud, track, self.show)

    def _trial(self, model: Gaussians, shape: str) -> Fit:
        """The same clusters with another shape."""
        sums = self.cloud.total(partial(model.expect, shape))
        return em(gaussians.maximize(shape, sums, self.cloud), self.cloud, self._side_track(1))

    def _shapes(self, space: Subspace, first: Fit) -> list[str]:
        """The other shapes that are worth their cost, and that there are enough points for."""
        cloud, model = self.cloud, first.model
        if cloud.size == 1:
            return [SPHERES]
        noise, between = model.covariances[0], model.means.T * model.weights
        within = np.diag(space.variances) - space.basis @ between @ (model.means @ space.basis.T)
        # The largest variance that round noise shows by chance, after Marchenko and Pastur.
        edge = noise * (1 + (cloud.size / cloud.count) ** 0.5) ** 2
        stretched = cloud.size <= 10 or np.linalg.eigvalsh(within)[-1] > 1.15 * edge
        by_column = cloud.variances - np.vecdot(between, model.means.T)
        uneven = by_column.std() > 1.5 * noise * (2 / cloud.count) ** 0.5
        own = gaussians.maximize(SPHERES, first.sums, cloud).covariances
        gain = cloud.size / 2 * first.sums.counts @ (own / noise - 1 - np.log(own / noise))
        wanted = {
            SPHERES: cloud.size <= 10 or gain > self.count,
            DIAGONAL: stretched or uneven,
            TIED: stretched and cloud.count > 2 * cloud.size + self.count,
            FULL: stretched and cloud.count > 1.5 * cloud.size * self.count and cloud.size <= 300,
        }
        return [shape for shape, worthwhile in wanted.items() if worthwhile]

    def _round_shares(self, space: Subspace) -> np.ndarray:
        """The best round clusters in a subspace. Plainly single clusters end the search."""
        cloud, fits = space.cloud, []
        for start in range(1, self.starts + 1):
            self.monitor.check_stop()
            by_moment = start == 1 and 1 < self.count <= space.size + 1
            if by_moment and self.count**self.order < LARGEST_MOMENT:
                centres = moment_means(space, self.count, self.order, 1, self.rng, self.monitor)[1]
            else:
                centres = spread_centres(cloud, self.count, self.rng)
            fit, settled = self._trade(self._settle(cloud, centres), cloud)
            fits.append(fit)
            best = min(fits, key=lambda fit: fit.error)
            if (settled and fit is best) or sum(f.error < best.error + ROUGH for f in fits) > 1:
                break
        return gaussians.shares_of(best.model, cloud)

    def _settle(self, cloud: Cloud, centres: np.ndarray) -> Fit:
        return em(gaussians.from_centres(EQUAL, cloud, centres), cloud, self._side_track(25))

    def _trade(self, fit: Fit, cloud: Cloud) -> tuple[Fit, bool]:
        """Merge the closest two clusters and split a long one, for as long as that helps.

        Also says whether every cluster has ended up as round as chance allows.
        """
        for _ in range(2 * self.count):
            model = fit.model
            sums = cloud.total(partial(model.expect, FULL))
            variances, axes = np.linalg.eigh(gaussians.maximize(FULL, sums, cloud).covariances)
            typical = np.median(variances)
            edges = typical * (1 + np.sqrt(cloud.size / (sums.counts + 1))) ** 2
            excess = (variances[:, -1] - 1.2 * edges) * sums.counts
            if excess.max() <= 0 and sums.counts.min() > 3:
                return fit, True
            for long in np.argsort(-excess)[: 2 * (self.count > 2)]:
                shift = axes[long, :, -1] * variances[long, -1] ** 0.5
                traded = self._settle(cloud, _traded(model, long, shift))
                if traded.error < fit.error - ROUGH:
                    fit = traded
                    break
            else:
                break
        return fit, False

    def _other_shares(self) -> Iterator[np.ndarray]:
        """Round clusters after the columns are put on one scale, and after whitening."""
        scaled = self.cloud.values / np.sqrt(self.cloud.variances + 1e-300)
        yield self._round_shares(Subspace(scaled, self.count + 2, self.rng))
        if self.cloud.size <= 30 and self.count > 1:
            space = Subspace(scaled, self.cloud.size, self.rng)
            white = space.cloud.values / np.sqrt(space.variances)
            yield self._round_shares(Subspace(white, self.cloud.size, self.rng))
            for cloud in [space.cloud, Cloud(white)] * (self.starts // 2):
                centres = spread_centres(cloud, self.count, self.rng)
                model = replace(gaussians.from_centres(EQUAL, cloud, centres), means=centres)
                yield gaussians.shares_of(model, cloud)

    def _is_new(self, shares: np.ndarray) -> bool:
        for known in self._seen:
            cosines = (
                shares @ known.T / (np.outer(*np.linalg.norm([shares, known], axis=2)) + 1e-30)
            )
            if cosines.max(axis=1).min() > 0.98:
                return False
        self._seen.append(shares)
        return True


def _traded(model: Gaussians, long: int, shift: np.ndarray) -> np.ndarray:
    weights, means = model.weights, model.means.copy()
    gaps = ((means[:, None] - means) ** 2).sum(axis=2)
    costs = gaps * np.outer(weights, weights) / np.add.outer(weights, weights)
    costs[long] = costs[:, long] = costs[np.diag_indices(len(means))] = np.inf
    kept, freed = np.unravel_index(costs.argmin(), costs.shape)
    means[kept] = np.average(means[[kept, freed]], axis=0, weights=weights[[kept, freed]])
    means[freed], means[long] = means[long] + shift, means[long] - shift
    return means


def _likelihoods(model: Gaussians, cloud: Cloud) -> np.ndarray:
    return np.concatenate([np.logaddexp.reduce(model.log_densities(k)) for k in cloud.blocks])

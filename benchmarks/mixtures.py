"""`fit_mixture`: `python benchmarks/mixtures.py [accuracy time plain real]`."""

import numpy as np
import sklearn.datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from timing import header, median_time, row, seconds, timed, wanted

import tensorviz as tv
from tensorviz.models.mixture import pair_means
from tensorviz.simulate import mixture, truth

CLOUDS = [  # n, p, r, noise. The closest two means lie 1 apart.
    (3, 1000, 3, 0.15),
    (3, 5000, 20, 0.15),
    (10, 5000, 20, 0.15),
    (30, 2000, 8, 0.15),
    (100, 10_000, 10, 0.15),
    (200, 10_000, 20, 0.13),
    (500, 10_000, 10, 0.12),
    (1000, 10_000, 5, 0.1),
    (1000, 10_000, 5, 0.16),
]


def cloud(n, p, r, noise, seed):
    return mixture(n, p, r, noise=noise, weights="unequal", seed=seed)


def error(means, points):
    return np.sqrt(np.mean(pair_means(means, truth(points).means)[1] ** 2))


def over_oracle(means, points):
    labels = points.cluster.values
    oracle = np.array([points.values[labels == k].mean(axis=0) for k in np.unique(labels)])
    return error(means, points) / error(oracle, points)


def accuracy(size):
    clouds = (cloud(*size, seed) for seed in range(20))
    ratios = [over_oracle(tv.fit_mixture(x, size[2], progress=False).means, x) for x in clouds]
    row(*size, f"{np.median(ratios):.3f}", f"{max(ratios):.3f}", sum(k < 1.15 for k in ratios))


def peer_time(points, count, bar):
    """The time of scikit-learn's first starts, up to the one that is accurate enough."""
    spent = 0
    for seed in range(30):
        model = GaussianMixture(count, covariance_type="spherical", random_state=seed)
        spent += timed(lambda: model.fit(points.values))[0]  # noqa: B023
        if over_oracle(model.means_, points) < bar:
            break
    return spent


def speed(size):
    ours, theirs = [], []
    for seed in range(5):
        points = cloud(*size, seed)
        spent, fit = median_time(lambda: tv.fit_mixture(points, size[2], progress=False))  # noqa: B023
        ours.append(spent)
        theirs.append(peer_time(points, size[2], max(1.15, over_oracle(fit.means, points))))
    row(*size, seconds(np.mean(ours)), seconds(np.mean(theirs)), f"{sum(theirs) / sum(ours):.1f}×")


def plain(n, p, order, slow, fast):
    points, cells, times = mixture(n, p, 5, noise=0.05), [], []
    for solver in (slow, fast):
        settings = {"order": order, "solver": solver, "progress": False}
        spent, fit = median_time(lambda: tv.fit_mixture(points, 5, **settings))  # noqa: B023
        cells.append(f"{solver}: {seconds(spent)}, error {error(fit.means, points):.4f}")
        times.append(spent)
    row(n, p, order, *cells, f"{times[0] / times[1]:.1f}×")


def real(name, values, labels):
    count = len(np.unique(labels))
    ours = [tv.fit_mixture(values, count, seed=seed, progress=False) for seed in range(5)]
    theirs = [GaussianMixture(count, random_state=seed).fit(values) for seed in range(5)]
    scores = [[adjusted_rand_score(labels, m.predict(values)) for m in ms] for ms in (ours, theirs)]
    row(
        name,
        ours[0].shape,
        *(f"{np.median(score):.3f}" for score in scores),
        seconds(ours[1].seconds),
    )


if __name__ == "__main__":
    if wanted("accuracy"):
        header(
            "n", "p", "r", "noise", "Median error over the oracle's", "Worst", "Within 1.15, of 20"
        )
        for size in CLOUDS:
            accuracy(size)
    if wanted("time"):
        header("n", "p", "r", "noise", "tensorviz", "scikit-learn", "Ratio")
        for size in CLOUDS[4:]:
            speed(size)
    if wanted("plain"):
        header("n", "p", "Order", "Slower way", "Faster way", "Ratio")
        for n, order in ((100, 3), (300, 3), (75, 4)):
            plain(n, 1000, order, "explicit", "implicit")
        for p in (10_000, 100_000):
            plain(1000, p, 3, "implicit", "stochastic")
    if wanted("real"):
        header("Data", "Chosen shape", "Adjusted Rand index", "scikit-learn's default", "Time")
        penguins = tv.datasets.load("penguins")
        real("penguins", penguins.values, penguins.species.values)
        for name in ("iris", "wine", "breast_cancer", "digits"):
            real(name, *getattr(sklearn.datasets, f"load_{name}")(return_X_y=True))

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.mixture import GaussianMixture

import tensorviz as tv
from tensorviz.cli import main
from tensorviz.simulate import mixture, truth
from tensorviz.solvers.mixture import SOLVERS, MomentsThenEM


def rms_error(result, points):
    return np.sqrt(np.mean(result.errors(truth(points)) ** 2))


def oracle_error(points):
    means = points.groupby("cluster").mean().values
    return np.sqrt(((means - truth(points).means) ** 2).sum(axis=1).mean())


@pytest.mark.parametrize(
    "size",
    [(1, 900, 3), (3, 1000, 3), (2, 4000, 12), (60, 3000, 15), (400, 2000, 4), (500, 200, 3)],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_default_is_near_the_labelled_oracle(size, seed):
    points = mixture(*size, noise=0.1, weights="unequal", seed=seed)
    result = tv.fit_mixture(points, size[2], progress=False)
    assert rms_error(result, points) < 1.15 * oracle_error(points)
    shares = np.sort(np.bincount(points.cluster))[::-1] / size[1]
    np.testing.assert_allclose(result.weights, shares, atol=0.01)
    np.testing.assert_allclose(result.spread, 0.1, rtol=0.1)
    assert agreement(result.predict(points), points.cluster) > 0.97
    assert result.status == "converged"


@pytest.mark.parametrize("order", [3, 4])
def test_each_step_buys_accuracy(order):
    points = mixture(40, 20_000, 4, noise=0.2, weights="unequal")
    plain, unbiased, refined = (
        rms_error(tv.fit_mixture(points, 4, order=order, solver=solver, progress=False), points)
        for solver in ("implicit", "debiased", "auto")
    )
    assert refined < unbiased < plain / 3


def test_the_plain_ways_agree():
    points = mixture(20, 3000, 3, noise=0.05)
    explicit, implicit, stochastic = (
        tv.fit_mixture(points, 3, solver=way) for way in ("explicit", "implicit", "stochastic")
    )
    assert explicit.errors(implicit).max() < 1e-4
    assert stochastic.errors(implicit).max() < 0.02
    assert rms_error(implicit, points) < 0.05


def test_explicit_refuses_what_would_not_fit():
    with pytest.raises(tv.InputError, match="needs 8,000 GB"):
        tv.fit_mixture(mixture(1000, 50, 2), 2, order=4, solver="explicit")


@pytest.mark.parametrize("solver", ["auto", "implicit", "stochastic"])
def test_nothing_of_size_n_cubed_or_p_squared(solver):
    points = mixture(300, 8000, 3, noise=0.05)
    tv.fit_mixture(points[:50, :5], 2, solver=solver)
    tracemalloc.start()
    tv.fit_mixture(points, 3, solver=solver, starts=1, progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * points.nbytes


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-12), (-3e13, 1e12), (0, -1)])
@pytest.mark.parametrize("name", ["simulated", "penguins"])
def test_moving_and_scaling_change_only_the_means(name, shift, scale):
    values = (
        mixture(5, 800, 3, noise=0.25) if name == "simulated" else tv.datasets.load(name)
    ).values
    plain, moved = tv.fit_mixture(values, 3), tv.fit_mixture(values * scale + shift, 3)
    np.testing.assert_allclose((moved.means - shift) / scale, plain.means, atol=1e-5)
    np.testing.assert_allclose(moved.spread / abs(scale), plain.spread, rtol=1e-5)
    np.testing.assert_array_equal(moved.predict(values * scale + shift), plain.predict(values))


@pytest.mark.parametrize("name", ["penguins", "iris", "wine", "digits"])
def test_real_clusters_are_found_as_well_as_by_scikit_learn(name):
    if name == "penguins":
        values, labels = (data := tv.datasets.load(name)).values, data.species.values
    else:
        values, labels = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
    count = len(set(labels))
    theirs = GaussianMixture(count, random_state=0).fit_predict(values)
    ours = tv.fit_mixture(values, count, progress=False).predict(values)
    assert agreement(ours, labels) >= agreement(theirs, labels) - 1e-9


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("spheres", "spherical"), ("diagonal", "diag"), ("tied",) * 2, ("full",) * 2],
)
def test_em_ends_where_scikit_learns_does(ours, theirs):
    values = mixture(3, 6000, 3, noise=0.25).values * [1, 1.3, 0.8]
    result = tv.fit_mixture(values, 3, solver=MomentsThenEM(shape=ours, tolerance=1e-10))
    peer = GaussianMixture(3, covariance_type=theirs, tol=1e-10, means_init=result.means).fit(
        values
    )
    np.testing.assert_allclose(result.means, peer.means_, atol=1e-3)
    np.testing.assert_allclose(result.probabilities(values), peer.predict_proba(values), atol=5e-3)


@pytest.mark.parametrize("size", [2, 8, 16])
def test_long_parallel_clusters_in_mixed_units(size):
    rng = np.random.default_rng(0)
    labels, values = rng.integers(3, size=3000), rng.standard_normal((3000, size))
    values[:, 0] *= 20
    values[:, 1] += 8 * labels
    values = values @ np.linalg.qr(rng.standard_normal((size, size))).Q * np.logspace(0, 4, size)
    result = tv.fit_mixture(values, 3, progress=False)
    assert agreement(result.predict(values), labels) > 0.98
    assert "stretched" in str(result)


def test_one_component_constant_columns_and_repeated_points():
    values = np.c_[mixture(2, 300, 1).values, np.full(300, 0.1)]
    result = tv.fit_mixture(values, 1)
    np.testing.assert_allclose(result.means[0], values.mean(axis=0))
    assert (result.means[0, 2], result.spread[0, 2]) == (0.1, 0)
    repeated = np.repeat([[0, 0], [1, 2], [5, 1]], [30, 20, 10], axis=0)
    np.testing.assert_allclose(
        tv.fit_mixture(repeated, 3).means, [[0, 0], [1, 2], [5, 1]], atol=1e-9
    )
    assert np.isfinite(tv.fit_mixture(repeated, 5).means).all()


@pytest.mark.parametrize(("size", "count"), [(2, 1), (3, 4), (80, 6)])
def test_a_range_gets_a_suggestion(size, count):
    result = tv.fit_mixture(mixture(size, 2000, count), range(1, 9), progress=False)
    assert result.components == count
    assert f"{count} has the lowest BIC" in result.notes[0]


def test_tables_are_matched_by_name_and_gaps_are_counted():
    points = mixture(2, 200, 2)
    table = pd.DataFrame(points.values, columns=["a", "b"]).assign(name="x", id=range(200))
    table.loc[[3, 9], "b"] = np.nan
    with pytest.raises(tv.InputError, match="2 of 200 rows"):
        tv.fit_mixture(table, 2)
    result = tv.fit_mixture(table, 2, drop_missing=True)
    assert result.columns == ("a", "b")
    labels = result.predict(table[["b", "a"]])
    assert np.flatnonzero(labels < 0).tolist() == [3, 9]
    assert agreement(labels[10:], points.cluster[10:]) > 0.97


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_is_repeatable_and_stops(solver):
    points = mixture(6, 500, 3)
    first, second = (tv.fit_mixture(points, 3, solver=solver) for _ in range(2))
    np.testing.assert_array_equal(first.means, second.means)
    monitor = tv.solvers.Monitor([lambda step: monitor.stop()])
    stopped = tv.fit_mixture(points, 3, solver=solver, monitor=monitor)
    assert (stopped.status, len(stopped.history)) == ("stopped", 1)
    assert stopped.predict(points).shape == (500,)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.ones((9, 2)), "the same"),
        (np.eye(2), "cannot form 3"),
        (np.ones((4, 4, 4)), "one row a point"),
        ([[1, 2], [3, np.inf], [0, 0]], "Row 1, column 1 is infinite"),
    ],
)
def test_unusable_points(points, message):
    with pytest.raises(tv.InputError, match=message):
        tv.fit_mixture(points, 3)


def test_a_race_goes_on_past_a_refusal():
    points = mixture(900, 300, 2, noise=0.02)
    laps = tv.race(points, 2, order=4, truth=truth(points)).laps
    assert "GB" in laps[0].refusal
    assert all(lap.errors[-1] < 0.15 and (np.diff(lap.seconds) >= 0).all() for lap in laps[1:])


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text,
        lambda text: "\ufeffField notes\n\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace(".", ",") + ";;;\n",
        lambda text: text.replace(",", "\t"),
    ],
)
def test_the_command_reads_tables_as_they_are_saved(tmp_path, rewrite):
    penguins = tv.datasets.load("penguins")
    table = penguins.to_pandas().assign(species=penguins.species.values)
    (file := tmp_path / "birds.CSV").write_text(rewrite(table.to_csv(index_label="id")), "utf-8")
    points = tv.load_points(file)
    np.testing.assert_array_equal(points.values, penguins.values)
    assert points.species.values.tolist() == penguins.species.values.tolist()
    assert "Mixture of 3" in CliRunner().invoke(main, ["mixture", str(file), "-k", "3"]).output

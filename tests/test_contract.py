"""What every solver in the table promises. A new solver joins by its line in that table."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import xarray as xr
from helpers import arrays, direct_fit, outer_sum, planted, with_gaps, worst_match
from scipy.sparse import coo_array

import tensorviz as tv
from tensorviz.solvers import SOLVERS, Monitor, Status


@pytest.fixture(params=SOLVERS.values(), ids=list(SOLVERS))
def solver(request):
    return request.param


@pytest.fixture
def fit(solver):
    return partial(tv.decompose, solver=solver(), starts=3, progress=False)


@pytest.fixture(scope="module")
def values():
    return planted((14, 12, 10), 3, noise=0.02)[0]


def near(solver, exact, sampled):
    """Solvers that see only samples end near the optimum, not on it."""
    return sampled if solver.sampled else exact


def assert_same(a, b, tolerance=1e-3):
    if tolerance >= 1e-3 and a.solver.sampled:
        tolerance = 0.02
    assert a.fit == pytest.approx(b.fit, abs=tolerance / 10)
    for left, right in zip(arrays(a), arrays(b)):
        np.testing.assert_allclose(left, right, atol=tolerance)


@pytest.mark.parametrize("shape", [(14, 12, 10), (8, 7, 6, 5), (5, 4, 6, 4, 5)])
def test_recovers_planted_factors(fit, shape):
    values, factors = planted(shape, 3, noise=0.02)
    result = fit(values, 3, starts=6)
    assert worst_match(result, factors) > 0.999
    assert result.fit == pytest.approx(direct_fit(values, result), abs=1e-9)
    assert result.status == "converged"


def test_a_matrix_gets_its_svd(fit):
    values = planted((20, 15), 3, noise=0.05)[0]
    np.testing.assert_allclose(fit(values, 3).weights, np.linalg.svd(values).S[:3], rtol=1e-3)


def test_result_is_canonical_and_labelled(fit, values):
    coords = {"cell": list("abcdefghijklmn"), "side": ("trial", ["l", "r"] * 5)}
    data = xr.DataArray(values, dims=["cell", "time", "trial"], coords=coords)
    result = fit(data, 3)
    assert list(result.factors) == ["cell", "time", "trial"]
    assert (np.diff(result.weights) < 0).all()
    for mode, factor in result.factors.items():
        assert factor.dims == (mode, "component")
        np.testing.assert_allclose(np.linalg.norm(factor, axis=0), 1)
    assert result.factors["cell"].cell.values.tolist() == coords["cell"]
    assert result.factors["trial"].side.values.tolist() == ["l", "r"] * 5
    assert result.reconstruct().coords.equals(data.coords)


def test_missing_entries_are_left_out(fit):
    values, factors = planted((14, 12, 10), 3, noise=0.01)
    gappy = with_gaps(values, 0.4)
    result = fit(gappy, 3)
    assert worst_match(result, factors) > 0.999
    assert result.fit == pytest.approx(direct_fit(gappy, result), abs=1e-9)
    for hidden in (0, 1e9, np.inf):
        masked = np.ma.array(np.nan_to_num(gappy, nan=hidden), mask=np.isnan(gappy))
        assert_same(fit(masked, 3), result, 1e-12)


@pytest.mark.parametrize("shape", [(30, 20), (20, 18, 16), (9, 8, 7, 8, 6)])
def test_sparse_and_dense_forms_agree(fit, shape):
    rng = np.random.default_rng(0)
    values = outer_sum([rng.uniform(1, 2, (n, 2)) * (np.c_[:n] % 3 != [0, 1]) for n in shape])
    values *= 1 + 0.02 * rng.standard_normal(shape)
    listed = fit(coo_array(values), 2, starts=6)
    assert_same(listed, fit(values, 2, starts=6))
    assert listed.fit == pytest.approx(direct_fit(values, listed), abs=1e-9)


def test_trials_of_unequal_length(fit):
    values, factors = planted((12, 20, 15), 2, noise=0.01)
    for trial in range(1, 15):
        values[:, 20 - trial :, trial] = np.nan
    assert worst_match(fit(values, 2), factors) > 0.999


@pytest.mark.parametrize("nonnegative", [False, True])
def test_an_unobserved_slice_is_unknown(fit, nonnegative):
    values = planted((10, 9, 8), 2, noise=0.01, positive=True)[0]
    rest = fit(np.delete(values, 4, axis=1), 2, nonnegative=nonnegative)
    values[:, 4] = np.nan
    result = fit(values, 2, nonnegative=nonnegative)
    factor = result.factors["mode_1"].values
    assert np.isnan(factor[4]).all()
    np.testing.assert_allclose(np.delete(factor, 4, axis=0), arrays(rest)[1], atol=5e-3)
    assert "unknown" in result.notes[0]


@pytest.mark.parametrize("nonnegative", [False, True])
def test_silent_slices_get_zero_loadings(fit, nonnegative):
    values = planted((10, 9, 8), 2, noise=0.01, positive=True)[0]
    values[[2, 5]] = 0
    factor = fit(values, 2, nonnegative=nonnegative).factors["mode_0"]
    np.testing.assert_allclose(factor[[2, 5]], 0, atol=1e-4)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_all_ones_needs_one_component(fit, nonnegative):
    result = fit(np.ones((4, 5, 6)), 2, nonnegative=nonnegative)
    assert result.fit == pytest.approx(1, abs=1e-5)
    assert all(np.isfinite(factor).all() for factor in arrays(result))
    assert "One component is enough" in str(result)


@pytest.mark.parametrize(("shape", "rank"), [((3, 12, 11), 5), ((1, 9, 8), 2), ((9, 1, 8, 7), 2)])
def test_short_modes_fit_like_any_other(fit, solver, shape, rank):
    assert fit(planted(shape, rank)[0], rank, starts=6).fit > near(solver, 0.999, 0.9)


def test_a_long_mode_needs_memory_near_the_data(solver):
    values = planted((6, 5, 80_000), 2, noise=0.01)[0]
    tracemalloc.start()
    steps = 2 if solver.key == "adam" else 30  # Each of Adam's is an epoch.
    result = tv.decompose(values, 2, solver=solver(max_iterations=steps), progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.fit > 0.1
    assert peak < 4 * values.nbytes


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, bool, np.float32])
def test_number_types_act_as_float64(fit, dtype):
    values = planted((12, 10, 9), 2, positive=True)[0]
    values = (values > 0.1 if dtype is bool else 255 * values / values.max()).astype(dtype)
    assert_same(fit(values, 2), fit(values.astype(float), 2))


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
@pytest.mark.parametrize("nonnegative", [False, True])
def test_scale_changes_only_the_weights(fit, scale, nonnegative):
    values = planted((12, 10, 9), 2, noise=0.02, positive=True)[0]
    plain, scaled = (fit(values * s, 2, nonnegative=nonnegative) for s in (1, scale))
    assert_same(scaled, plain)
    np.testing.assert_allclose(scaled.weights / scale, plain.weights, rtol=1e-3)


@pytest.mark.parametrize(
    "store",
    [
        np.asfortranarray,
        lambda x: np.ascontiguousarray(x.transpose(1, 2, 0)).transpose(2, 0, 1),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f8"),
    ],
    ids=["fortran", "transposed", "strided", "reversed", "big-endian"],
)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_storage_changes_nothing(fit, values, store, missing):
    values = with_gaps(values, missing)
    stored = store(values)
    stored.flags.writeable = False
    assert_same(fit(stored, 3), fit(values, 3))
    np.testing.assert_array_equal(stored, values)


def test_repeatable_without_the_global_state(fit, values):
    results = []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        results.append(fit(values, 3))
        assert np.random.random() == np.random.RandomState(seed).random()  # noqa: NPY002
    assert_same(*results, tolerance=0)


def test_each_start_has_its_own_stream(fit):
    noise = np.random.default_rng(0).standard_normal((9, 8, 7))
    firsts = [fit(noise, 3, seed=seed).history.groupby("start").error.first() for seed in (0, 1)]
    assert firsts[0].nunique() == 3
    assert firsts[0].iloc[-1] not in firsts[1].tolist()


@pytest.mark.parametrize("modes", [True, "mode_1", [0, "mode_2"], -1])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_nonnegative_modes(fit, modes, missing):
    rng = np.random.default_rng(1)
    positive = {"True": [0, 1, 2], "mode_1": [1], "-1": [2]}.get(str(modes), [0, 2])
    factors = [rng.standard_normal((size, 2)) for size in (14, 12, 10)]
    factors = [np.maximum(f, 0) if k in positive else f for k, f in enumerate(factors)]
    values = outer_sum(factors) + 0.01 * rng.standard_normal((14, 12, 10))
    result = fit(with_gaps(values, missing), 2, nonnegative=modes, starts=6)
    assert [k for k, factor in enumerate(arrays(result)) if factor.min() >= 0] == positive
    assert worst_match(result, factors) > 0.999


def test_the_iteration_limit_is_reported(solver):
    noise = np.random.default_rng(0).standard_normal((9, 8, 7))
    result = tv.decompose(noise, 4, solver=solver(max_iterations=2))
    assert result.status == Status.ITERATION_LIMIT
    assert result.fit == pytest.approx(direct_fit(noise, result), abs=1e-9)


def test_the_time_limit_is_reported(solver, values):
    result = tv.decompose(values, 3, solver=solver(max_seconds=0))
    assert result.status == Status.TIME_LIMIT
    assert result.fit == pytest.approx(direct_fit(values, result), abs=1e-9)


@pytest.mark.parametrize("how", ["Ctrl-C", "stop"])
@pytest.mark.parametrize("shape", [(9, 8, 7), (50, 45, 40)])
def test_an_interrupted_fit_keeps_its_best_model(fit, solver, how, shape):
    values = planted(shape, 6, noise=0.5)[0]

    def interrupt(step):
        if step.iteration == 3:
            if how == "Ctrl-C":
                raise KeyboardInterrupt
            monitor.stop()

    monitor = Monitor([interrupt])
    result = fit(values, 3, monitor=monitor)
    assert result.status == Status.STOPPED
    assert result.history.iteration.max() == 3
    assert result.fit == pytest.approx(direct_fit(values, result), abs=1e-9)
    assert result.fit == pytest.approx(1 - result.history.error.min(), abs=near(solver, 1e-9, 0.01))


def test_diverging_components_are_named(fit):
    # This tensor has rank 3, and rank-2 models come ever closer to it without a best one.
    a, b = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 6, 2))).Q.transpose(2, 0, 1)
    factors = [np.c_[b[0], a[0], a[0]], np.c_[a[1], b[1], a[1]], np.c_[a[2], a[2], b[2]]]
    result = fit(outer_sum(factors), 2)
    assert result.status != Status.CONVERGED
    assert "Components 1 and 2 are diverging" in result.notes[0]
    assert "lower rank" in result.notes[0]


def with_inf():
    values = np.ones((3, 4, 5))
    values[1, 2, 3], values[2, 0, 0], values[0, 0, 0] = -np.inf, np.inf, np.nan
    return values


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((3, 4, 5)), "is zero"),
        (np.full((3, 4, 5), np.nan), "is missing"),
        (with_inf(), r"-inf at \[1, 2, 3\]"),
        (np.full((3, 4), "a"), "text"),
        ("spikes.npy", r"tv\.load"),
        (np.ones(5), "1 dimension"),
        (np.ones((3, 0, 5)), "'mode_1' is empty"),
        (np.ones((3, 4), complex), "complex"),
        ([[1, 2], [3]], "unequal length"),
        (xr.DataArray(np.ones((2, 2)), dims=["a", "component"]), "Rename"),
    ],
)
def test_unusable_data_gets_a_clear_error(fit, data, message):
    with pytest.raises(tv.InputError, match=message):
        fit(data, 2)

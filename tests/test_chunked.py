"""Data in Dask's chunks gives what it gives in memory, in few passes."""

from collections import Counter

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import arrays, direct_fit, planted, with_gaps, worst_match

import tensorviz as tv
from tensorviz.solvers import Monitor
from tensorviz.solvers.monitor import Halt

UNEVEN = ((17, 1, 0, 22), (30, 6), (32,))


class Reads:
    """Counts the passes from outside: how often the chunk that is read most is read."""

    def __init__(self, values, chunks=UNEVEN, hook=lambda passes: None):
        self.counts = Counter()

        def read(block, block_id=None):
            self.counts[block_id] += 1
            hook(self.counts[block_id])
            return block

        self.array = da.from_array(values, chunks).map_blocks(read, meta=values[:0])

    @property
    def passes(self):
        return max(self.counts.values())


@pytest.fixture(scope="module")
def values():
    return planted((40, 36, 32), 4, noise=0.1)[0]


def assert_same(a, b, tolerance=1e-3):
    assert a.fit == pytest.approx(b.fit, abs=tolerance / 100)
    for left, right in zip(arrays(a), arrays(b)):
        np.testing.assert_allclose(left, right, atol=tolerance)


@pytest.mark.parametrize("noise", [0, 1e-4, 0.3])
@pytest.mark.parametrize("nonnegative", [False, True])
def test_a_low_rank_fit_takes_six_passes(noise, nonnegative):
    values = planted((40, 36, 32), 4, noise=noise / (1 + 9 * nonnegative), positive=nonnegative)[0]
    reads = Reads(values)
    result = tv.decompose(reads.array, 4, nonnegative=nonnegative)
    assert result.passes == reads.passes <= 6 + 3 * nonnegative
    assert result.status == "converged"
    assert result.fit == pytest.approx(direct_fit(values, result), abs=1e-9)
    assert_same(result, tv.decompose(values, 4, nonnegative=nonnegative))


@pytest.mark.parametrize("shape", [(50, 30), (3, 2, 500), (9, 12, 8, 15), (5, 4, 6, 4, 5)])
def test_any_order_and_type(shape):
    values = np.asfortranarray(planted(shape, 2, noise=0.05)[0], np.float32)
    chunked = da.from_array(values, [size // 2 + 1 for size in shape])
    assert_same(tv.decompose(chunked, 2), tv.decompose(values, 2))


def test_gaps_even_where_they_fill_a_chunk(values):
    gappy = with_gaps(values, 0.3)
    gappy[17], gappy[:17, 30:] = np.nan, np.nan
    masked = da.ma.masked_invalid(da.from_array(gappy, UNEVEN))
    result = tv.decompose(masked, 4)
    assert np.isnan(arrays(result)[0][17]).all()
    assert_same(result, tv.decompose(gappy, 4))


@pytest.mark.parametrize("loss", ["poisson", "bernoulli_logit", "huber"])
def test_other_losses_with_gaps(loss):
    rates = 6 * planted((20, 18, 16), 2, positive=True)[0]
    counts = np.random.default_rng(0).poisson(rates)
    values = with_gaps(np.minimum(counts, 1) if "bern" in loss else counts, 0.1)
    rank = 1 if "bern" in loss else 2
    ours, theirs = (
        tv.decompose(x, rank, loss=loss, starts=1) for x in (da.from_array(values, 13), values)
    )
    assert ours.deviance_explained == pytest.approx(theirs.deviance_explained, abs=1e-4)
    assert worst_match(ours, theirs) > 0.999


def test_a_weak_component_is_found():
    values, factors = planted((40, 36, 32), 4, noise=0.01)
    values -= 0.97 * np.einsum("a,b,c", *(factor[:, 3] for factor in factors))
    assert worst_match(tv.decompose(da.from_array(values, UNEVEN), 4), factors) > 0.99


def test_plain_als_runs_and_samplers_are_refused(values):
    chunked, solver = da.from_array(values, 30), tv.solvers.ALS(max_iterations=3)
    assert_same(*(tv.decompose(x, 4, solver=solver) for x in (chunked, values)), 1e-8)
    with pytest.raises(tv.InputError, match=r"a pass at every step.*fast-als, als, lbfgs"):
        tv.decompose(chunked, 2, solver="adam")


def test_bad_values_are_named(values):
    with pytest.raises(tv.InputError, match=r"holds -2 at \[20, 3, 4\]"):
        counts = np.ones_like(values)
        counts[20, 3, 4] = counts[20, 33, 0] = -2
        tv.decompose(da.from_array(counts, UNEVEN), 2, loss="poisson")
    with pytest.raises(tv.InputError, match="Every observed entry is zero"):
        tv.decompose(da.zeros((4, 5, 6)), 2)
    assert_same(tv.decompose(da.from_array(values * 1e200, 30), 4), tv.decompose(values, 4))


def test_a_sweep_shares_its_passes(values):
    reads = Reads(values)
    ours, theirs = (tv.sweep(x, range(1, 9), holdout=0) for x in (reads.array, values))
    assert ours.passes == reads.passes <= 12
    assert ours.suggested_rank == 4
    np.testing.assert_allclose(ours.table.error, theirs.table.error, atol=1e-3)
    assert_same(ours.best(4), theirs.best(4), 3e-3)


def test_the_same_entries_are_held_out(values):
    steps = [tv.prepare.Scale(0)]
    ours, theirs = (
        tv.sweep(x, [3, 4], prepare=steps) for x in (da.from_array(values, UNEVEN), values)
    )
    np.testing.assert_allclose(ours.table.heldout_error, theirs.table.heldout_error, rtol=2e-3)


@pytest.mark.parametrize("goal", [{"ranks": (3, 4, 6)}, {"error": 0.097}])
def test_compress(values, goal):
    ours, theirs = tv.compress(da.from_array(values, UNEVEN), **goal), tv.compress(values, **goal)
    lost = np.linalg.norm(values - ours.reconstruct().values) / np.linalg.norm(values)
    assert ours.error == pytest.approx(lost)
    assert ours.error <= goal.get("error", 1.01 * theirs.error)


@pytest.mark.parametrize("hold", [np.asarray, lambda x: da.from_array(x, UNEVEN)])
def test_compress_fills_gaps(hold):
    values = planted((40, 36, 32), 3)[0]
    model = tv.compress(hold(with_gaps(values, 0.2)), 3)
    np.testing.assert_allclose(model.reconstruct(), values, atol=1e-3)


def test_the_model_is_used_without_loading_the_data(values):
    reads = Reads(values)
    lazy, held = tv.decompose(reads.array, 4), tv.decompose(values, 4)
    reads.counts.clear()
    tv.plots.raw(lazy, "mode_0", 3)
    assert set(reads.counts) == {(0, 0, 0), (0, 1, 0)}
    for measure in (
        tv.analysis.core_consistency,
        lambda result: tv.analysis.residuals(result, "mode_1"),
        lambda result: result.project(result.data[:5], "mode_0"),
    ):
        np.testing.assert_allclose(measure(lazy), measure(held), atol=1e-3)


def test_stop_ends_a_pass_midway_and_keeps_the_model(values):
    monitor = Monitor()
    reads = Reads(values, 8, lambda passes: passes == 4 and monitor.stop())
    result = tv.decompose(reads.array, 4, monitor=monitor)
    assert result.status == "stopped"
    assert result.fit == pytest.approx(direct_fit(values, result))
    assert min(reads.counts.values()) == 3
    with pytest.raises(Halt):
        tv.decompose(reads.array, 4, monitor=monitor)


class Killed(BaseException):
    pass


def dies_in(number):
    def hook(passes):
        if passes == number:
            raise Killed

    return hook


def test_a_checkpoint_resumes(tmp_path):
    counts = np.random.default_rng(0).poisson(5 * planted((40, 36, 32), 3, positive=True)[0])
    settings = {"loss": "poisson", "starts": 1, "checkpoint": tmp_path / "run.npz"}
    whole = tv.decompose(Reads(counts, 40).array, 3, **settings | {"checkpoint": None})
    with pytest.raises(Killed):
        tv.decompose(Reads(counts, 40, dies_in(whole.passes - 2)).array, 3, **settings)
    resumed = tv.decompose(Reads(counts, 40).array, 3, **settings)
    assert resumed.history.error[0] < whole.history.error[len(whole.history) // 3]
    assert resumed.passes < whole.passes
    assert worst_match(resumed, whole) > 0.9999


@pytest.mark.parametrize(
    "call",
    [
        lambda x, **k: tv.decompose(x, 4, **k),
        lambda x, **k: tv.sweep(x, [3, 4], holdout=0, **k),
        lambda x, **k: tv.compress(x, 4, **k),
        lambda x, **k: tv.fit_mixture(x.reshape(-1, 1), 2, **k),
    ],
    ids=["decompose", "sweep", "compress", "mixture"],
)
def test_a_checkpoint_saves_passes_and_knows_its_data(values, tmp_path, call):
    chunked, path = da.from_array(values, (20, -1, -1)), tmp_path / "run.npz"
    assert call(chunked, checkpoint=path).passes >= call(chunked, checkpoint=path).passes
    kept = path.read_bytes()
    with pytest.raises(tv.InputError, match="belongs to other data"):
        call(chunked[::-1], checkpoint=path)
    with pytest.raises(tv.InputError, match="belongs to another fit"):
        call(chunked, checkpoint=path, seed=1)
    assert path.read_bytes() == kept
    path.write_text("my notes")
    with pytest.raises(tv.InputError, match="not a checkpoint"):
        call(chunked, checkpoint=path)
    assert path.read_text() == "my notes"


@pytest.fixture(scope="module")
def cloud():
    """Overlapping clusters, with the rows sorted by cluster."""
    rng, sizes = np.random.default_rng(0), [150_000, 45_000, 5000]
    means = 1.6 * rng.standard_normal((3, 5)) + 100
    return np.repeat(means, sizes, axis=0) + rng.standard_normal((200_000, 5)), means


def test_a_mixture_of_sorted_rows_in_a_few_passes(cloud):
    points, means = cloud
    reads = Reads(points, ((90_000, 1, 0, 109_999), (2, 3)))
    ours, theirs = tv.fit_mixture(reads.array, 3), tv.fit_mixture(points, 3)
    assert ours.passes == reads.passes <= 5
    assert (ours.count, ours.errors(means).max() < 0.07) == (200_000, True)
    np.testing.assert_allclose(ours.means, theirs.means, atol=0.02)
    np.testing.assert_array_equal(ours.predict(reads.array).compute(), ours.predict(points))


def test_a_table_in_chunks_with_gaps_and_a_range_of_counts(cloud):
    import dask.dataframe as dd

    table = pd.DataFrame(cloud[0], columns=list("abcde")).assign(id=1, site="x")
    table.loc[[70_000, 199_999], "b"] = np.nan
    lazy = dd.from_pandas(table, 3)
    with pytest.raises(tv.InputError, match="2 of 200,000 rows, the first in row 70000"):
        tv.fit_mixture(lazy, 3)
    result = tv.fit_mixture(lazy, range(2, 5), drop_missing=True)
    assert (result.components, result.columns, result.count) == (3, tuple("abcde"), 199_998)
    assert result.passes <= 5
    assert result.errors(cloud[1]).max() < 0.07


@pytest.mark.parametrize("solver", ["em", "debiased", "explicit", "implicit"])
def test_the_other_mixture_solvers(solver):
    points = tv.simulate.mixture(n=6, p=600, r=2)
    ours, theirs = (
        tv.fit_mixture(x, 2, solver=solver, starts=1) for x in (points.chunk(point=250), points)
    )
    assert ours.errors(theirs).max() < 1e-4


def test_labels_are_kept(values):
    data = xr.DataArray(values, {"a": np.arange(40) / 2}, list("abc"))
    assert tv.decompose(data.chunk(b=20), 4).factors["a"].a.equals(data.a)

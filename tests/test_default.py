"""The default call finds the right answer where one plain start does not."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.io
import tensorly.decomposition
import xarray as xr
from helpers import direct_fit, outer_sum, planted, with_gaps, worst_match

import tensorviz as tv


@pytest.mark.parametrize(
    ("file", "rank", "nonnegative", "reference"),
    [
        ("claus.mat", 3, False, 0.974951),
        ("claus.mat", 3, True, 0.974859),
        ("sugar.mat", 3, False, 0.942698),
        ("steinmetz_session1.npz", 4, False, 0.072587),
    ],
)
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_reference_fits_of_real_files(shared, file, rank, nonnegative, reference, seed):
    data = tv.load(shared / "tensors" / file)
    result = tv.decompose(data, rank, nonnegative=nonnegative, seed=seed)
    assert direct_fit(data, result) > reference - 5e-7


@pytest.mark.parametrize(
    ("name", "rank", "reference"),
    [("serology", 2, 0.494102), ("serology", 3, 0.530288), ("il2", 3, 0.763644)],
)
def test_reference_fits_of_shipped_data(name, rank, reference):
    data = tv.datasets.load(name)
    assert direct_fit(data, tv.decompose(data, rank)) > reference - 5e-7
    assert "et al." in data.attrs["credit"]


def test_amino_acids_give_concentrations_and_peaks(shared):
    path = shared / "tensors/claus.mat"
    samples, emission, excitation = tv.decompose(tv.load(path), 3).factors.values()
    correlations = np.corrcoef(samples.T, scipy.io.loadmat(path)["y"].T)[:3, 3:]
    assert correlations.diagonal().min() > 0.998
    assert excitation.idxmax("ExAx").values.tolist() == [276, 274, 256]
    assert emission.idxmax("EmAx").values.tolist() == [358, 305, 286]


@pytest.mark.parametrize("localized", [False, True])
@pytest.mark.parametrize(("noise", "missing"), [(0, 0), (0.1, 0), (0.3, 0), (0.1, 0.3)])
def test_finds_a_component_with_a_thousandth_of_the_energy(localized, noise, missing):
    rng = np.random.default_rng(3)
    factors = [rng.standard_normal((size, 5)) for size in (120, 100, 90)]
    for factor in factors:
        factor[3 if localized else len(factor) :, 4] = 0
        factor /= np.linalg.norm(factor, axis=0)
    factors[0][:, 4] *= np.sqrt(4e-3)
    values = outer_sum(factors)
    values += noise * values.std() * rng.standard_normal(values.shape)
    assert worst_match(tv.decompose(with_gaps(values, missing), 5), factors) > 0.9


@pytest.mark.parametrize("shape", [(60, 70, 80), (20, 22, 24, 26), (4, 60, 70)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_gets_through_swamps(shape, missing):
    data = tv.simulate.collinear(shape, 4, cosine=0.95, noise=0.001, missing=missing)
    truth, result = tv.simulate.truth(data), tv.decompose(data, 4)
    assert worst_match(result, truth) > 0.999
    assert result.fit >= direct_fit(data, truth)
    assert result.status == "converged"


@pytest.mark.parametrize("nonnegative", [False, True])
def test_finds_the_maze(nonnegative):
    data = tv.simulate.maze()
    result = tv.decompose(data, 8, nonnegative=nonnegative)
    assert worst_match(result, tv.simulate.truth(data)) > 0.99


@pytest.mark.parametrize("shape", [(150, 160, 170), (40, 45, 50, 44)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
def test_memory_stays_under_half_the_input(shape, dtype, order):
    values = planted(shape, 4, noise=0.1)[0].astype(dtype, order=order)
    tracemalloc.start()
    result = tv.decompose(values, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.fit > 0.9
    assert peak < values.nbytes / 2


def test_a_large_collinear_fit_does_not_stop_early():
    data = tv.simulate.collinear((200, 100, 100), 5, cosine=0.97, noise=0.003)
    tight = tv.decompose(data, 5, solver=tv.solvers.FastALS(tolerance=1e-12), progress=False)
    assert tv.decompose(data, 5, progress=False).fit > tight.fit - 5e-8


def test_a_run_that_stalls_at_rounding_has_converged():
    solver = tv.solvers.ALS(tolerance=0)
    assert tv.decompose(tv.simulate.fluorescence(), 3, solver=solver).status == "converged"


def test_plain_als_takes_the_textbook_steps():
    values = planted((9, 8, 7), 3, noise=0.3)[0]
    steps = []
    solver, monitor = tv.solvers.ALS(max_iterations=6), tv.solvers.Monitor([steps.append])
    result = tv.decompose(values, 3, solver=solver, monitor=monitor)
    after_one = (np.ones(3), [factor.T.copy() for factor in steps[0].model()])
    peer = tensorly.decomposition.parafac(values, 3, n_iter_max=5, init=after_one, tol=0)
    np.testing.assert_allclose(result.reconstruct(), tensorly.cp_to_tensor(peer), atol=1e-8)


def test_summaries_keep_labels_as_text():
    data = xr.DataArray(planted((3, 4, 5), 1)[0], dims=["<i>", "b", "c"])
    result = tv.decompose(data.assign_coords({"<i>": ["<script>"] * 3}), 1)
    assert "<script>" in str(result)
    assert "1.000000" in str(result)
    assert "<script>" not in result._repr_html_()
    assert "<i>" not in result._repr_html_()


def test_only_long_runs_show_progress(capsys, monkeypatch):
    values = planted((9, 8, 7), 2)[0]
    monkeypatch.setattr("tensorviz.solvers.progress.QUIET_SECONDS", 1000)
    tv.decompose(values, 2)
    monkeypatch.setattr("tensorviz.solvers.progress.QUIET_SECONDS", 0)
    tv.decompose(values, 2, progress=False)
    assert capsys.readouterr().err == ""
    tv.decompose(values, 2)
    assert "steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 0}, "rank must be a whole number"),
        ({"rank": 2.5}, "rank must be a whole number"),
        ({"rank": 10**6}, "at most 1,000"),
        ({"solver": "magic"}, "Choose from: auto"),
        ({"loss": "magic"}, "Choose from: gaussian"),
        ({"nonnegative": "time"}, "Its modes are 'mode_0'"),
        ({"starts": 0}, "starts must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_name_the_cure(settings, message):
    with pytest.raises(tv.InputError, match=message):
        tv.decompose(np.ones((3, 4, 5)), **({"rank": 2} | settings))


def test_a_fit_imports_no_plotting():
    code = (
        "import sys, tensorviz as tv; print(tv.decompose(tv.simulate.fluorescence(), 3).rank);"
        "print({'bokeh', 'panel', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "3",
        "set()",
    ]

import numpy as np
import pytest
import xarray as xr
from helpers import arrays, direct_fit

import tensorviz as tv
from tensorviz.simulate import collinear, fluorescence, maze, truth


def test_the_maze_follows_its_metadata():
    data = maze()
    assert data.sizes == {"neuron": 282, "time": 111, "trial": 300}
    assert (data.rule.values[1:] != data.rule.values[:-1]).sum() == 2
    turning = data.isel(trial=data.rule.values == "turn right")
    assert (turning.reward == (turning.turn == "right")).all()
    trials = truth(data).factors["trial"].values
    for column in (data.turn == "left", data.start == "east", data.reward):
        correlations = np.corrcoef(column, trials.T)[0, 1:]
        assert correlations.max() > 0.9
        assert correlations.min() < -0.9


@pytest.mark.parametrize("signal", ["calcium", "spikes"])
def test_the_truth_is_the_mean_of_the_maze(signal):
    data = maze(40, 30, 60, signal=signal)
    mean = truth(data).reconstruct()
    variance = mean if signal == "spikes" else (0.4 * mean) ** 2
    scores = (data - mean) / np.sqrt(variance)
    assert (float(scores.mean()), float(scores.std())) == pytest.approx((0, 1), abs=0.02)
    assert data.min() >= 0


def test_collinear_has_the_cosine_noise_and_gaps_asked_for():
    data = collinear((30, 20, 25, 10), 3, cosine=0.7, noise=0.1, missing=0.25)
    for factor in arrays(truth(data)):
        np.testing.assert_allclose(np.abs(factor.T @ factor), 0.7 + 0.3 * np.eye(3))
    assert float(data.isnull().mean()) == pytest.approx(0.25, abs=0.01)
    assert direct_fit(data, truth(data)) == pytest.approx(0.9, abs=0.003)


def test_fluorescence_gives_back_its_concentrations():
    data = fluorescence()
    loadings = tv.decompose(data, 3).factors["sample"]
    for k in (1, 2, 3):
        assert xr.corr(loadings.sel(component=k), data[f"concentration_{k}"]) > 0.999


def test_the_truth_survives_saving_and_slicing(tmp_path):
    fluorescence(noise=0).to_netcdf(tmp_path / "eem.nc")
    part = tv.load(tmp_path / "eem.nc")[::-2, 10:50].T
    np.testing.assert_allclose(truth(part).reconstruct(), part)


def test_real_data_has_no_truth():
    with pytest.raises(tv.InputError, match="no planted truth"):
        truth(tv.datasets.load("il2"))

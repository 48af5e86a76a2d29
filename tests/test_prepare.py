"""Preparation, and the projection and reconstruction that repeat and undo it."""

import numpy as np
import pytest
import xarray as xr
from helpers import planted, with_gaps, worst_match
from test_losses import drawn

import tensorviz as tv
from tensorviz.losses import LOSSES
from tensorviz.prepare import Bin, Center, Crop, Drop, MaskScatter, Preparation, Scale, Smooth


@pytest.fixture
def data():
    coords = {"cell": list("abcdefghij"), "time": np.arange(12) / 2, "trial": np.arange(100, 114)}
    return xr.DataArray(planted((10, 12, 14), 2, positive=True)[0], coords)


def prepared(data, *steps):
    return Preparation.of(data, steps)[0]


def test_each_step_does_what_it_says(data):
    data[0], data[1, 2, 3] = 0, np.nan
    np.testing.assert_allclose(prepared(data, Center("trial")).mean("trial"), 0, atol=1e-12)
    power = (prepared(data, Scale("cell")) ** 2).mean(["time", "trial"])
    np.testing.assert_allclose(power, [0] + [1] * 9)
    soft = prepared(data, Scale("cell", soft=5))[2]
    np.testing.assert_allclose(soft, data[2] / (5 + np.sqrt((data[2] ** 2).mean())))
    binned = data.coarsen(time=5, boundary="trim").reduce(np.mean)
    xr.testing.assert_allclose(prepared(data, Bin("time", size=5)), binned)
    chosen = prepared(data, Crop("time", low=1, high=3), Drop("cell", labels=["b"]))
    xr.testing.assert_equal(chosen, data.sel(time=slice(1, 3)).drop_sel(cell="b"))
    level = data * 0 + 7
    xr.testing.assert_allclose(prepared(level, Smooth("time", width=2)), level)


def test_sparse_data_is_prepared_like_dense():
    flights = tv.datasets.load("flights")
    steps = [
        Bin("month", size=3),
        Drop("carrier", labels=["UA"]),
        Crop("hour", low=6),
        Scale("carrier"),
    ]
    xr.testing.assert_allclose(
        prepared(flights, *steps).as_numpy(), prepared(flights.as_numpy(), *steps)
    )
    assert prepared(flights, steps[0]).data.sum() == 336_776


def test_masking_scatter_restores_the_spectra():
    clean = tv.simulate.fluorescence()
    lines = (clean.excitation, 1e7 / (1e7 / clean.excitation - 3400))
    dirty = clean + sum(400 * np.exp(-(((clean.emission - line) / 5) ** 2)) for line in lines)
    truth = tv.simulate.truth(clean)
    assert worst_match(tv.decompose(dirty, 3, prepare=MaskScatter()), truth) > 0.995
    assert worst_match(tv.decompose(dirty, 3), truth) < 0.95


def test_reconstruction_is_in_the_datas_units(data):
    data = data + 50 * data.isel(trial=0, drop=True)
    result = tv.decompose(
        data, 2, prepare=[Center("trial"), Scale("cell"), Drop("trial", labels=[101])]
    )
    xr.testing.assert_allclose(result.reconstruct(), data.drop_sel(trial=101), atol=1e-5)
    part = {"cell": "c", "time": slice(1, 2), "trial": [104, 100]}
    xr.testing.assert_allclose(result.reconstruct(**part), data.sel(part), atol=1e-5)
    parts = result.reconstruct(components=1) + result.reconstruct(components=[2])
    kept = data.drop_sel(trial=101)
    xr.testing.assert_allclose(parts, kept - kept.mean("trial"), atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_projecting_the_fitted_data_gives_its_factor(loss):
    values = with_gaps(drawn(loss)[0], 0.2)
    result = tv.decompose(values, 2, loss=loss, solver=tv.solvers.Auto(tolerance=1e-10), starts=2)
    np.testing.assert_allclose(
        result.project(values[:5], 0), result.factors["mode_0"][:5], atol=2e-3
    )


@pytest.mark.parametrize(
    "steps",
    [[], [Scale("cell"), Crop("time", high=4), Bin("time")], [Center("trial"), Scale("trial")]],
)
def test_new_slices_are_matched_by_label(data, steps):
    result = tv.decompose(data, 2, nonnegative=not steps, prepare=steps)
    new = data.isel(trial=[3, 5], cell=[9, 0, 4, 2, 7, 1, 3, 5, 6, 8]).transpose(
        "time", "trial", "cell"
    )
    new = new if len(steps) == 2 else new.isel(cell=slice(7))
    xr.testing.assert_allclose(
        result.project(new, "trial"), result.factors["trial"][[3, 5]], atol=1e-4
    )
    np.testing.assert_allclose(
        result.project(new.isel(trial=0), "trial")[0], result.factors["trial"][3], atol=1e-4
    )


def test_unseen_samples_get_their_concentrations():
    data = tv.simulate.fluorescence(30)
    result = tv.decompose(data[:20], 3)
    new = result.project(data[20:], "sample")
    assert np.corrcoef(new.T, new.concentration_1)[-1, :3].max() > 0.999
    assert (result.project(0 * data[:1], "sample") == 0).all()
    with pytest.raises(tv.InputError, match="No label of mode 'emission'"):
        result.project(data.assign_coords(emission=data.emission + 0.5), "sample")

"""What the figures hold. The browser tests show that they draw."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bokeh.models import Legend, Line, MultiLine
from helpers import planted

import tensorviz as tv
from tensorviz.plots.factor_grid import FactorGrid
from tensorviz.plots.styles import ModeStyle, choose_styles


@pytest.fixture(scope="module")
def result():
    return tv.decompose(tv.simulate.maze(40, 30, 60), 8)


def legend(figure):
    return {item.label.value: item.renderers[0].glyph for item in figure.select_one(Legend).items}


def test_the_maze_is_drawn_as_in_a_paper(result):
    assert choose_styles(result) == {
        "neuron": ModeStyle("bars"),
        "time": ModeStyle("line"),
        "trial": ModeStyle("points", color="turn", fill="reward", marks="rule"),
    }
    glyphs = legend(tv.plots.factors(result))
    assert glyphs["turn: left"].fill_color == "#E69F00"
    assert glyphs["turn: right"].fill_color == "#009E73"
    assert glyphs["reward: no"].fill_alpha == 0 < glyphs["reward: yes"].fill_alpha
    assert "rule changes" in glyphs
    assert "start: east" in legend(tv.plots.factors(result, color="start"))


def test_kinds_follow_the_labels():
    coords = {
        "a": list("wxyz"),
        "b": [250.0, 260, 280, 300, 310],
        "c": pd.date_range("2020-01-01", periods=6),
        "group": ("d", [0, 1] * 4),
    }
    data = xr.DataArray(planted((4, 5, 6, 8), 2)[0], dims=list("abcd"), coords=coords)
    model = tv.decompose(data, 2)
    assert [s.kind for s in choose_styles(model).values()] == ["bars", "line", "line", "points"]
    assert tv.plots.factors(model, selected={"a": "x"}, sort="group").frame_height > 0


@pytest.mark.parametrize("sort", [None, "component"])
def test_bars_are_loadings_times_weights_and_clicks_find_them(result, sort):
    grid = FactorGrid(result, choose_styles(result, sort=sort))
    column = grid.columns["neuron"]
    shown = column.cells.data_source.data
    neurons = [int(label.split()[1]) for label in shown["label"]]
    wanted = (result.factors["neuron"].values * result.weights)[neurons, shown["component"] - 1]
    heights = shown["y"] - shown["zero"]
    np.testing.assert_allclose(heights / heights.max(), wanted / wanted.max(), atol=1e-4)
    assert grid.locate(shown["x"][50], shown["y"][50]) == ("neuron", neurons[50])


def test_a_long_mode_keeps_its_peaks():
    values = planted((30_000, 4, 3), 1)[0]
    values[12_345] = 500 * values[0] / np.abs(values[0]).max()
    model = tv.decompose(values, 1)
    shown = FactorGrid(model, choose_styles(model)).columns["mode_0"].cells.data_source.data
    assert len(shown["y"]) <= 1500
    assert "mode_0 12345" in shown["label"]


def test_raw_shows_the_trials_their_mean_and_the_model(result):
    figure = tv.plots.raw(result, "neuron", 7)
    lines = [r.data_source.data["y"] for r in figure.renderers if isinstance(r.glyph, Line)]
    np.testing.assert_allclose(lines[-2], result.data.sel(neuron=7).mean("trial"))
    np.testing.assert_allclose(lines[-1], result.reconstruct().sel(neuron=7).mean("trial"))
    np.testing.assert_allclose(figure.renderers[0].data_source.data["ys"], result.data[7].T)


def test_convergence_shows_every_start(result):
    figure = tv.plots.convergence(result, "seconds")
    curves = [r.data_source.data for r in figure.renderers if isinstance(r.glyph, MultiLine)]
    assert sorted(curves[0]["start"] + curves[1]["start"]) == list(range(1, 11))
    assert curves[1]["ys"][0][-1] == pytest.approx(1 - result.fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "speed"}, "Choose from: turn"),
        ({"fill": "rule"}, "2 values"),
        ({"kind": {"time": "pie"}}, "bars, line, points"),
        ({"selected": {"neuron": 999}}, "from 0 to 39"),
    ],
)
def test_bad_choices_name_the_good_ones(result, options, message):
    with pytest.raises(tv.InputError, match=message):
        tv.plots.factors(result, **options)

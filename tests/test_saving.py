import dataclasses
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import param
import pytest
import pyttb
import xarray as xr
from click.testing import CliRunner
from helpers import direct_fit, planted
from saved_examples import FOLDER, examples
from scipy.io import loadmat

import tensorviz as tv
from tensorviz.cli import main
from tensorviz.dashboard.script import script
from tensorviz.dashboard.state import Workspace
from tensorviz.models.storage import options_of

KINDS = ["decomposition", "sparse", "sweep", "mixture", "symmetric", "tucker"]
AWKWARD = ["=1+1", "@a", "<b>$$x$$</b>", "{=A1}", "a'\"\n", "é/ü"]


@pytest.fixture(scope="module")
def results():
    return examples()


@pytest.fixture(scope="module")
def awkward():
    coords = {
        "=a/b c": AWKWARD,
        "weights": pd.date_range("2024", periods=5),
        "-x": ("label", [True, False] * 2),
    }
    return tv.decompose(
        xr.DataArray(planted((6, 5, 4), 2)[0], coords, ["=a/b c", "weights", "label"]), 2
    )


def assert_whole(found, wanted):
    assert type(found) is type(wanted) or np.isscalar(wanted)
    if dataclasses.is_dataclass(wanted):
        assert_whole(vars(found), vars(wanted))
    elif isinstance(wanted, param.Parameterized):
        assert options_of(found) == options_of(wanted)
    elif isinstance(wanted, dict):
        assert list(found) == list(wanted)
        assert_whole(list(found.values()), list(wanted.values()))
    elif isinstance(wanted, list | tuple):
        for pair in zip(found, wanted, strict=True):
            assert_whole(*pair)
    elif isinstance(wanted, xr.DataArray):
        xr.testing.assert_identical(found.as_numpy(), wanted.as_numpy())
    elif isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(found, wanted)
    else:
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("kind", [*KINDS, "awkward"])
def test_a_result_comes_back_whole(results, awkward, kind, tmp_path):
    result = results.get(kind, awkward)
    result.save(tmp_path / "a.nc", include_data=True)
    assert_whole(tv.load_result(tmp_path / "a.nc"), result)
    for suffix in (".csv", ".xlsx", ".mat"):
        tv.export(result, tmp_path / f"a{suffix}")
    tv.report(result, tmp_path / "a.html")
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.nc")), ids=lambda file: file.name)
def test_released_files_still_open(file):
    result = tv.load_result(file)
    numbers = partial(re.findall, r"\d+\.\d+")
    assert set(numbers(file.with_suffix(".txt").read_text("utf-8"))) <= set(numbers(str(result)))
    if "decomposition" in file.name:
        np.testing.assert_allclose(
            result.project(tv.simulate.maze(9, 8, 12), "trial"), result.factors["trial"], atol=0.02
        )


def test_plain_xarray_opens_it_and_it_holds_no_data(results, tmp_path):
    results["decomposition"].save(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as dataset:
        assert dataset.attrs["tensorviz_format"] == 1
        xr.testing.assert_equal(dataset.factors_trial, results["decomposition"].factors["trial"])
        assert dataset.weights.dims == ("component",)
        assert max(variable.ndim for variable in dataset.values()) == 2


def test_a_full_disk_leaves_the_earlier_file(results, tmp_path, monkeypatch):
    results["tucker"].save(file := tmp_path / "a.nc")

    def half(path, content):
        path.write_text("cut")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(tv.InputError, match="No space left"):
        results["sweep"].save(file)
    assert (tv.load_result(file).ranks, list(tmp_path.iterdir())) == ((3, 2, 2), [file])


def test_a_loss_of_ones_own_is_asked_for(tmp_path):
    class Mine(tv.losses.PoissonLog):
        pass

    result = tv.decompose(np.random.default_rng(0).poisson(3, (5, 4, 3)), 1, loss=Mine())
    result.save(tmp_path / "a.nc")
    with pytest.raises(tv.InputError, match="loss="):
        tv.load_result(tmp_path / "a.nc").reconstruct()
    xr.testing.assert_equal(
        tv.load_result(tmp_path / "a.nc", loss=Mine()).reconstruct(), result.reconstruct()
    )


def test_labels_never_become_formulas(awkward, tmp_path):
    import zipfile

    tv.export(awkward, tmp_path / "a.csv")
    cells = pd.read_csv(tmp_path / "a.csv", header=None, dtype=str).stack().dropna()
    assert "'=1+1" in cells.values
    assert not cells.str.match(r"[=@]|[+-]\D").any()
    tv.export(awkward, tmp_path / "a.xlsx")
    assert (
        pd.read_excel(tmp_path / "a.xlsx", 1, engine="calamine").label[:4].tolist() == AWKWARD[:4]
    )
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert not any(b"<f" in book.read(name) for name in book.namelist() if "worksheets" in name)


def test_other_libraries_get_the_same_tensor(awkward, tmp_path):
    tv.export(awkward, tmp_path / "a.mat")
    contents = loadmat(tmp_path / "a.mat")
    for values in (
        tv.io.to_tensorly(awkward).to_tensor(),
        tv.io.to_pyttb(awkward).full().data,
        pyttb.ktensor(list(contents["U"].ravel()), contents["lambda"].ravel()).full().data,
    ):
        assert direct_fit(values, awkward) == pytest.approx(1)
    for peer in (tv.io.to_tensorly(awkward), tv.io.to_pyttb(awkward)):
        xr.testing.assert_allclose(
            tv.io.from_peer(peer, awkward.data).reconstruct(), awkward.reconstruct()
        )


def test_the_script_reproduces_the_dashboard(tmp_path):
    data = xr.DataArray(
        planted((6, 5, 4), 2, 0.1, positive=True)[0], {"a": AWKWARD}, ["a", "b", "c"]
    )
    data.to_netcdf(file := tmp_path / "it's.nc")
    workspace = Workspace()
    workspace.open("x", partial(tv.load, file), 2, "huber")
    workspace.wait()
    workspace.param.update(
        seed=4, steps=[tv.prepare.Drop("a", labels=AWKWARD[3:5]), tv.prepare.Scale("c")]
    )
    workspace.fit()
    workspace.wait()
    exec(script(workspace.source, workspace.run.result), space := {})
    xr.testing.assert_allclose(
        space["result"].reconstruct(), workspace.run.result.reconstruct(), atol=1e-3
    )


def test_commands_write_their_outputs_and_spare_their_input(tmp_path):
    tv.simulate.fluorescence().to_netcdf(file := tmp_path / "x.nc")
    (tmp_path / "link.nc").symlink_to(file)
    before, fit = file.read_bytes(), ["fit", str(file), "--rank", "3", "--out"]
    refused = CliRunner().invoke(main, [*fit, str(tmp_path / "link.nc")])
    assert (refused.exit_code, file.read_bytes()) == (1, before)
    CliRunner().invoke(main, [*fit, str(tmp_path / "m.nc"), "--report", str(tmp_path / "m.html")])
    assert tv.load_result(tmp_path / "m.nc").rank == 3
    assert "CP model of rank 3" in (tmp_path / "m.html").read_text("utf-8")

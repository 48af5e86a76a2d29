"""Files that stay on the disk."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from helpers import planted

import tensorviz as tv
from tensorviz import memory
from tensorviz.io import lazy, lazy_tables

VALUES = planted((12, 10, 9), 2, noise=0.01)[0]
DATA = xr.DataArray(VALUES, {"a": list("abcdefghijkl"), "t": np.arange(9) / 4}, list("abt"), "x")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/x", data=VALUES, chunks=(5, 4, 3), compression="gzip")
        file["t"] = DATA.t.values


def long_table(path, shuffled=False):
    rows = DATA.to_dataframe().reset_index().iloc[3:]
    rows = rows.sample(frac=1, random_state=0) if shuffled else rows
    rows.rename(columns={"x": "value"}).to_parquet(path, row_group_size=200)


WRITERS = {
    "c.npy": lambda path: np.save(path, VALUES),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(VALUES, ">f4")),
    "a.nc": DATA.to_netcdf,
    "a.h5": hdf5,
    "labelled.zarr": lambda path: DATA.chunk(a=5).to_zarr(path),
    "old.zarr": lambda path: DATA.to_zarr(path, zarr_format=2),
    "bare": lambda path: zarr.save_array(path, VALUES),
    "group.zarr": lambda path: zarr.save_group(path, x=VALUES, t=DATA.t.values),
    "long.parquet": long_table,
    "shuffled.parquet": lambda path: long_table(path, True),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    for module in (lazy, lazy_tables):
        monkeypatch.setattr(module, "CHUNK_ENTRIES", 400)


@pytest.mark.parametrize("name", WRITERS)
def test_lazy_and_eager_agree(tmp_path, name):
    WRITERS[name](tmp_path / name)
    chunked, whole = tv.load(tmp_path / name, lazy=True), tv.load(tmp_path / name)
    assert chunked.chunks and not whole.chunks
    xr.testing.assert_identical(chunked.compute(), whole)
    xr.testing.assert_identical(chunked[7, 2:5].compute(), whole[7, 2:5])
    np.testing.assert_allclose(whole[1:], VALUES[1:], rtol=1e-6)
    assert tv.decompose(chunked, 2).fit == pytest.approx(tv.decompose(whole, 2).fit, abs=1e-6)


def test_points_from_a_folder_of_parquet_parts(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("xyz"))
    (folder := tmp_path / "cloud").mkdir()
    for k in range(3):
        table[100 * k : 100 * k + 100].to_parquet(folder / f"part.{k}.parquet", row_group_size=70)
    for read in (tv.load, tv.load_points):
        points = read(folder, lazy=True)
        assert points.data.npartitions == 6
        np.testing.assert_array_equal(points, table)
        xr.testing.assert_equal(points, read(folder))


def test_what_would_not_fit_stays_on_the_disk(tmp_path, monkeypatch):
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", float, (200, 200, 100)).flush()
    monkeypatch.setattr(lazy, "CHUNK_ENTRIES", 2**20)
    token = memory.ALLOWANCE.set(3e7)
    try:
        assert tv.load(tmp_path / "x.npy").chunks
        with pytest.raises(tv.InputError, match=r"needs 32 MB.*lazy=True"):
            tv.load(tmp_path / "x.npy", lazy=False)
        monkeypatch.setattr(lazy, "find_spec", lambda name: None)
        with pytest.raises(tv.InputError, match=r'pip install "\.\[dask\]"'):
            tv.load(tmp_path / "x.npy")
    finally:
        memory.ALLOWANCE.reset(token)


def test_an_unreadable_chunk_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "CHUNK_ENTRIES", 1)
    zarr.create_array(tmp_path / "x.zarr", data=VALUES, chunks=(4, 5, 9))
    (tmp_path / "x.zarr/c/2/1/0").write_bytes(b"damaged")
    with pytest.raises(tv.InputError, match=r"could not be read at \[8:12, 5:10, 0:9\].*Restore"):
        tv.decompose(tv.load(tmp_path / "x.zarr", lazy=True), 2)


def test_a_pickling_codec_is_refused(tmp_path):
    DATA.to_zarr(tmp_path / "x.zarr", zarr_format=2)
    about = tmp_path / "x.zarr/t/.zarray"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"compressor": {"id": "pickle"}}))
    with pytest.raises(tv.InputError, match="pickle"):
        tv.load(tmp_path / "x.zarr")


def test_other_formats_say_what_can_be_lazy(tmp_path):
    np.savez(tmp_path / "x.npz", VALUES)
    with pytest.raises(tv.InputError, match="Only Zarr"):
        tv.load(tmp_path / "x.npz", lazy=True)

"""Real files, and the forms that only other programs write."""

import gzip
import io
import shutil
import zipfile

import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
import pyttb
import xarray as xr
from scipy.io import matlab, savemat

import tensorviz as tv


def dense(data):
    return data.as_numpy().values


@pytest.mark.parametrize(
    "name",
    ["mat/aminoacids.mat", "tns/genten_aminoacid_data.txt", "tns/genten_aminoacid_data_dense.txt"],
)
def test_the_amino_acids_in_three_forms(shared, name):
    wanted = tv.load(shared / "tensors/claus.mat")
    np.testing.assert_allclose(dense(tv.load(shared / "files" / name)), wanted, atol=1e-9)


def test_a_pls_dataset_has_its_axes(shared):
    data = tv.load(shared / "files/mat/dorrit.mat")
    assert (data.shape, int(data.isnull().sum())) == ((27, 551, 24), 2848)
    assert data.Emission[[0, -1]].values.tolist() == [200, 750]
    assert data.Excitation[[0, -1]].values.tolist() == [200, 315]
    assert data.Sample[0] == "PAM"
    assert tv.load(shared / "files/mat/dorrit.mat", "Y").shape == (27, 4)


def test_listings(shared):
    folder = shared / "files/tns"
    for name in ("pyttb_sptensor.tns", "pyttb_tensor.tns"):
        wanted = pyttb.import_data(str(folder / name)).full().data
        np.testing.assert_array_equal(dense(tv.load(folder / name)), wanted)
    small, zero, med = (
        tv.load(folder / f"splatt_{k}.tns") for k in ("small", "small4_zeroidx", "med")
    )
    assert (small.shape, dense(small).sum(), dense(zero).sum()) == ((2, 3, 2), 21, 25)
    assert (med.shape, med.data.nnz, med.data.data.sum()) == (
        (2425, 10816, 29567),
        100_000,
        376_882,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1 1 2\n999999999999 1 1 3\n", "at most 100,000,000"),
        ("tensor\n3\n90000 90000 9000\n1\n", "GB of memory"),
        ("sptensor\n2\n3 3\n4\n1 1 5\n", "promises 4 entries"),
        ("sptensor\n2\n3 3\n1\n1 4 5\n", "outside the shape"),
        ("1 1 1 2\n1 2 1\n", "cut short"),
        ("1 1.5 1 2\n", "an index belongs"),
        ("1 1 2\n1 1 3\n", "repeats="),
    ],
)
def test_bad_listings(tmp_path, text, message):
    (file := tmp_path / "x.tns").write_text(text)
    with pytest.raises(tv.InputError, match=f"x.tns.*{message}"):
        tv.load(file)


def test_matlab_v73_keeps_matlabs_shape(tmp_path):
    values = np.arange(24.0).reshape(2, 3, 4)
    hdf5storage.savemat(
        str(tmp_path / "x.mat"),
        {"s": {"x": values}, "t": np.arange(3.0) * 5},
        store_python_metadata=False,
    )
    data = tv.load(tmp_path / "x.mat")
    np.testing.assert_array_equal(data, values)
    assert data.t.values.tolist() == [0, 5, 10]


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_an_sptensor(tmp_path, version):
    fields = {
        "subs": np.array([[1.0, 2, 3], [4, 1, 1]]),
        "vals": np.array([[5.0], [6]]),
        "size": np.array([[4.0, 3, 5]]),
    }
    if version == "5":
        record = np.array([[tuple(fields.values())]], [(name, object) for name in fields])
        savemat(tmp_path / "x.mat", {"X": matlab.MatlabObject(record, "sptensor")})
    else:
        hdf5storage.savemat(str(tmp_path / "x.mat"), {"X": fields}, store_python_metadata=False)
        with h5py.File(tmp_path / "x.mat", "a") as file:
            file["X"].attrs["MATLAB_class"] = np.bytes_("sptensor")
    data = tv.load(tmp_path / "x.mat")
    assert (data.shape, data.data.nnz, dense(data)[0, 1, 2], dense(data)[3, 0, 0]) == (
        (4, 3, 5),
        2,
        5,
        6,
    )


def test_hdf5(tmp_path):
    with h5py.File(file := tmp_path / "x.h5", "w") as opened:
        opened["run/x"], opened["run/cell"] = np.ones((2, 3, 4)), ["a", "b"]
        opened["run/y"] = np.zeros((5, 5, 5))
    with pytest.raises(tv.InputError, match=r"run/x \(2 × 3 × 4\), run/y \(5 × 5 × 5\)"):
        tv.load(file)
    data = tv.load(file, "run/x", names=["unit", "b", "c"], order=["c", "unit", "b"])
    assert (data.dims, data.unit.values.tolist()) == (("c", "unit", "b"), ["a", "b"])
    tv.datasets.load("il2").to_netcdf(tmp_path / "il2.h5", engine="h5netcdf")
    xr.testing.assert_equal(tv.load(tmp_path / "il2.h5"), tv.datasets.load("il2"))


@pytest.mark.parametrize("suffix", [".h5", ".nc"])
def test_a_file_that_points_at_another_is_refused(tmp_path, suffix):
    (tmp_path / "private").write_bytes(bytes(8))
    with h5py.File(file := tmp_path / f"x{suffix}", "w") as opened:
        opened.create_dataset("x", (2, 2, 2), "u1", external=[(str(tmp_path / "private"), 0, 8)])
    with pytest.raises(tv.InputError, match="points into another file"):
        tv.load(file)


def test_a_gzip_bomb_is_refused(tmp_path):
    (file := tmp_path / "x.csv.gz").write_bytes(gzip.compress(b"0" * 10**7) * 400)
    with pytest.raises(tv.InputError, match="would unpack"):
        tv.load(file)


def test_a_folder_or_zip_of_matrices_is_aligned(shared, tmp_path):
    folder = shutil.copytree(
        shared / "files/eem/di25se06", tmp_path / "eem", copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    data = tv.load(folder)
    assert data.sizes == {"sample": 5, "emission": 104, "excitation": 46}
    assert data.sel(sample="d423sf", emission=294, excitation=235) == 66821.293
    matrix = pd.read_csv(folder / "d457sf.csv", index_col=0)
    matrix.T[::-1].to_csv(folder / "d457sf.csv", sep=";", decimal=",")
    xr.testing.assert_allclose(
        tv.load(shutil.make_archive(tmp_path / "all", "zip", tmp_path, "eem")), data
    )
    matrix.set_axis(matrix.index + 1).to_csv(folder / "d457sf.csv")
    with pytest.raises(tv.InputError, match=r"d457sf\.csv is on another grid"):
        tv.load(folder)


def test_a_zip_writes_nothing_outside(tmp_path):
    with zipfile.ZipFile(file := tmp_path / "x.zip", "w") as archive:
        archive.writestr(str(tmp_path / "escaped.csv"), ",1,2\n1,3,4\n2,5,6\n")
    assert tv.load(file)["sample"].values.tolist() == ["escaped"]
    assert not (tmp_path / "escaped.csv").exists()


def test_nwb(shared):
    (file,) = (shared / "files/nwb").glob("sub-Jenkins*")
    data = tv.load(file, align="move_onset_time", window=(-0.2, 0.4))
    assert (data.shape, data.sum()) == ((107, 30, 100), 28_885)
    assert data.move_onset_time.dims == ("trial",)
    with pytest.raises(tv.InputError, match="no trials table"):
        tv.load(next((shared / "files/nwb").glob("pynapple*")))


def test_bins_outside_a_trial_are_missing():
    trials = {"start_time": [0, 10], "stop_time": [3, 12], "side": ["l", "r"]}
    data = tv.io.bin_spikes([[0.5, 2.2, 2.7, 11, 12.5]], trials, bin_width=1)
    np.testing.assert_array_equal(data[0], [[1, 0], [0, 1], [2, np.nan]])
    assert data.side.values.tolist() == ["l", "r"]


def test_an_event_list(shared):
    modes = ["src", "dst", "time:hour", "time:day"]
    data = tv.load(shared / "tensors/CollegeMsg.txt", modes=modes)
    assert (data.dims[2:], data.data.data.sum(), data.sizes["hour"]) == (
        ("hour", "day"),
        59_835,
        24,
    )
    assert str(data.day.values[0]).startswith("2004-04-15")


TABLE = "site,dose,day,level\nNA,10,2024-01-31,1.5\n007,9,2024-02-01,2.25\nNA,9,2024-01-31,-3.5\n"


def saved(folder, name, text):
    table = pd.read_csv(
        io.StringIO(TABLE), dtype={"site": str}, keep_default_na=False, parse_dates=["day"]
    )
    writers = {".xlsx": table.to_excel, ".parquet": table.to_parquet, ".gz": table.to_csv}
    if (file := folder / name).suffix in writers:
        writers[file.suffix](file, index=False)
    else:
        file.write_text(text, "utf-8")
    return file


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TABLE),
        ("a.csv.gz", ""),
        ("a.xlsx", ""),
        ("a.parquet", ""),
        ("a.TSV", TABLE.replace(",", "\t")),
        ("a.csv", "\ufeffField notes;;;\n\n" + TABLE.replace(",", ";").replace(".", ",") + ";;;\n"),
        ("a.csv", TABLE.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024")),
        ("a.csv", TABLE.replace(",", ", ").replace("\n", "\r\n\r\n")),
    ],
)
def test_a_long_table_as_people_save_it(tmp_path, name, text):
    data = tv.load(saved(tmp_path, name, text))
    assert (data.site.values.tolist(), data.dose.values.tolist()) == (["007", "NA"], [9, 10])
    assert data.sel(site="007", dose=9, day="2024-02-01") == 2.25
    assert (data.shape, data.count(), data.sum()) == ((2, 2, 2), 3, 0.25)


@pytest.mark.parametrize(
    ("text", "question", "answer", "total"),
    [
        ("a,b,count\nx,p,1\ny,q,2\n", "absent=", {"absent": "zero"}, 3),
        ("a,b,value\nx,p,1.5\nx,p,2.5\ny,q,1\n", "repeats=", {"repeats": "mean"}, 3),
        ("a,b,n\nx,p,7\ny,q,2\n", "events=True", {"events": True}, 2),
        ("a;b;value\nx;p;1.500\ny;p;2.250\n", "decimal=", {"decimal": ","}, 3750),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "day_first", {"day_first": True}, 2),
    ],
)
def test_what_is_ambiguous_is_asked(tmp_path, text, question, answer, total):
    with pytest.raises(tv.InputError, match=question):
        tv.load(saved(tmp_path, "a.csv", text))
    assert np.nansum(dense(tv.load(tmp_path / "a.csv", **answer))) == total


def test_metadata_by_label_and_by_position(tmp_path):
    (sites := tmp_path / "sites.csv").write_text("Site,depth\nNA,4.5\nother,1\n007,NA\n")
    (doses := tmp_path / "doses.csv").write_text("strength,colour\nlow,red\nhigh,blue\n")
    data = tv.load(saved(tmp_path, "a.csv", TABLE), metadata={"site": sites, "dose": doses})
    np.testing.assert_array_equal(data.depth, [np.nan, 4.5])
    assert data.strength.values.tolist() == ["low", "high"]
    with pytest.raises(tv.InputError, match="3 rows and mode 'day' has 2"):
        tv.io.attach(data, sites, "day")

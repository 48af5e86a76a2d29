"""`tv.load` against the bare library call: `python benchmarks/files.py`."""

import tempfile
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyttb
import scipy.io
import xarray as xr
from timing import header, median_time, row, seconds, timed

import tensorviz as tv


def reshaped(table):
    codes, labels = zip(*(pd.factorize(table[mode], sort=True) for mode in "abc"))
    values = np.full([len(own) for own in labels], np.nan)
    values[codes] = table["value"].to_numpy()
    return values


def from_hdf5(path):
    with h5py.File(path) as file:
        return file["x"][()]


def compare(path, bare, target):
    ours, data = median_time(lambda: tv.load(path))
    theirs = (
        timed(lambda: bare(path))[0]
        if path.suffix == ".tns"
        else median_time(lambda: bare(path))[0]
    )
    tracemalloc.start()
    tv.load(path)
    peak = tracemalloc.get_traced_memory()[1] / data.data.nbytes
    tracemalloc.stop()
    row(path.name, seconds(ours), seconds(theirs), f"{ours / theirs:.2f}×", target, f"{peak:.1f}×")


def run(folder):
    rng = np.random.default_rng(0)
    values = rng.random((200, 250, 300))
    np.save(folder / "x.npy", values)
    np.savez(folder / "x.npz", x=values)
    scipy.io.savemat(folder / "x.mat", {"x": values})
    xr.DataArray(values).to_netcdf(folder / "x.nc")
    with h5py.File(folder / "x.h5", "w") as file:
        file["x"] = values
    labels = {"a": [f"cell {k}" for k in range(100)], "b": np.arange(100), "c": np.arange(200)}
    table = xr.DataArray(values[:100, :100, :200].round(6), labels, name="value").to_dataframe()
    table.reset_index().to_csv(folder / "x.csv", index=False)
    table.reset_index().to_parquet(folder / "x.parquet")
    keys = np.unique(rng.integers(10**10, size=5_000_000))
    lines = pd.DataFrame(np.transpose(np.unravel_index(keys, (2000, 2000, 2500))) + 1).assign(x=1.5)
    with open(folder / "x.tns", "w") as file:
        file.write(f"sptensor\n3\n2000 2000 2500\n{len(keys)}\n")
        lines.to_csv(file, sep=" ", header=False, index=False)
    header("File", "tensorviz", "Bare call", "Time over bare", "Target", "Peak over the tensor")
    for name, bare in {
        "x.npy": np.load,
        "x.npz": lambda path: np.load(path)["x"],
        "x.mat": scipy.io.loadmat,
        "x.nc": xr.load_dataarray,
        "x.h5": from_hdf5,
        "x.csv": lambda path: reshaped(pd.read_csv(path)),
        "x.parquet": lambda path: reshaped(pd.read_parquet(path)),
    }.items():
        compare(folder / name, bare, "1.5×")
    compare(folder / "x.tns", lambda path: pyttb.import_data(str(path)), "0.2× pyttb")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        run(Path(name))

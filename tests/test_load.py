import numpy as np
import pytest
import scipy.io
import xarray as xr

import tensorviz as tv

VALUES = np.arange(60.0).reshape(3, 4, 5)
WRITERS = {
    "x.npy": lambda path: np.save(path, VALUES),
    "x.npz": lambda path: np.savez(path, x=VALUES, note=np.array(1)),
    "x.mat": lambda path: scipy.io.savemat(path, {"x": VALUES, "note": "text"}),
    "x.nc": lambda path: xr.DataArray(VALUES).to_netcdf(path),
    "classic.nc": lambda path: xr.DataArray(VALUES).to_netcdf(path, engine="scipy"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_reads_each_format_in_any_letter_case(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(
        tv.load((tmp_path / name).rename(tmp_path / name.upper())), VALUES
    )


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.05, 0.6])
def test_a_file_cut_short_is_named(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(tv.InputError, match=f"Cannot read {name}. It is (empty|damaged)"):
        tv.load(path)


def test_several_tensors_are_listed(tmp_path):
    np.savez(tmp_path / "two.npz", a=VALUES, b=VALUES[:2])
    with pytest.raises(tv.InputError, match=r"a \(3 × 4 × 5\), b \(2 × 4 × 5\)"):
        tv.load(tmp_path / "two.npz")
    assert tv.load(tmp_path / "two.npz", "b").shape == (2, 4, 5)


def test_vectors_that_fit_one_mode_label_it(shared):
    amino = tv.load(shared / "tensors/claus.mat")
    assert amino[3, 100, 30] == pytest.approx(444.651)
    assert (amino.EmAx.size, amino.ExAx.size) == (201, 61)
    spikes = tv.load(shared / "tensors/steinmetz_session1.npz")
    assert spikes.sum() == 128_831
    assert (spikes.brain_area.size, spikes.contrast_left.size) == (734, 114)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[Trap(str(tmp_path / "sprung"))]]))
    with pytest.raises(tv.InputError):
        tv.load(tmp_path / "x.npy")
    assert not (tmp_path / "sprung").exists()

"""Real data that comes with the package. Each carries its title and credit in `attrs`."""

import os
from pathlib import Path

import xarray as xr

from tensorviz.errors import InputError, look_up
from tensorviz.io import load as load_file

_PACKAGE = Path(__file__).parent
# A wheel holds the files inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "datasets"

TENSORS = {
    "serology": "COVID-19 serology",
    "il2": "IL-2 mutein responses",
    "flights": "Flights from New York",
}
AMINO_ADDRESS = (
    "https://raw.githubusercontent.com/andrewssobral/nway/"
    "a6dc5b3970ef395c03fc7e6dc1ea2fc105185b86/claus.mat"
)
AMINO_HASH = "sha256:383f0475e608c6628f63e52da8db7711dd33dd00cc4ace100b09a1ffa8a63aae"
CLOUDS = {"penguins": "Palmer penguins"}


def names() -> list[str]:
    return [*TENSORS, *CLOUDS, "amino"]


def load(name: str) -> xr.DataArray:
    """A dataset by one of its `names()`. All are shipped but "amino", which is downloaded once."""
    look_up("dataset", name, dict.fromkeys(names()))
    return _amino_acids() if name == "amino" else load_file(_FOLDER / f"{name}.nc")


def _amino_acids() -> xr.DataArray:
    import pooch

    folder = Path(os.environ.get("TENSORVIZ_DATA") or pooch.os_cache("tensorviz"))
    advice = f"Download {AMINO_ADDRESS} elsewhere, and put it at {folder / 'claus.mat'}."
    try:
        downloader = pooch.HTTPDownloader(timeout=20)
        path = pooch.retrieve(AMINO_ADDRESS, AMINO_HASH, "claus.mat", folder, downloader=downloader)
    except OSError as error:
        raise InputError(
            f"The amino acids could not be downloaded. Is there a network? {advice}"
        ) from error
    except ValueError as error:
        raise InputError(
            f"The download is not the expected file, and was discarded. {advice}"
        ) from error
    data = load_file(path, "X", names=["sample", "emission", "excitation"]).rename("intensity")
    for mode in ("emission", "excitation"):
        data = data.assign_coords({mode: (mode, data[mode].values.astype(float), {"units": "nm"})})
    credit = "Andersson and Bro, N-way Toolbox; Bro, Chemom. Intell. Lab. Syst. 38 (1997)."
    data = data.rename(y_1="tryptophan", y_2="tyrosine", y_3="phenylalanine")
    return data.assign_attrs(title="Amino acids", credit=credit, licence="BSD-2-Clause")

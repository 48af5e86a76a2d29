"""Real data that comes with the package. Each carries its title and credit in `attrs`."""

from pathlib import Path

import xarray as xr

from tensorviz.errors import look_up
from tensorviz.io import load as load_file

_PACKAGE = Path(__file__).parent
# A wheel holds the files inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent / "datasets"

TENSORS = {
    "serology": "COVID-19 serology",
    "il2": "IL-2 mutein responses",
    "flights": "Flights from New York",
}
CLOUDS = {"penguins": "Palmer penguins"}


def names() -> list[str]:
    return [*TENSORS, *CLOUDS]


def load(name: str) -> xr.DataArray:
    """A dataset by one of its `names()`."""
    look_up("dataset", name, TENSORS | CLOUDS)
    return load_file(_FOLDER / f"{name}.nc")

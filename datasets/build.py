"""Rebuild the shipped files from their source packages: `python datasets/build.py`."""

from pathlib import Path

import numpy as np
import tensorly.datasets
import xarray as xr

FOLDER = Path(__file__).parent


def write_licence(name, text):
    lines = [line.strip() for line in text.splitlines()]
    (FOLDER / f"{name}.LICENSE").write_text("\n".join(lines).strip() + "\n")


def serology():
    source = tensorly.datasets.load_covid19_serology()
    write_licence("serology", source.LICENSE)
    severity, antigens, receptors = source.ticks
    return xr.DataArray(
        source.tensor,
        dims=["sample", "antigen", "receptor"],
        coords={
            "sample": np.arange(len(severity)),
            "antigen": antigens,
            "receptor": receptors,
            "severity": ("sample", severity),
        },
        name="level",
        attrs={
            "title": "COVID-19 serology",
            "credit": "Tan et al., Molecular Systems Biology 17 (2021); "
            "Zohar et al., Cell 183 (2020). From TensorLy.",
            "licence": "MIT",
        },
    )


def il2():
    source = tensorly.datasets.load_IL2data()
    write_licence("il2", source.LICENSE)
    modes = ["ligand", "time", "dose", "cell"]
    return xr.DataArray(
        source.tensor,
        dims=modes,
        coords=dict(zip(modes, source.ticks)),
        name="response",
        attrs={
            "title": "IL-2 mutein responses",
            "credit": "Orcutt-Jahns et al., bioRxiv (2021). From TensorLy.",
            "licence": "MIT",
        },
    )


if __name__ == "__main__":
    for build in (serology, il2):
        build().to_netcdf(FOLDER / f"{build.__name__}.nc", engine="h5netcdf")

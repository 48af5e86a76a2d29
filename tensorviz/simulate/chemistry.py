"""Simulated fluorescence of mixtures."""

import numpy as np
import xarray as xr

from tensorviz.errors import whole_number
from tensorviz.models.decomposition import CPModel
from tensorviz.simulate.planting import add_noise, bump, noise_stream, plant, planted_model, planter


def fluorescence(
    samples: int = 18, chemicals: int = 3, *, noise: float = 0.03, seed: int = 0
) -> xr.DataArray:
    """Simulate samples × emission × excitation for mixtures with overlapping spectra.

    The concentrations are the metadata `concentration_1`, `concentration_2` and so on, numbered
    like the components of the truth. `noise` is the norm of the noise over that of the signal.
    """
    sizes = {"samples": whole_number("samples", samples, 2)}
    sizes["chemicals"] = whole_number("chemicals", chemicals)
    model, attrs = plant(spectra, "fluorescence of mixtures", seed, **sizes)
    data = model.reconstruct().rename("intensity").assign_attrs(attrs)
    add_noise(data.values, noise, noise_stream(seed))
    return data


@planter
def spectra(rng: np.random.Generator, samples: int, chemicals: int) -> CPModel:
    emission, excitation = np.arange(280.0, 521, 2), np.arange(230.0, 351, 2)
    place = (np.arange(chemicals) + rng.uniform(0.3, 0.7, chemicals)) / chemicals
    emits_at, absorbs_at = 320 + 130 * place, 250 + 70 * place
    widths = rng.uniform(14, 22, chemicals)
    emitted = bump(emission, emits_at, widths) + 0.35 * bump(emission, emits_at + 30, 1.4 * widths)
    absorbed = bump(excitation, absorbs_at, 0.6 * widths)
    absorbed += rng.uniform(0.2, 0.5, (chemicals, 1)) * bump(excitation, absorbs_at - 32, 8)
    amounts = rng.uniform(0.05, 1, (chemicals, samples)).round(3)
    factors = [amounts, emitted, 100 * absorbed]
    strongest_first = np.argsort(-np.prod([np.linalg.norm(f, axis=1) for f in factors], axis=0))
    return planted_model(
        factors,
        {
            "sample": np.arange(samples),
            "emission": ("emission", emission, {"units": "nm"}),
            "excitation": ("excitation", excitation, {"units": "nm"}),
        },
        **{f"concentration_{k}": ("sample", amounts[j]) for k, j in enumerate(strongest_first, 1)},
    )

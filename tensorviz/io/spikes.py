"""Spike times binned around an event of each trial."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError, look_up, optional
from tensorviz.io.hdf5 import datasets_of
from tensorviz.io.limits import check_shape
from tensorviz.tensors.intake import COMPONENT

MODES = ("neuron", "time", "trial")


def bin_spikes(
    spike_times: Sequence[Any],
    trials: pd.DataFrame | Mapping[str, Any],
    *,
    align: str = "start_time",
    window: Sequence[float] | None = None,
    bin_width: float = 0.02,
    units: pd.DataFrame | None = None,
) -> xr.DataArray:
    """Count spikes as neuron × time × trial. `spike_times` holds one array of seconds a neuron.

    Time runs from `window[0]` to `window[1]` around the trials' column `align`, by default to the
    end of the longest trial. Bins outside a trial's `start_time` and `stop_time`, and trials
    without the event, are missing. Columns of `trials` and `units` become metadata.
    """
    trials = pd.DataFrame(trials)
    times = {str(k): trials[k].to_numpy(float) for k in trials if trials[k].dtype.kind in "iuf"}
    events = look_up("numeric column of the trials named", align, times)
    starts, stops = times.get("start_time", -np.inf), times.get("stop_time", np.inf)
    if np.isnan(events).all() or not len(spike_times):
        raise InputError(f"There are no neurons, or no trial has a {align}. Check the tables.")
    low, high = (0, np.nanmax(stops - events)) if window is None else window
    if not (bin_width > 0 and bin_width <= high - low + 1e-12 < np.inf):
        raise InputError(
            "Give a window in seconds, such as (-0.2, 0.4), and a bin_width within it."
        )
    count = int((high - low) / bin_width + 1e-6)
    check_shape((len(spike_times), count, len(trials)), 4)
    offsets = np.round(low + bin_width * np.arange(count + 1), 12)
    edges = events + offsets[:, None]
    counts = np.empty((len(spike_times), count, len(trials)), np.float32)
    for row, spikes in zip(counts, spike_times):
        row[...] = np.diff(np.searchsorted(np.sort(np.ravel(spikes)), edges), axis=0)
    counts[:, ~((edges[:-1] >= starts - 1e-9) & (edges[1:] <= stops + 1e-9))] = np.nan
    units = pd.DataFrame(index=range(len(counts))) if units is None else units
    if len(units) != len(counts):
        raise InputError(f"units has {len(units)} rows for {len(counts)} neurons. Give one each.")
    centres = ("time", np.round(offsets[:-1] + bin_width / 2, 12), {"units": "s"})
    coords: dict[str, Any] = {
        "neuron": units.index.to_numpy(),
        "time": centres,
        "trial": trials.index.to_numpy(),
    }
    for mode, table in (("neuron", units), ("trial", trials)):
        for name, column in table.items():
            if all(map(np.isscalar, column)):
                key = f"{mode}_{name}" if name in (*coords, COMPONENT) else str(name)
                coords[key] = (mode, column.to_numpy())
    return xr.DataArray(counts, coords, MODES, "spikes")


def read_nwb(
    path: Path,
    align: str = "start_time",
    window: Sequence[float] | None = None,
    bin_width: float = 0.02,
) -> xr.DataArray:
    with h5py.File(path) as file:
        datasets_of(file)
    with optional("pynwb", "nwb").NWBHDF5IO(path, "r") as reader:
        session = reader.read()
        if session.units is None or "spike_times" not in session.units.colnames:
            raise InputError("It has no units with spike times. Sort the spikes first.")
        if session.trials is None:
            raise InputError(
                "It has units but no trials table. Add one, or give the times of your trials to "
                "tv.io.bin_spikes."
            )
        units = session.units.to_dataframe(index=True, exclude={"waveforms"})
        trials = session.trials.to_dataframe(index=True)
    spikes = units.pop("spike_times").tolist()
    return bin_spikes(spikes, trials, align=align, window=window, bin_width=bin_width, units=units)

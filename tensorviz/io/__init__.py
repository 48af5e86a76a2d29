"""Files in and out, and other libraries' models."""

from tensorviz.io.loading import SUFFIXES, load
from tensorviz.io.long_form import attach
from tensorviz.io.peers import from_peer, to_pyttb, to_tensorly
from tensorviz.io.points import load_points
from tensorviz.io.spikes import bin_spikes

__all__ = [
    "SUFFIXES",
    "attach",
    "bin_spikes",
    "from_peer",
    "load",
    "load_points",
    "to_pyttb",
    "to_tensorly",
]

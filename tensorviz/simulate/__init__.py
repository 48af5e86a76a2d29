"""Simulated data. `truth(data)` gives what was planted in it."""

from tensorviz.simulate.chemistry import fluorescence
from tensorviz.simulate.events import chat
from tensorviz.simulate.generic import collinear
from tensorviz.simulate.neural import maze
from tensorviz.simulate.planting import truth
from tensorviz.simulate.points import PRESETS, mixture, mixture_preset

__all__ = [
    "PRESETS",
    "chat",
    "collinear",
    "fluorescence",
    "maze",
    "mixture",
    "mixture_preset",
    "truth",
]

"""Simulated data. `truth(data)` gives what was planted in it."""

from tensorviz.simulate.chemistry import fluorescence
from tensorviz.simulate.generic import collinear
from tensorviz.simulate.neural import maze
from tensorviz.simulate.planting import truth

__all__ = ["collinear", "fluorescence", "maze", "truth"]

"""Plots of results and data. Each function returns a Bokeh figure."""

from tensorviz.plots.convergence_plot import convergence
from tensorviz.plots.factor_grid import factors
from tensorviz.plots.raw_plot import raw

__all__ = ["convergence", "factors", "raw"]

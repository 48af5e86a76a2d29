"""Plots of results and data. Each function returns a Bokeh figure."""

from tensorviz.plots.cloud_plot import mixture
from tensorviz.plots.convergence_plot import convergence
from tensorviz.plots.factor_grid import factors
from tensorviz.plots.race_plot import race
from tensorviz.plots.raw_plot import raw

__all__ = ["convergence", "factors", "mixture", "race", "raw"]

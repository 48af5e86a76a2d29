"""Plots of results and data. Each function returns a Bokeh figure."""

from tensorviz.plots.cloud_plot import mixture
from tensorviz.plots.comparison import overlay
from tensorviz.plots.convergence_plot import convergence
from tensorviz.plots.diagnostic_plot import outliers, residual
from tensorviz.plots.factor_grid import factors
from tensorviz.plots.loss_plot import loss
from tensorviz.plots.race_plot import race
from tensorviz.plots.raw_plot import raw
from tensorviz.plots.sweep_plot import baselines, sweep
from tensorviz.plots.tucker_plot import compression, spectra

__all__ = [
    "baselines",
    "compression",
    "convergence",
    "factors",
    "loss",
    "mixture",
    "outliers",
    "overlay",
    "race",
    "raw",
    "residual",
    "spectra",
    "sweep",
]

"""Find and show the structure in multiway data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tensorviz import analysis, datasets, io, losses, plots, prepare, simulate, solvers
    from tensorviz.analysis.racing import race
    from tensorviz.analysis.sweeping import Sweep, sweep
    from tensorviz.dashboard.notebook import explore
    from tensorviz.errors import InputError
    from tensorviz.io import load, load_points
    from tensorviz.io.exports import export
    from tensorviz.io.results import load_result
    from tensorviz.models.cp import decompose
    from tensorviz.models.decomposition import Decomposition
    from tensorviz.models.mixture import Mixture
    from tensorviz.models.mixture_fit import fit_mixture
    from tensorviz.models.symmetric import decompose_symmetric
    from tensorviz.models.tucker import Tucker, compress
    from tensorviz.plots.report import report

__version__ = "0.1.0"
__all__ = [
    "Decomposition",
    "InputError",
    "Mixture",
    "Sweep",
    "Tucker",
    "analysis",
    "compress",
    "datasets",
    "decompose",
    "decompose_symmetric",
    "explore",
    "export",
    "fit_mixture",
    "io",
    "load",
    "load_points",
    "load_result",
    "losses",
    "plots",
    "prepare",
    "race",
    "report",
    "simulate",
    "solvers",
    "sweep",
]

# Names load on first use, so that the command line starts at once and a fit imports no plotting.
_HOMES = {
    "Decomposition": "models.decomposition",
    "InputError": "errors",
    "decompose": "models.cp",
    "load": "io",
    "explore": "dashboard.notebook",
    "report": "plots.report",
    "export": "io.exports",
    "load_result": "io.results",
    "Sweep": "analysis.sweeping",
    "sweep": "analysis.sweeping",
    "Tucker": "models.tucker",
    "compress": "models.tucker",
    "load_points": "io",
    "race": "analysis.racing",
    "Mixture": "models.mixture",
    "fit_mixture": "models.mixture_fit",
    "decompose_symmetric": "models.symmetric",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"tensorviz.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"tensorviz.{name}")
    raise AttributeError(f"module 'tensorviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

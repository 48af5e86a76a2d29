"""Python that reproduces a result. Every value goes through repr, so users' text stays text."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import param

from tensorviz.models.decomposition import Decomposition
from tensorviz.models.mixture import Mixture
from tensorviz.models.storage import options_of
from tensorviz.solvers import Status

_PUBLIC = {"simulate": "tv.simulate", "datasets": "tv.datasets", "io": "tv", "losses": "tv.losses"}
_PUBLIC |= {"prepare": "tv.prepare", "solvers": "tv.solvers"}


def script(source: partial | None, result: Decomposition | Mixture) -> str:
    """`source` is the call that made the data. Without one, the script expects it as `data`."""
    settings: dict[str, Any] = {
        "solver": result.solver,
        "starts": result.starts,
        "seed": result.seed,
    }
    if isinstance(result, Mixture):
        function, count, plot = "fit_mixture", result.components, "mixture"
        settings |= {"order": result.order, "drop_missing": True}
    else:
        function, count, plot = "decompose", result.rank, "factors"
        settings |= {"loss": result.loss, "nonnegative": list(result.nonnegative)}
        settings |= {"prepare": list(result.preparation.steps)}
    listed = "".join(
        f"    {name}={code(value)},\n" for name, value in settings.items() if value != []
    )
    lines = [
        *["import datetime"] * ("datetime.datetime(" in listed),
        "import tensorviz as tv\n",
        "# `data` is what you gave to tv.explore." if source is None else f"data = {code(source)}",
        *["# The run was cut short, and this one goes on to the end."]
        * (result.status == Status.STOPPED),
        f"result = tv.{function}(\n    data,\n    {count},\n{listed})",
        "print(result)",
        f"figure = tv.plots.{plot}(result)\n",
    ]
    return "\n".join(lines)


def code(value: Any) -> str:
    if isinstance(value, partial):
        return _call(value.func, value.args, value.keywords)
    if isinstance(value, param.Parameterized):
        defaults = options_of(type(value)())
        return _call(
            type(value), (), {k: v for k, v in options_of(value).items() if v != defaults[k]}
        )
    if isinstance(value, list):
        return f"[{', '.join(map(code, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {code(own)}" for key, own in value.items()) + "}"
    if isinstance(value, datetime):
        return repr(datetime.fromisoformat(value.isoformat()))
    if isinstance(value, Path):
        return repr(str(value))
    return repr(value.item() if isinstance(value, np.generic) else value)


def _call(function: Any, arguments: tuple, keywords: dict[str, Any]) -> str:
    package, *path = function.__module__.split(".")
    home = f"{_PUBLIC[path[0]]}." if package == "tensorviz" else ""
    home += "mixture." * (path[:2] == ["solvers", "mixture"])
    listed = [*map(code, arguments), *(f"{name}={code(own)}" for name, own in keywords.items())]
    return f"{home}{function.__name__}({', '.join(listed)})"

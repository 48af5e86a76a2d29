"""Where the dashboard's tensors come from. Each source is a call that a script can repeat."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import xarray as xr

from tensorviz import datasets, simulate


class Example(NamedTuple):
    make: partial
    rank: int
    loss: str = "gaussian"


class Generator(NamedTuple):
    make: Callable[..., xr.DataArray]
    controls: dict[str, Any]
    """For each argument, (least, most, step) or a list of choices. The default is the
    function's, unless a fourth number gives one."""

    def call(self, settings: dict[str, Any]) -> partial:
        if "order" in settings:
            settings = dict(settings)
            settings["shape"] = (settings.pop("size"),) * settings.pop("order")
        return partial(self.make, **settings)


EXAMPLES = {
    "Mouse in a maze (simulated)": Example(partial(simulate.maze), 8),
    "Spikes in a maze (simulated)": Example(partial(simulate.maze, signal="spikes"), 8, "poisson"),
    "Chat messages (simulated)": Example(partial(simulate.chat), 6, "bernoulli_odds"),
    "Fluorescence (simulated)": Example(partial(simulate.fluorescence), 3),
    datasets.TENSORS["serology"]: Example(partial(datasets.load, "serology"), 2),
    datasets.TENSORS["il2"]: Example(partial(datasets.load, "il2"), 2),
    datasets.TENSORS["flights"]: Example(partial(datasets.load, "flights"), 6, "poisson"),
}
SEEDS = (0, 20, 1)
GENERATORS = {
    "Mouse in a maze": Generator(
        simulate.maze,
        {
            "signal": ["calcium", "spikes"],
            "neurons": (16, 500, 1),
            "times": (16, 150, 1),
            "trials": (30, 600, 10),
            "noise": (0, 2, 0.05),
            "seed": SEEDS,
        },
    ),
    "Fluorescence": Generator(
        simulate.fluorescence,
        {"samples": (3, 200, 1), "chemicals": (1, 8, 1), "noise": (0, 1, 0.01), "seed": SEEDS},
    ),
    "Chat messages": Generator(
        simulate.chat,
        {
            "people": (20, 2000, 10),
            "days": (10, 365, 5),
            "groups": (1, 12, 1),
            "messages": (1000, 200_000, 1000),
            "seed": SEEDS,
        },
    ),
    "Collinear factors": Generator(
        simulate.collinear,
        {
            "size": (5, 300, 5, 50),
            "order": (2, 5, 1, 3),
            "rank": (1, 12, 1),
            "cosine": (0, 0.99, 0.01),
            "noise": (0, 2, 0.01),
            "missing": (0, 0.9, 0.05),
            "seed": SEEDS,
        },
    ),
}

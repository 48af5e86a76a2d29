"""Where the dashboard's tensors come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import xarray as xr

from tensorviz import datasets, simulate
from tensorviz.errors import InputError
from tensorviz.io import load


class Example(NamedTuple):
    make: Callable[[], xr.DataArray]
    rank: int
    loss: str = "gaussian"


class Generator(NamedTuple):
    make: Callable[..., xr.DataArray]
    controls: dict[str, Any]
    """For each argument, (least, most, step) or a list of choices. Defaults are the function's."""


@cache
def maze() -> xr.DataArray:
    """One copy serves every tab."""
    data = simulate.maze()
    data.values.flags.writeable = False
    return data


def _collinear(
    size: int = 50,
    order: int = 3,
    rank: int = 4,
    cosine: float = 0.9,
    noise: float = 0.01,
    missing: float = 0.0,
    seed: int = 0,
) -> xr.DataArray:
    if size**order > 5e7:
        raise InputError(f"That is {size**order:,} entries. Choose at most 50 million.")
    shape = (size,) * order
    return simulate.collinear(shape, rank, cosine=cosine, noise=noise, missing=missing, seed=seed)


EXAMPLES = {
    "Mouse in a maze (simulated)": Example(maze, 8),
    "Spikes in a maze (simulated)": Example(lambda: simulate.maze(signal="spikes"), 8, "poisson"),
    "Chat messages (simulated)": Example(simulate.chat, 6, "bernoulli_odds"),
    "Fluorescence (simulated)": Example(simulate.fluorescence, 3),
    datasets.TENSORS["serology"]: Example(lambda: datasets.load("serology"), 2),
    datasets.TENSORS["il2"]: Example(lambda: datasets.load("il2"), 2),
    datasets.TENSORS["flights"]: Example(lambda: datasets.load("flights"), 6, "poisson"),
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
        _collinear,
        {
            "size": (5, 300, 5),
            "order": (2, 5, 1),
            "rank": (1, 12, 1),
            "cosine": (0, 0.99, 0.01),
            "noise": (0, 2, 0.01),
            "missing": (0, 0.9, 0.05),
            "seed": SEEDS,
        },
    ),
}


@dataclass(frozen=True)
class FileAccess:
    """Which of the server's files a visitor may open by path."""

    anywhere: bool = False
    folder: Path | None = None

    def resolve(self, text: str) -> Path:
        # File managers put quotes around a copied path.
        text = text.strip().strip("\"'")
        if not text:
            raise InputError("Type the path of a file first.")
        if self.anywhere:
            return Path(text)
        if self.folder is None:
            raise InputError("This server opens no file by path. Upload the file instead.")
        path = (self.folder / text).resolve()
        if not path.is_relative_to(self.folder.resolve()):
            raise InputError("This server opens only the files in the folder that its host named.")
        return path


def load_upload(name: str, content: bytes, read: Callable[..., Any] = load, **options: Any) -> Any:
    with TemporaryDirectory(prefix="tensorviz-") as folder:
        path = Path(folder, Path(name).name)
        path.write_bytes(content)
        return read(path, **options)

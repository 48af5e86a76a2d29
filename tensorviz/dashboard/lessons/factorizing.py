"""Lessons on what a CP model is, and what it sees that others do not."""

from functools import cache

import numpy as np
import xarray as xr

from tensorviz import plots, simulate
from tensorviz.analysis.diagnostics import match_score
from tensorviz.analysis.meaning import explain
from tensorviz.analysis.pca import AVERAGED, CONCATENATED, principal_axes
from tensorviz.dashboard.lessons.lesson import HEIGHT, Lesson, Scene, curves, titled
from tensorviz.models.cp import decompose
from tensorviz.models.decomposition import CPModel, label_factors
from tensorviz.models.tucker import compress
from tensorviz.plots.diagnostic_plot import heatmap
from tensorviz.plots.factor_grid import FactorGrid
from tensorviz.plots.styles import choose_styles
from tensorviz.simulate.planting import bump, planted_model
from tensorviz.solvers import Monitor


def grid(model: CPModel, dark: bool, pixels: int = 400) -> object:
    return FactorGrid(model, choose_styles(model), dark, pixels, tall=HEIGHT - 90).figure


@cache
def small_maze() -> xr.DataArray:
    return simulate.maze(80, 45, 120)


def _build(
    monitor: Monitor, dark: bool, components: int = 1, peak: int = 10, layer: int = 2
) -> Scene:
    rows, columns, layers = np.arange(30.0), np.arange(40.0), np.arange(6)
    factors = [
        bump(rows, [peak, 22, 6], [3, 2.5, 2]),
        bump(columns, [10, 20, 32], [4, 8, 2.5]),
        np.array([1 - layers / 7, 0.1 + layers / 7, 0.7 * (layers % 2 == 0)]),
    ]
    labels = {"row": rows, "column": columns, "layer": layers}
    model = planted_model([factor[:components] for factor in factors], labels)
    picture = heatmap(model.reconstruct(layer=layer).values, f"Layer {layer}", (0, 1), dark, HEIGHT)
    return Scene(
        [grid(model, dark), picture], f"{76 * components} numbers describe all 7,200 entries."
    )


def _unmix(monitor: Monitor, dark: bool, chemicals: int = 3, noise: float = 0.05) -> Scene:
    data = simulate.fluorescence(12, chemicals, noise=noise)
    truth = simulate.truth(data)
    model = decompose(data, chemicals, progress=False, monitor=monitor).aligned_to(truth)
    axes = principal_axes(data.transpose("emission", ...))[CONCATENATED][0][:chemicals]
    found = {"CP": model.units[1], "PCA": axes * np.sign(axes.sum(axis=1, keepdims=True))}
    x, true = data.emission.values, truth.units[1]
    figures = [
        curves(x, rows, (f"{k} spectra", "emission (nm)", ""), dark, true)
        for k, rows in found.items()
    ]
    amounts = curves(
        data["sample"].values,
        model.units[0],
        ("CP concentrations", "sample", ""),
        dark,
        truth.units[0],
    )
    scores = [f"{name} {match_score([rows], [true]):.3f}" for name, rows in found.items()]
    return Scene(
        [*figures, amounts], f"Match with the true spectra (1 is exact): {', '.join(scores)}."
    )


def _maze(monitor: Monitor, dark: bool, method: str = "CP", components: int = 6) -> Scene:
    data = small_maze()
    if method in (AVERAGED, CONCATENATED):
        axes, explained = (part[:components] for part in principal_axes(data)[method])
        scores = np.einsum("rn,ntk->rtk", axes, data.values)
        modes, like = ["neuron", "time"], data
        if method == CONCATENATED:
            scores = scores[:, :, :12].transpose(0, 2, 1).reshape(components, -1)
            like = xr.DataArray(
                np.zeros((80, scores.shape[1])), dims=["neuron", "time, 12 of 120 trials"]
            )
            modes = [str(mode) for mode in like.dims]
        else:
            scores = scores.mean(axis=2)
        model = CPModel(
            np.sqrt(explained) * np.linalg.norm(data), label_factors([axes, scores], like, modes)
        )
        numbers = components * (80 + 45 * (120 if method == CONCATENATED else 1))
        error, remark = np.sqrt(1 - explained.sum()), "It has no factor for the trials."
    else:
        model = decompose(
            data, components, nonnegative=method != "CP", starts=3, progress=False, monitor=monitor
        )
        links = explain(model).query("effect > 0.5").column.unique()
        numbers, error = components * 245, 1 - model.fit
        remark = f"Its trial factors follow: {', '.join(links) or 'nothing yet'}."
    caption = f"Error {error:.3f} with {numbers:,} parameters. {remark}"
    return Scene([grid(model, dark, 800)], caption)


def _compress(monitor: Monitor, dark: bool, rank: int = 4, noise: float = 0.05) -> Scene:
    data = simulate.fluorescence(12, 4, noise=noise)
    true, x = simulate.truth(data).units[1], data.emission.values
    cp = decompose(data, rank, nonnegative=True, starts=3, progress=False, monitor=monitor)
    tucker = compress(data, rank)
    found = {"Tucker": tucker.factors["emission"].values.T, "CP": cp.units[1]}
    figures = [
        curves(x, rows, (f"{k} factors", "emission (nm)", ""), dark, true)
        for k, rows in found.items()
    ]
    tradeoff = titled(plots.compression(tucker, dark=dark, height=HEIGHT), "Tucker's trade-off")
    caption = (
        f"Tucker: error {tucker.error:.3f} at {tucker.ratio:.0f} to 1. "
        f"CP: error {1 - cp.fit:.3f} at {data.size / rank / sum(data.shape):.0f} to 1."
    )
    return Scene([*figures, tradeoff], caption)


BUILDING = Lesson(
    "From vectors to tensors",
    "Three vectors make a whole tensor: each entry is the product of one number from each. That "
    "is a tensor of rank 1. A CP model adds up a few of them, and each is called a component.",
    "xᵢⱼₖ = Σᵣ aᵢᵣ bⱼᵣ cₖᵣ",
    "With one component, step through the layers: the picture only fades. With two, it changes.",
    _build,
    {"components": (1, 3, 1), "peak": (2, 27, 1), "layer": (0, 5, 1)},
)
UNMIXING = Lesson(
    "Unmixing chemicals",
    "Each simulated sample is a mixture, and each chemical glows with its own pair of spectra. CP "
    "has only one best answer, so it returns the chemicals themselves. PCA can be turned any way "
    "within the same span, and returns orthogonal blends with negative light.",
    "intensity = Σ concentration × emission spectrum × excitation spectrum",
    "Raise the noise to 0.5. CP still finds the spectra, and PCA never does, even with none.",
    _unmix,
    {"chemicals": (2, 5, 1), "noise": (0, 0.6, 0.05)},
)
MAZE = Lesson(
    "A mouse in a maze",
    "A simulated mouse runs 120 trials. Averaging them loses what differs between trials, and "
    "joining them end to end buries it in thousands of numbers. CP gives each component one "
    "number a trial, in which the turn and the reward stand out.",
    "activity = Σ neuron factor × time course × trial factor",
    "Go through the methods at 6 components, then compare CP with nonnegative CP at 3.",
    _maze,
    {"method": [AVERAGED, CONCATENATED, "CP", "nonnegative CP"], "components": (1, 8, 1)},
)
COMPRESSION = Lesson(
    "Compression against interpretation",
    "Tucker lets every factor of one mode meet every factor of the others, through a small core. "
    "It is quick and always exists, but any rotation of its factors fits as well, so they mean "
    "nothing alone. CP keeps components apart, and so finds the 4 simulated chemicals.",
    "Tucker: X ≈ G ×₁ A ×₂ B ×₃ C        CP: the same with a diagonal G",
    "Set the rank to 4. The errors are almost equal, and only CP lies on the true spectra.",
    _compress,
    {"rank": (1, 5, 1), "noise": (0, 0.5, 0.05)},
)

"""Lessons on symmetric tensors and the method of moments."""

from itertools import combinations_with_replacement

import numpy as np
import xarray as xr
from bokeh.models import FactorRange

from tensorviz import plots, simulate
from tensorviz.analysis.racing import Race, race
from tensorviz.dashboard.lessons.factorizing import grid
from tensorviz.dashboard.lessons.lesson import HEIGHT, Lesson, Scene, titled
from tensorviz.memory import ALLOWANCE, bytes_text
from tensorviz.models.decomposition import CPModel, label_factors
from tensorviz.models.mixture_fit import fit_mixture
from tensorviz.models.symmetric import decompose_symmetric
from tensorviz.plots.cloud_plot import CloudPlot
from tensorviz.plots.theme import GREY, PALETTE, add_legend, new_figure, theme
from tensorviz.solvers import Monitor
from tensorviz.solvers.mixture import Explicit, Implicit, Stochastic
from tensorviz.tensors.cloud import as_points

NIE = np.array([7, -3, 9, 13, 20, 19, -27, 6, 6, 45])
PLACES = list(combinations_with_replacement(range(3), 3))
TWINS = "same mean and covariance"
METHODS = {"plain moments": "implicit", "debiased": "debiased", "debiased, then EM": "auto"}
SIZES = {
    f"n = {s['n']:,}, p = {s['p']:,}, d = {4 if s['n'] == 75 else 3}": k
    for k, s in simulate.PRESETS.items()
    if "p" in s
}


def _symmetry(monitor: Monitor, dark: bool, parts: int = 3, noise: float = 0.0) -> Scene:
    entries = NIE + noise * np.random.default_rng(0).standard_normal(10)
    result = decompose_symmetric(
        entries, parts, order=3, starts=4, max_iterations=100, progress=False, monitor=monitor
    )
    names = ["".join(str(index + 1) for index in place) for place in PLACES]
    plot = new_figure(dark, "indices", "entry", x_range=FactorRange(*names), height=HEIGHT)
    bars = plot.vbar(names, 0.7, entries, color=GREY, alpha=0.5)
    model = plot.scatter(
        names, [result.reconstruct()[k] for k in PLACES], color=theme(dark).accent, size=11
    )
    add_legend(plot, [("tensor", bars), ("model", model)], dark)
    vectors = result.vectors / result.vectors[0]
    terms = [
        f"{weight:+.3g} · ({', '.join(f'{entry:.3g}' for entry in vector)})⊗³"
        for weight, vector in zip(result.weights * result.vectors[0] ** 3, vectors.T)
    ]
    like = xr.DataArray(np.zeros(3), {"entry": ["first", "second", "third"]})
    shown = CPModel(result.weights, label_factors([result.vectors.T], like))
    figures = [titled(plot, "The 10 distinct entries"), grid(shown, dark)]
    return Scene(figures, f"Fit {result.fit:.6f}:  {'  '.join(terms).replace('-', '−')}")


def _means(
    monitor: Monitor, dark: bool, cloud: str = "easy", method: str = "plain moments"
) -> Scene:
    if cloud != TWINS:
        points = simulate.mixture_preset(f"{cloud} 3D")
        result = fit_mixture(points, 3, solver=METHODS[method], progress=False, monitor=monitor)
        error = np.sqrt(np.mean(result.errors(simulate.truth(points)) ** 2))
        figure = CloudPlot(points, result, "cluster", dark=dark, height=HEIGHT - 50).figure
        return Scene([figure], f"The means are off by {error:.3f}. The closest two lie 1 apart.")
    rng, angles = np.random.default_rng(0), 2 * np.pi * (np.arange(900) % 3) / 3
    values = np.c_[np.cos(angles), np.sin(angles)] + 0.3 * rng.standard_normal((900, 2))
    values -= values.mean(axis=0)
    figures, facts = [], []
    for own in (values, -values):
        result = fit_mixture(own, 3, solver=METHODS[method], progress=False, monitor=monitor)
        figures.append(
            CloudPlot(as_points(own), result, None, dark=dark, height=HEIGHT - 50).figure
        )
        facts.append(
            f"E[x²] = {np.mean(own[:, 0] ** 2):.2f} and E[x³] = {np.mean(own[:, 0] ** 3):+.2f}"
        )
    return Scene(figures, f"Left: {facts[0]}. Right: {facts[1]}. Only the third moment differs.")


def _race(monitor: Monitor, dark: bool, problem: str = next(iter(SIZES)), starts: int = 1) -> Scene:
    points, order = simulate.mixture_preset(SIZES[problem]), int(problem[-1])

    def scene(result: Race, running: bool) -> Scene:
        names = [lap.solver.rpartition(" ")[2] for lap in result.laps]
        memory = new_figure(
            dark, "", "megabytes", x_range=FactorRange(*names), y_axis_type="log", height=HEIGHT
        )
        memory.vbar(
            names,
            0.6,
            [lap.memory / 1e6 for lap in result.laps],
            0.1,
            color=list(PALETTE[: len(names)]),
        )
        times = [
            f"{k} {'refused' if lap.refusal else f'{lap.seconds[-1]:.2g} s'} "
            f"({bytes_text(lap.memory)})"
            for k, lap in zip(names, result.laps)
        ]
        figures = [
            titled(plots.race(result, dark=dark, height=HEIGHT), "Time"),
            titled(memory, "Memory"),
        ]
        return Scene(
            figures, "Times: " + ", ".join(times) + (". Still running…" if running else ".")
        )

    settings = {
        "order": order,
        "truth": simulate.truth(points),
        "starts": starts,
        "monitor": monitor,
    }
    ALLOWANCE.set(min(ALLOWANCE.get(), 1e9))  # A lecture cannot wait for 8 GB to be filled.
    runners = (Implicit(), Stochastic(), Explicit())
    return scene(
        race(
            points, 5, solvers=runners, report=lambda k: monitor.publish(scene(k, True)), **settings
        ),
        False,
    )  # type: ignore[arg-type]


SYMMETRY = Lesson(
    "Symmetric tensors",
    "In a symmetric tensor the order of the indices does not matter, so Nie's 3 × 3 × 3 example "
    "has 27 entries and only 10 distinct ones. Each of its parts is one vector times itself three "
    "times, with a weight that may be negative.",
    "X = Σⱼ λⱼ aⱼ ⊗ aⱼ ⊗ aⱼ",
    "Go from 1 part to 3: the fit becomes exact and the vectors whole. Then add a little noise.",
    _symmetry,
    {"parts": (1, 3, 1), "noise": (0, 3, 0.1)},
)
MEANS = Lesson(
    "Moments find means",
    "Average z ⊗ z ⊗ z over all points, and the result is close to a sum of one such term for each "
    "cluster's mean. Its symmetric CP therefore finds the means with no labels. Noise adds a bias "
    "of its own, which can be subtracted. All clouds here are simulated.",
    "E[z⊗³] = Σⱼ wⱼ μⱼ⊗³ + σ² × (terms in the overall mean)",
    "On the hard cloud, go through the methods and watch the squares move onto the circles.",
    _means,
    {"cloud": ["easy", "hard", TWINS], "method": list(METHODS)},
)
RACE = Lesson(
    "Never form the tensor",
    "The solver needs only the moment's product with a vector, and the points give that directly. "
    "The explicit way stores nᵈ entries first, the implicit way reads all p points in each step, "
    "and the stochastic way reads 100. Here the explicit way may take 1 GB at most.",
    "X aᵈ⁻¹ = (1/p) Σ z (z · a)ᵈ⁻¹",
    "Go down the sizes. At the last one the tensor would need 8 GB, and sampling pays.",
    _race,
    {"problem": list(SIZES), "starts": (1, 3, 1)},
)

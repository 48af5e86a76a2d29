"""Lessons on how the fit is found."""

from functools import cache

import numpy as np
import xarray as xr

from tensorviz import plots, simulate
from tensorviz.analysis import factor_match
from tensorviz.dashboard.lessons.factorizing import grid
from tensorviz.dashboard.lessons.lesson import HEIGHT, Lesson, Scene, named_lines, titled
from tensorviz.models.cp import decompose
from tensorviz.models.decomposition import CPModel
from tensorviz.plots.convergence_plot import ConvergencePlot
from tensorviz.plots.theme import plain_log_ticks
from tensorviz.simulate.planting import bump, planted_model
from tensorviz.solvers import ALS, Auto, Monitor, RandomizedALS
from tensorviz.tensors import kruskal

SWAMP, MINIMA, DIVERGING = "a swamp", "local minima", "diverging components"
STARTS = 30


def _hard_case(case: str) -> tuple[np.ndarray, int]:
    if case == SWAMP:
        return simulate.collinear((16, 16, 16), 3, cosine=0.9).values, 3
    if case == MINIMA:
        return simulate.collinear((16, 16, 16), 7, cosine=0, noise=0.05).values, 3
    a, b = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 16, 2))).Q.transpose(2, 0, 1)
    return kruskal.full([np.where(np.c_[:3] == k, b[k], a[k]) for k in range(3)]), 2


def _steps(monitor: Monitor, dark: bool, case: str = SWAMP, iterations: int = 40) -> Scene:
    values, rank = _hard_case(case)
    solver = ALS(max_iterations=iterations, tolerance=0)
    plain = decompose(values, rank, solver=solver, starts=STARTS, progress=False, monitor=monitor)
    fits = {"plain ALS": 1 - plain.history.groupby("start").error.last().to_numpy()}
    weights = ", ".join(f"{weight:.3g}" for weight in plain.weights)
    caption = (
        f"After {iterations} iterations the best fit is {plain.fit:.4f}, with weights {weights}."
    )

    def scene(remark: str) -> Scene:
        curve = ConvergencePlot("iterations", dark, HEIGHT)
        curve.show(plain.history, plain.best_start, plain.measure)
        curve.point_at(plain.history[plain.history.start == plain.best_start].iloc[-1])
        ranked = {k: (np.arange(1, len(v) + 1), np.sort(v)[::-1]) for k, v in fits.items()}
        ends = named_lines(
            ranked, (f"Final fits of {STARTS} starts", "start, best first", "fit"), dark
        )
        return Scene([titled(curve.figure, "Plain ALS"), ends], caption + remark)

    monitor.publish(scene(" Now randomized ALS runs…"))
    mixing, found = RandomizedALS(mixing=True, samples=40, max_iterations=iterations), []
    for seed in range(STARTS):
        monitor.check_stop()
        found.append(decompose(values, rank, solver=mixing, seed=seed, progress=False).fit)
    fits["randomized, with mixing"] = np.array(found)
    return scene("")


def _sketch(monitor: Monitor, dark: bool, heavy_rows: int = 3, heaviness: int = 100) -> Scene:
    from scipy.fft import dct

    rng, size = np.random.default_rng(0), 2048
    matrix = rng.standard_normal((size, 5))
    matrix[np.arange(heavy_rows), np.arange(heavy_rows)] = 10 * heaviness
    matrix[:, :heavy_rows] /= heaviness
    problem = np.c_[matrix, matrix @ np.ones(5) + 0.1 * rng.standard_normal(size)]
    mixed = dct(problem * rng.choice([-1, 1], (size, 1)), axis=0, norm="ortho")

    def residual(rows: np.ndarray) -> float:
        solution = np.linalg.lstsq(rows[:, :5], rows[:, 5])[0]
        return float(np.linalg.norm(matrix @ solution - problem[:, 5]))

    counts, least = [10, 20, 40, 80, 160, 320, 640], residual(problem)
    lines = {
        name: (
            counts,
            [np.median([residual(rng.choice(rows, s)) for _ in range(15)]) / least for s in counts],
        )
        for name, rows in (("uniform sampling", problem), ("after mixing", mixed))
    }
    data = simulate.collinear((60, 60, 60), 3, cosine=0.3, noise=0.3)
    squares = ((data - simulate.truth(data).reconstruct()).values ** 2).ravel()
    entries = 4 ** np.arange(2, 9)
    errors = [
        np.median(
            [abs((rng.choice(squares, s).mean() / squares.mean()) ** 0.5 - 1) for _ in range(15)]
        )
        for s in entries
    ]
    logs = {"x_axis_type": "log", "y_axis_type": "log"}
    figures = [
        named_lines(
            lines,
            ("Least squares on a sample", "rows of 2,048", "residual over the least"),
            dark,
            **logs,
        ),
        named_lines(
            {"estimate of the error": (entries, errors)},
            ("Checking the fit on a sample", "entries of 216,000", "relative mistake"),
            dark,
            **logs,
        ),
    ]
    for plot in figures:
        plain_log_ticks(plot.xaxis, plot.yaxis)
    uniform, after = (own[3] for _, own in lines.values())
    return Scene(
        figures,
        f"With 80 rows the residual is {uniform:.2f} times the least, or {after:.2f} if mixed.",
    )


@cache
def _events(kind: str) -> tuple[xr.DataArray, CPModel]:
    if kind == "chat":
        return (data := simulate.chat(21, 12, 3, messages=900)), simulate.truth(data)
    rng, modes = np.random.default_rng(0), {"neuron": 24, "time": 20, "trial": 22}
    rates = [rng.gamma(1, 0.4, (3, size)) + 0.01 for size in modes.values()]
    rates[1] = 2 * bump(np.arange(20), [4, 10, 15], [2, 2, 3]) + 0.02
    truth = planted_model(rates, {mode: np.arange(size) for mode, size in modes.items()})
    return (mean := truth.reconstruct()).copy(data=rng.poisson(mean)), truth


def _losses(
    monitor: Monitor, dark: bool, data: str = "spike counts", loss: str = "gaussian"
) -> Scene:
    events, truth = _events(data)
    fitted = events.clip(max=1) if loss == "bernoulli_odds" and data != "chat" else events
    solver = Auto(max_iterations=40)
    model = decompose(
        fitted, 3, loss=loss, solver=solver, starts=2, progress=False, monitor=monitor
    )
    negative = float((model.reconstruct() < -1e-9).mean())
    match = factor_match(model, truth, weights=False)
    caption = f"Match with the planted factors: {match:.3f}. Negative predictions: {negative:.0%}."
    return Scene(
        [grid(model, dark, 420), titled(plots.loss(loss, dark=dark, height=HEIGHT), loss)], caption
    )


STEPS = Lesson(
    "ALS, one step at a time",
    "ALS holds all factors but one, solves for that one exactly, and moves on. The error never "
    "rises, but it may crawl through a swamp, settle in a local minimum, or chase two components "
    "that grow for ever and cancel. The cure for the first two is many starts.",
    "A ← X₍₁₎ (C ⊙ B) (CᵀC ∗ BᵀB)⁺",
    "Choose diverging components and raise the iterations. The fit creeps up as the weights grow.",
    _steps,
    {"case": [SWAMP, MINIMA, DIVERGING], "iterations": (1, 150, 1)},
)
SKETCHING = Lesson(
    "Sketching",
    "A tall least-squares problem can be solved on a few of its rows, unless a few rows carry a "
    "whole column: such a matrix is coherent, and a sample misses them. Random signs and a cosine "
    "transform spread every row over all the others, and then any sample will do.",
    "min ‖S F D (A x − b)‖ for random signs D, a transform F and a sample S",
    "Set the heavy rows to 0: mixing no longer matters. Then note how few entries check a fit.",
    _sketch,
    {"heavy_rows": (0, 5, 1), "heaviness": (1, 300, 1)},
)
LOSSES = Lesson(
    "The loss matters",
    "Squared error takes all entries as equally noisy, so it chases the large counts and predicts "
    "negative ones. The Poisson loss knows that noise grows with the rate, and the Bernoulli loss "
    "asks only whether anything happened. Both data sets are simulated.",
    "(x − m)²          m − x log m          log(m + 1) − x log m",
    "Switch between the losses on each data set, and watch the match and the negative share.",
    _losses,
    {"data": ["spike counts", "chat"], "loss": ["gaussian", "poisson", "bernoulli_odds"]},
)

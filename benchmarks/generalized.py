"""Other losses, sparse data and sampling: `python benchmarks/generalized.py [WORDS]`.

A peer's time is when its own record of the loss first comes within 0.001 of the deviance that
tensorviz explains, or under squared error within 1% of its fit. Each runs once, for 10 to 40 s.
pyttb's CP-APR checks its time limit only between iterations of minutes, so it runs only with the
word `apr`.
"""

import contextlib
import io
import logging
import sys
import tracemalloc
from pathlib import Path
from time import perf_counter

import numpy as np
import pygenten
import pyttb
from peers import silenced
from pyttb.gcp.fg_setup import setup
from pyttb.gcp.handles import Objectives
from pyttb.gcp.optimizers import LBFGSB
from timing import SHARED, header, median_time, row, seconds, timed, wanted

import tensorviz as tv
from tensorviz.losses import as_loss
from tensorviz.models.task import Task

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import college_chat

GENTEN = {"poisson": "poisson", "bernoulli_odds": "bernoulli"}


class OutOfTime(Exception):
    pass


def for_pyttb(data):
    if hasattr(data.data, "nnz"):
        values = data.data.data[:, None].astype(float)
        return pyttb.sptensor(data.data.coords.T.astype(np.int64), values, data.shape)
    return pyttb.tensor(np.array(data, float, order="F"))


def genten(method, **options):
    def run(tensor, rank, loss, budget, measure):
        settings = {"rank": rank, "seed": 1, "printitn": 0, "maxsecs": budget, **options}
        if loss != "gaussian":
            settings |= {"loss_function_type": GENTEN[loss]}
        convert = (
            pygenten.make_gt_sptensor
            if isinstance(tensor, pyttb.sptensor)
            else pygenten.make_gt_tensor
        )
        with silenced():
            if (
                method is not pygenten.cp_als
            ):  # It ignores the time limit, so set one in iterations.
                probe = method(convert(tensor), **settings | {"maxiters": 4})[-1]
                settings["maxiters"] = int(budget / (probe[3].cum_time - probe[2].cum_time))
            model, *_, history = method(convert(tensor), **settings)
        steps = [history[k] for k in range(1, history.size())]
        if loss == "gaussian":
            return [(k.cum_time, ((1 - k.fit) * tensor.norm()) ** 2) for k in steps]
        # It records the loss in a unit of its own, which its final model reveals.
        model = pygenten.make_ttb_ktensor(model)
        first, *rest = (factor.T for factor in model.factor_matrices)
        unit = measure([first * model.weights[:, None], *rest]) / min(k.residual for k in steps)
        return [(k.cum_time, k.residual * unit) for k in steps]

    return run


def pyttb_lbfgs(tensor, rank, loss, budget, measure):
    np.random.seed(0)  # noqa: NPY002 - pyttb draws from the global state.
    value, gradient, lower = setup(Objectives[loss.upper()], None, 0.5)
    trace, began = [], perf_counter()

    def noted(x, m):
        values = value(x, m)
        trace.append((perf_counter() - began, values.sum()))
        if trace[-1][0] > budget:
            raise OutOfTime
        return values

    with contextlib.suppress(OutOfTime):
        pyttb.gcp_opt(tensor, rank, (noted, gradient, lower), LBFGSB(), printitn=0)
    return trace


def pyttb_apr(tensor, rank, loss, budget, measure):
    np.random.seed(0)  # noqa: NPY002
    with contextlib.redirect_stdout(io.StringIO()):
        spent, (*_, about) = timed(lambda: pyttb.cp_apr(tensor, rank, stoptime=budget, printitn=0))
    return [(spent, -about["obj"])]


SAMPLES = {f"num_samples_{kind}_grad": 5000 for kind in ("zeros", "nonzeros")}
SAMPLES |= {f"num_samples_{kind}_value": 100_000 for kind in ("zeros", "nonzeros")}
GENTEN_LBFGS = genten(pygenten.gcp_opt, maxiters=1000, memory=10, ftol=1e-14)
GENTEN_ADAM = {
    f"GenTen Adam, rate {rate}": genten(pygenten.gcp_sgd, rate=rate, epoch_iters=100, **SAMPLES)
    for rate in (1e-2, 1e-3)
}
DENSE = {"GenTen L-BFGS-B": GENTEN_LBFGS, "pyttb L-BFGS-B": pyttb_lbfgs}


def compare(name, data, rank, loss, peers, target, **settings):
    ours, result = median_time(
        lambda: tv.decompose(data, rank, loss=loss, progress=False, **settings)
    )
    task = Task.of(data, as_loss(loss), False)
    deviance = task.problem(rank, result.solver, 1, 0)[0].deviance
    goal = deviance.least + (1.001 - result.deviance_explained) * deviance.null
    if loss == "gaussian":
        goal = (1 - 0.99 * result.fit) ** 2 * task.tensor.sum_squares
    budget, tensor, times, best = (
        np.clip(1.25 * target * ours, 10, 40),
        for_pyttb(data),
        {},
        np.inf,
    )
    for peer, run in peers.items():
        trace = run(tensor, rank, loss, budget, lambda model: deviance.of(model) + deviance.least)
        times[peer] = next((time for time, value in trace if value <= goal), np.inf)
        best = min(best, *(value for _, value in trace))
    peer, reached = min(times, key=times.get), 1 - (best - deviance.least) / deviance.null
    if times[peer] < np.inf:
        theirs, ratio = f"{seconds(times[peer])} ({peer})", f"{times[peer] / ours:.1f}×"
    else:
        theirs, ratio = f"{reached:.2%} after {seconds(budget)}", f"over {budget / ours:.0f}×"
    row(name, rank, f"{result.deviance_explained:.2%}", seconds(ours), theirs, ratio, f"{target}×")


def spikes():
    return tv.simulate.maze(signal="spikes")


def events():
    """About 2.4 million counts among 4,000 × 4,000 × 24 × 300 places."""
    return tv.simulate.chat(4000, 300, 12, messages=2_400_000)


def randomized():
    values = tv.simulate.collinear((640, 640, 640), 8, cosine=0.5, noise=0.3).values
    plain = tv.decompose(values, 8, solver=tv.solvers.ALS(tolerance=1e-4), progress=False)
    header("2.1 GB at rank 8", "Fit", "Time", "Ratio to plain ALS")
    row("plain ALS, tolerance 0.0001", f"{plain.fit:.4f}", seconds(plain.seconds), "")
    options = {"leverage": {}, "uniform": {"sampling": "uniform"}, "mixing": {"mixing": True}}
    solvers = {k: tv.solvers.RandomizedALS(**own) for k, own in options.items()} | {
        "default": "auto"
    }
    for name, solver in solvers.items():
        fit = tv.decompose(values, 8, solver=solver, progress=False)
        row(name, f"{fit.fit:.4f}", seconds(fit.seconds), f"{plain.seconds / fit.seconds:.1f}×")


def memory(name, data, rank, loss):
    tracemalloc.start()
    tv.decompose(data, rank, loss=loss, starts=1, progress=False)
    row(name, f"{tracemalloc.get_traced_memory()[1] / data.data.nbytes:.0%}")
    tracemalloc.stop()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    header("Tensor", "Rank", "Explained", "tensorviz", "Fastest peer", "Ratio", "Target")
    if wanted("dense poisson"):
        compare("maze spikes, Poisson", spikes(), 8, "poisson", DENSE, 20)
    if wanted("dense bernoulli"):
        compare("maze spikes as 0 or 1, odds", spikes().clip(max=1), 8, "bernoulli_odds", DENSE, 20)
    if wanted("dense beta"):
        compare(
            "maze calcium, beta", tv.simulate.maze(), 8, "beta", {"pyttb L-BFGS-B": pyttb_lbfgs}, 20
        )
    if wanted("sparse gaussian"):
        als = {"GenTen ALS": genten(pygenten.cp_als, maxiters=1000, tol=1e-300)}
        compare("2.4 million events, squared error", events(), 12, "gaussian", als, 2, starts=1)
    if wanted("very sparse"):
        als = {"GenTen ALS": genten(pygenten.cp_als, maxiters=1000, tol=1e-300)}
        data = tv.simulate.chat(30_000, 365, 6, messages=300_000, seed=7)
        compare("300,000 events in 8 trillion places", data, 6, "gaussian", als, 2, starts=1)
    if wanted("sparse poisson"):
        peers = GENTEN_ADAM | ({"pyttb CP-APR": pyttb_apr} if "apr" in sys.argv else {})
        compare("2.4 million events, Poisson", events(), 12, "poisson", peers, 2, starts=1)
    if wanted("chat"):
        peers = GENTEN_ADAM
        compare("UC Irvine chat, odds", college_chat(SHARED), 12, "bernoulli_odds", peers, 2)
    if wanted("randomized"):
        randomized()
    if wanted("memory"):
        header("Fit", "Peak memory beyond the input")
        memory("maze spikes, Poisson", spikes(), 8, "poisson")
        memory("maze calcium, Huber", tv.simulate.maze(), 8, "huber")
        memory("2.4 million events, Poisson", events(), 12, "poisson")

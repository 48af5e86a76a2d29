"""Solvers for `fit_mixture`. Pass one by its name, or as an object to set its options."""

from tensorviz.errors import look_up
from tensorviz.solvers.mixture.methods import (
    EM,
    Debiased,
    Explicit,
    Implicit,
    MixtureSolver,
    MomentsThenEM,
    Stochastic,
)

SOLVERS: dict[str, type[MixtureSolver]] = {
    solver.key: solver for solver in (MomentsThenEM, Debiased, Explicit, Implicit, Stochastic, EM)
}


def as_solver(solver: str | MixtureSolver) -> MixtureSolver:
    return solver if isinstance(solver, MixtureSolver) else look_up("solver", solver, SOLVERS)()

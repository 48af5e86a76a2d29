"""Solvers. Pass one to a fit by its name, or as an object to set its options."""

from tensorviz.errors import look_up
from tensorviz.solvers import mixture
from tensorviz.solvers.als import ALS
from tensorviz.solvers.base import Solver
from tensorviz.solvers.fast_als import FastALS
from tensorviz.solvers.monitor import Monitor, Status, Step

__all__ = [
    "ALS",
    "SOLVERS",
    "FastALS",
    "Monitor",
    "Solver",
    "Status",
    "Step",
    "as_solver",
    "mixture",
]

SOLVERS: dict[str, type[Solver]] = {solver.key: solver for solver in (FastALS, ALS)}


def as_solver(solver: str | Solver) -> Solver:
    if isinstance(solver, Solver):
        return solver
    table: dict[str, type[Solver]] = {"auto": FastALS, **SOLVERS}
    return look_up("solver", solver, table)()

"""Solvers. Pass one to a fit by its name, or as an object to set its options."""

import param

from tensorviz.errors import InputError, look_up
from tensorviz.losses import Gaussian
from tensorviz.solvers import mixture
from tensorviz.solvers.als import ALS
from tensorviz.solvers.base import Problem, Solver
from tensorviz.solvers.fast_als import FastALS
from tensorviz.solvers.gradient import LBFGS, Adam
from tensorviz.solvers.monitor import Monitor, Status, Step
from tensorviz.solvers.randomized import RandomizedALS
from tensorviz.tensors.chunked import ChunkedTensor
from tensorviz.tensors.sparse import SparseTensor

__all__ = [
    "ALS",
    "LBFGS",
    "SOLVERS",
    "Adam",
    "Auto",
    "FastALS",
    "Monitor",
    "RandomizedALS",
    "Solver",
    "Status",
    "Step",
    "mixture",
]

SOLVERS: dict[str, type[Solver]] = {
    solver.key: solver for solver in (FastALS, ALS, RandomizedALS, LBFGS, Adam)
}


class Auto(Solver):
    """Chooses by loss, size and sparsity, and hands on its limits."""

    key, title = "auto", "Automatic"

    tolerance = param.Number(None, doc="The least gain that counts. Empty leaves it to the solver.")

    def choose(self, problem: Problem) -> Solver:
        tensor = problem.tensor
        kind: type[Solver]
        if isinstance(problem.loss, Gaussian):
            kind = FastALS
        elif isinstance(tensor, SparseTensor):
            kind = LBFGS if problem.loss.at_zero or tensor.size <= 2e7 else Adam
        else:
            kind = LBFGS if tensor.size <= 2e8 or isinstance(tensor, ChunkedTensor) else Adam
        options = {k: v for k, v in self.param.values().items() if k != "name" and v is not None}
        return kind(**options)


def as_solver(solver: str | Solver) -> Solver:
    table: dict[str, type[Solver]] = {Auto.key: Auto, **SOLVERS}
    return solver if isinstance(solver, Solver) else look_up("solver", solver, table)()


def solver_for(solver: Solver, problem: Problem) -> Solver:
    """The solver that will run. A pairing that cannot work is refused with those that can."""
    if isinstance(solver, Auto):
        return solver.choose(problem)
    if refusal := solver.refusal(problem):
        able = ", ".join(key for key, other in SOLVERS.items() if not other().refusal(problem))
        raise InputError(
            f"{solver.title} {refusal}. For this data under the {problem.loss.key} loss, "
            f"choose the solver from: auto, {able}."
        )
    return solver

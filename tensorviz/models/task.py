"""Checked data under a loss: what fits of any rank share, and how their results are made."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import sqrt
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from tensorviz.errors import InputError, whole_number
from tensorviz.losses import REAL, SUITED, Gaussian, Loss
from tensorviz.memory import check_memory
from tensorviz.models.canonical import canonical, diverging_components, diverging_note, is_matrix
from tensorviz.models.decomposition import Decomposition, label_factors
from tensorviz.models.summary import counted
from tensorviz.prepare import Preparation, Step
from tensorviz.solvers import Adam, Monitor, Solver, solver_for
from tensorviz.solvers.base import MAX_STARTS, Problem, Solution
from tensorviz.solvers.checkpoint import Checkpoint
from tensorviz.solvers.cores import core_width
from tensorviz.solvers.deviance import Deviance
from tensorviz.tensors import kruskal
from tensorviz.tensors.base import Stored, Terms
from tensorviz.tensors.entries import prepare_kernels
from tensorviz.tensors.inspection import first_outside
from tensorviz.tensors.intake import mode_position, shape_text
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.kruskal import Factors
from tensorviz.tensors.sparse import SparseTensor

Modes = bool | str | int | Iterable[str | int]
SPARSE_BELOW = 0.15  # Under the losses for events, data with fewer nonzeros is fitted as sparse.


@dataclass(frozen=True)
class Task:
    data: xr.DataArray
    deviance: Deviance
    unit: float
    nonnegative: tuple[bool, ...]
    preparation: Preparation

    @property
    def tensor(self) -> Stored:
        return self.deviance.tensor

    @property
    def loss(self) -> Loss:
        return self.deviance.loss

    @classmethod
    def of(
        cls,
        data: xr.DataArray,
        loss: Loss,
        nonnegative: Modes,
        steps: Step | Iterable[Step] = (),
        rank: int = 0,
    ) -> "Task":
        """`rank` is the highest that will be fitted. Knowing it saves a pass over chunks."""
        data, preparation = Preparation.of(data, steps)
        constrained = _constrained_modes(loss.nonnegative or nonnegative, data)
        tensor, unit = as_tensor(
            data, 0 if loss.domain is REAL else SPARSE_BELOW, rank and core_width(rank)
        )
        if reason := objection(loss, data):
            suited = next(
                k for domain, k in SUITED.items() if not first_outside(data, domain.holds)
            )
            raise InputError(f"The {loss.key} loss {reason}. The {suited} loss suits this data.")
        if not isinstance(loss, Gaussian):
            if unit != 1:
                raise InputError(
                    f"Values near {unit:.0e} are too extreme for this loss. Rescale them."
                )
            loss = loss.adapted(tensor.sample(20_000, np.random.default_rng(0)).values)
        return cls(data, Deviance(tensor, loss), unit, constrained, preparation)

    def checkpoint(self, path: str | PathLike | None, seed: int, *more: str) -> Checkpoint | None:
        if path is None:
            return None
        positive = [str(mode) for mode, flag in zip(self.data.dims, self.nonnegative) if flag]
        settings = [shape_text(self.data.shape), self.loss.description, f"seed {seed}", *more]
        settings += [f"nonnegative {mode}" for mode in positive]
        return Checkpoint(path, ", ".join(settings), self.tensor.fingerprint)

    def problem(
        self, rank: int, asked: Solver, starts: int | None, seed: int
    ) -> tuple[Problem, Solver]:
        what = f"A model of rank {rank} for this shape"
        check_memory(64.0 * rank * sum(self.tensor.shape), what, "Choose a lower rank.")
        problem = Problem(self.deviance, rank, self.nonnegative, 1, seed)
        solver = solver_for(asked, problem)
        starts = solver.starts_for(problem) if starts is None else starts
        return replace(problem, starts=whole_number("starts", starts, most=MAX_STARTS)), solver

    def result(
        self, problem: Problem, solver: Solver, solution: Solution, monitor: Monitor
    ) -> Decomposition:
        data, tensor, constrained = self.data, self.tensor, self.nonnegative
        known = [tensor.observed_slices(mode) for mode in range(data.ndim)]
        weights, units = canonical(
            [f * rows for f, rows in zip(solution.factors, known)], constrained
        )
        diverging = diverging_components(weights, units)
        # The solver's figure is a difference of large sums, which fails where they nearly cancel.
        trusted = solution.error if solution.error > 1e-3 and not diverging else None
        error, deviance = _scores(problem.deviance, kruskal.absorb(weights, units), trusted)
        notes = [*_model_notes(weights, units, diverging, constrained), *_gap_notes(data, known)]
        if not tensor.is_exact(problem.deviance.terms):
            notes.append(
                "There are too many zeros to visit, so the scores come from a sample of them."
            )
        return Decomposition(
            weights=weights * self.unit,
            factors=label_factors(
                [np.where(rows, u, np.nan) for u, rows in zip(units, known)], data
            ),
            fit=1 - error,
            deviance_explained=1 - deviance / problem.deviance.null,
            status=solution.status.unless_diverging(bool(diverging)),
            notes=tuple(notes),
            history=monitor.history(),
            best_start=solution.start,
            seconds=monitor.seconds,
            loss=self.loss,
            solver=solver,
            nonnegative=tuple(str(mode) for mode, flag in zip(data.dims, constrained) if flag),
            starts=problem.starts,
            seed=problem.seed,
            preparation=self.preparation,
            data=data,
            passes=monitor.passes,
        )


def objection(loss: Loss, data: xr.DataArray) -> str | None:
    """Why a loss does not suit the data, as the end of a sentence."""
    found = None if loss.domain is REAL else first_outside(data, loss.domain.holds)
    return found and f"needs {loss.domain.text}, and the data holds {found}"


def load_kernels(problem: Problem, solver: Solver, monitor: Monitor, progress: bool) -> None:
    """Say so if the compiled loops have to be built, which would otherwise look like a hang."""

    def announce() -> None:
        monitor.notice = (
            "Compiling the sparse kernels. This takes a few seconds, the first time only."
        )
        if progress:
            print(monitor.notice, file=sys.stderr, flush=True)

    if isinstance(problem.tensor, SparseTensor) or isinstance(solver, Adam):
        prepare_kernels(announce)
        monitor.notice = ""


def _scores(deviance: Deviance, factors: Factors, error: float | None) -> tuple[float, float]:
    """The relative error of the model's mean, and its deviance."""
    tensor, loss = deviance.tensor, deviance.loss
    if isinstance(loss, Gaussian):
        squared = (
            max(tensor.squared_error(factors), 0)
            if error is None
            else error**2 * tensor.sum_squares
        )
        return sqrt(squared / tensor.sum_squares), squared
    at_zero = 2 if type(loss).mean is Loss.mean else None
    squared = tensor.accumulate(
        Terms(lambda x, m: (x - loss.mean(m)) ** 2, None, at_zero), factors
    )[0]
    return sqrt(max(squared, 0) / tensor.sum_squares), deviance.of(factors)


def _constrained_modes(nonnegative: Modes, data: xr.DataArray) -> tuple[bool, ...]:
    if isinstance(nonnegative, bool | np.bool_) or nonnegative is None:
        return (bool(nonnegative),) * data.ndim
    several = isinstance(nonnegative, Iterable) and not isinstance(nonnegative, str)
    modes: list[Any] = list(nonnegative) if several else [nonnegative]  # type: ignore[arg-type]
    if len(modes) == data.ndim and all(isinstance(flag, bool | np.bool_) for flag in modes):
        return tuple(map(bool, modes))
    positions = {mode_position(mode, data) for mode in modes}
    return tuple(mode in positions for mode in range(data.ndim))


def _model_notes(
    weights: np.ndarray, units: Factors, diverging: list[int], constrained: tuple[bool, ...]
) -> Iterator[str]:
    if diverging:
        advice = "Try a lower rank, nonnegative factors, or centring and scaling the data."
        yield diverging_note(diverging, advice)
    needed = int(np.count_nonzero(weights))
    if needed == 0:
        yield "No nonnegative component fits this data. Leave at least one mode unconstrained."
    elif needed < len(weights):
        enough = "One component is" if needed == 1 else f"{needed} components are"
        yield f"{enough} enough: the rest add nothing and have weight zero."
    if needed > 1 and is_matrix(units) and not any(constrained):
        yield "A matrix has no unique components. These are its principal axes, as from an SVD."


def _gap_notes(data: xr.DataArray, known: list[np.ndarray]) -> Iterator[str]:
    for mode, rows in zip(data.dims, known):
        if not rows.all():
            labels = data.get_index(mode)[~rows]
            listed = ", ".join(map(str, labels[:5])) + ", …" * (len(labels) > 5)
            yield (
                f"Mode {mode!r} has {counted(len(labels), 'slice')} with no observed entry "
                f"({listed}). The loadings there are unknown (NaN)."
            )

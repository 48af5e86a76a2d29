"""`decompose_symmetric`: one vector a component, shared by all modes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement, count
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from tensorviz.errors import InputError, whole_number
from tensorviz.memory import check_memory
from tensorviz.models.canonical import diverging_components, diverging_note
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, counted
from tensorviz.solvers.base import MAX_RANK, MAX_STARTS, Solution, run
from tensorviz.solvers.descent import lbfgs
from tensorviz.solvers.monitor import Monitor, Status, Track
from tensorviz.solvers.symmetric import ExactObjective, first_vectors
from tensorviz.tensors import kruskal
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.intake import as_array, as_labelled, shape_text
from tensorviz.tensors.kinds import as_tensor
from tensorviz.tensors.symmetric import Formed

MEASURE = "relative error"


@dataclass(frozen=True, repr=False, eq=False)
class SymmetricDecomposition(Saveable):
    """The sum of weights[j] times the outer power of vectors[:, j], largest in size first."""

    weights: np.ndarray
    vectors: np.ndarray
    """n × rank. Each column has norm 1, and its first sizeable entry is positive."""
    order: int
    fit: float
    status: Status
    notes: tuple[str, ...]
    history: pd.DataFrame
    best_start: int
    seconds: float
    starts: int
    seed: int
    measure: str = MEASURE

    def reconstruct(self) -> np.ndarray:
        return kruskal.full(kruskal.absorb(self.weights, [self.vectors.T] * self.order))

    def summary(self) -> Summary:
        facts = {
            "Shape": shape_text([len(self.vectors)] * self.order),
            "Fit": f"{self.fit:.6f}",
            "Status": self.status.explanation,
            "Solver": f"L-BFGS, {counted(self.starts, 'start')}, seed {self.seed}",
        }
        table = pd.DataFrame({"component": range(1, len(self.weights) + 1), "weight": self.weights})
        for index, entries in enumerate(self.vectors[:6]):
            table[f"entry {index}"] = entries.round(4)
        return Summary(f"Symmetric CP model of rank {len(self.weights)}", facts, table, self.notes)


def decompose_symmetric(
    tensor: Any,
    rank: int,
    *,
    order: int | None = None,
    starts: int = 10,
    seed: int = 0,
    max_iterations: int = 2000,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> SymmetricDecomposition:
    """Fit a symmetric tensor by a sum of outer powers of vectors, with weights of either sign.

    `tensor` is the full array, or its distinct entries: a mapping from indices (counted from 0)
    to values, or with `order` a vector that runs 000, 001, 002, 011, 012 and so on.
    """
    monitor = monitor or Monitor()
    monitor.begin(None)
    rank, seed = whole_number("rank", rank, most=MAX_RANK), whole_number("seed", seed, least=0)
    starts = whole_number("starts", starts, most=MAX_STARTS)
    formed, unit = _as_formed(tensor, order)
    objective = ExactObjective(formed, rank)

    def solve() -> Solution:
        found: list[Solution] = []
        for start in range(1, starts + 1):
            track = Track(monitor, start, "full data", 1e-12, max_iterations)
            vectors = first_vectors(formed, rank, start, np.random.default_rng([seed, start]))
            x = lbfgs(objective, objective.start(vectors), track, memory=30)
            found.append(Solution(objective.model(x), track.errors[-1], track.ending, start))
            if track.errors[-1] < 1e-10:
                break
        return min(found, key=lambda solution: solution.error)

    solution = run(solve, monitor, MEASURE, progress)
    weights, vectors = _canonical(solution.factors[0], solution.factors[1], formed.order)
    signed = kruskal.absorb(np.sign(weights), [vectors] * formed.order)
    diverging = diverging_components(np.abs(weights), signed)
    return SymmetricDecomposition(
        weights=weights * unit,
        vectors=vectors.T,
        order=formed.order,
        fit=1 - (formed.squared_error(weights, vectors) / formed.sum_squares) ** 0.5,
        status=solution.status.unless_diverging(bool(diverging)),
        notes=(diverging_note(diverging, "Try another rank."),) if diverging else (),
        history=monitor.history(),
        best_start=solution.start,
        seconds=monitor.seconds,
        starts=starts,
        seed=seed,
    )


def _canonical(weights: np.ndarray, vectors: np.ndarray, order: int) -> tuple[np.ndarray, ...]:
    if order == 2:  # Any rotation fits alike, so take the eigenvectors.
        values, axes = np.linalg.eigh(vectors.T * weights @ vectors)
        top = np.argsort(-np.abs(values))[: len(weights)]
        weights = np.pad(values[top], (0, len(weights) - len(top)))
        vectors = np.resize(axes.T[top], vectors.shape)
    first = (np.abs(vectors) > 0.05 * np.abs(vectors).max(axis=1, keepdims=True)).argmax(axis=1)
    signs = np.where(vectors[np.arange(len(vectors)), first] < 0, -1, 1)
    ranked = np.argsort(-np.abs(weights), kind="stable")
    return (weights * signs**order)[ranked], (vectors * signs[:, None])[ranked]


def _as_formed(tensor: Any, order: int | None) -> tuple[Formed, float]:
    if isinstance(tensor, Mapping):
        tensor = _from_mapping(tensor)
    elif (values := as_array(tensor)).ndim == 1:
        tensor = _from_vector(values, order)
    data = as_labelled(np.ma.filled(as_array(tensor)))
    if len(set(data.shape)) > 1:
        raise InputError(
            f"A symmetric tensor has modes of one size, not {shape_text(data.shape)}. "
            "Use tv.decompose for other tensors."
        )
    dense, unit = as_tensor(data)
    if not isinstance(dense, DenseTensor) or not dense.complete:
        raise InputError("The tensor has missing entries. Fill them in, or use tv.decompose.")
    rounding = np.finfo(data.dtype).eps ** 0.6 if data.dtype.kind == "f" else 0
    values = np.ascontiguousarray(dense.values, np.float64)
    for mode in range(1, values.ndim):
        _check_swap(values, mode, rounding * max(values.max(), -values.min()), unit)
    return Formed(values), unit


def _check_swap(values: np.ndarray, mode: int, tolerance: float, unit: float) -> None:
    for first, (part, swapped) in enumerate(zip(values, values.swapaxes(0, mode))):
        if (differences := np.abs(part - swapped)).max() > tolerance:
            place = [first, *map(int, np.unravel_index(differences.argmax(), part.shape))]
            other = list(place)
            other[0], other[mode] = place[mode], place[0]
            raise InputError(
                f"The tensor is not symmetric: entry {place} is {values[*place] * unit:.10g}, but "
                f"{other} is {values[*other] * unit:.10g}. Average it over all orders of its "
                "modes, or use tv.decompose."
            )


def _from_vector(entries: np.ndarray, order: int | None) -> np.ndarray:
    if order is None:
        raise InputError("A vector of distinct entries needs the tensor's order, as in order=3.")
    order = whole_number("order", order, least=2, most=20)
    size = next(n for n in count(1) if comb(n + order - 1, order) >= len(entries))
    if comb(size + order - 1, order) != len(entries):
        raise InputError(
            f"No symmetric tensor of order {order} has {len(entries)} distinct entries. "
            f"With {size} indices a mode it has {comb(size + order - 1, order)}."
        )
    check_memory(16.0 * size**order, "The full tensor", "Use a smaller one.")
    values = np.empty((size,) * order)
    values[*np.array(list(combinations_with_replacement(range(size), order))).T] = entries
    for first in range(size):
        places = np.indices((1, *values.shape[1:]))
        places[0] = first
        values[first] = values[*np.sort(places, axis=0)][0]
    return values


def _from_mapping(entries: Mapping) -> np.ndarray:
    if {len(place) if isinstance(place, tuple) else 0 for place in entries} - {0, 1} == set():
        raise InputError("Give each entry as a tuple of indices and a value, as in (0, 1, 2): 5.")
    distinct: dict[tuple, tuple] = {}
    for place, value in entries.items():
        known = distinct.setdefault(tuple(sorted(place)), place)
        if known != place and entries[known] != value:
            raise InputError(
                f"The tensor is not symmetric: entry {list(known)} is {entries[known]}, but "
                f"{list(place)} is {value}. Give each distinct entry once."
            )
    order, size = len(next(iter(distinct))), max(map(max, distinct)) + 1
    values = []
    for place in combinations_with_replacement(range(size), order):
        if place not in distinct:
            raise InputError(f"Entry {place} is not given. Give them all; indices count from 0.")
        values.append(entries[distinct.pop(place)])
    if distinct:
        raise InputError(f"Entry {next(iter(distinct))} does not fit a tensor of order {order}.")
    return _from_vector(as_array(values), order)

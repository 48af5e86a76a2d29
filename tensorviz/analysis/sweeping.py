"""`sweep`: fits of several ranks, and which to take."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from tensorviz.analysis.diagnostics import consistency_on, known_units, match_score
from tensorviz.analysis.holdout import FOLDS, Holdout, Thinning, hold_out
from tensorviz.analysis.suggestion import suggest_rank
from tensorviz.errors import InputError, whole_number
from tensorviz.losses import Gaussian, Loss, as_loss
from tensorviz.models.canonical import canonical, diverging_components
from tensorviz.models.decomposition import Decomposition
from tensorviz.models.storage import Saveable
from tensorviz.models.summary import Summary, pass_facts
from tensorviz.models.task import Modes, Task, load_kernels
from tensorviz.passes import Convoy, is_lazy
from tensorviz.prepare import Step, ordered
from tensorviz.solvers import Monitor, Solver, Status, as_solver
from tensorviz.solvers.base import MAX_RANK, Series, Solution, run
from tensorviz.solvers.monitor import Halt
from tensorviz.solvers.progress import following_passes
from tensorviz.tensors.intake import as_labelled
from tensorviz.threads import CORES, one_blas_thread


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Saveable):
    table: pd.DataFrame
    """One row a rank. docs/choosing-a-rank.md says how to read the columns."""
    models: dict[int, Decomposition]
    suggested_rank: int
    reason: str
    status: Status
    holdout: float
    passes: int = 0
    """How often data in chunks was read."""

    def best(self, rank: int | None = None) -> Decomposition:
        """The best start of a rank, fitted on all the data. By default, of the suggested rank."""
        if (rank := self.suggested_rank if rank is None else rank) not in self.models:
            raise InputError(
                f"Rank {rank} was not fitted, only {', '.join(map(str, self.models))}."
            )
        return self.models[rank]

    def summary(self) -> Summary:
        facts = {"Suggested rank": str(self.suggested_rank), "Measure": self.best().measure}
        facts |= pass_facts(self.passes)
        stopped = ["Stopped on request. These are the ranks that had finished."]
        notes = [self.reason, *stopped * (self.status == Status.STOPPED)]
        table = self.table.dropna(axis=1, how="all").round(5).round({"similarity": 2})
        if "core_consistency" in table:
            shown = table.core_consistency.map("{:.0f}".format).mask(
                table.core_consistency < 0, "< 0"
            )
            table["core_consistency"] = shown.replace("nan", "")
        return Summary("Sweep of ranks", facts, table, notes)


class _Rank(NamedTuple):
    model: Decomposition
    row: dict[str, Any]
    folds: np.ndarray | None


def sweep(
    data: Any,
    ranks: Iterable[int],
    *,
    starts: int = 4,
    holdout: float = 0.1,
    loss: str | Loss = "gaussian",
    nonnegative: Modes = False,
    solver: str | Solver = "auto",
    seed: int = 0,
    prepare: Step | Sequence[Step] = (),
    checkpoint: str | PathLike | None = None,
    progress: bool = True,
    monitor: Monitor | None = None,
) -> Sweep:
    """Fit each rank from several starts, judge the fits, and suggest a rank.

    `holdout` is the share of entries that a second set of fits never sees, and 0 skips those.
    Other settings are those of `decompose`. Ctrl-C returns the ranks that have finished.
    """
    listed = list(ranks) if isinstance(ranks, Iterable) else []
    if not (wanted := sorted({whole_number("each rank", k, most=MAX_RANK) for k in listed})):
        raise InputError(f"ranks must list the ranks to try, as in range(1, 11), not {ranks!r}.")
    if not 0 <= holdout <= 0.5:
        raise InputError(f"holdout must be a share from 0 to 0.5, not {holdout!r}.")
    asked, monitor, data = as_solver(solver), monitor or Monitor(), as_labelled(data)
    seed, steps = whole_number("seed", seed, least=0), ordered(prepare)
    monitor.begin(None)
    with following_passes(monitor, progress):
        task = Task.of(data, as_loss(loss), nonnegative, steps, wanted[-1])
        load_kernels(*task.problem(wanted[-1], asked, starts, seed), monitor, progress)
        monitor.checkpoint = task.checkpoint(checkpoint, seed, f"holdout {holdout:g}")
        judge = hold_out(data, steps, task, holdout, seed, wanted[-1]) if holdout else None
        fit = partial(_fit, solver=asked, starts=starts, seed=seed, monitor=monitor)
        whole = partial(fit, task, Series(wanted[-1]), "whole")
        partly = partial(fit, judge.training, Series(wanted[-1]), "training") if judge else None
        one_rank = partial(_one_rank, task, whole, partly, judge)
        gather = partial(_gather, task, judge.losses(None) if judge else None, holdout)
        ended = _run_ranks(task, wanted, one_rank, gather, monitor, progress)
    return replace(monitor.partial, status=ended, passes=monitor.passes)


def _run_ranks(
    task: Task, ranks: list[int], fit: Callable, gather: Callable, monitor: Monitor, progress: bool
) -> Status:
    """Fit the ranks side by side, and publish the sweep so far whenever one has finished."""
    # Small fits are bound by the interpreter, so threads would only get in each other's way.
    workers = min(CORES, len(ranks)) if task.tensor.work > 500_000 else 1
    member: Callable = nullcontext
    if is_lazy(task.data):  # Every rank runs at once, so that each pass serves them all.
        workers, member = len(ranks), Convoy(len(ranks)).member

    def job(rank: int) -> _Rank:
        with member():
            return fit(rank)

    done: list[_Rank] = []
    bar = tqdm(
        total=len(ranks), desc="Sweep", unit=" ranks", delay=1, leave=False, disable=not progress
    )
    with (
        bar,
        one_blas_thread() if workers > 1 else nullcontext(),
        ThreadPoolExecutor(workers) as pool,
    ):
        try:
            for one in as_completed([pool.submit(copy_context().run, job, k) for k in ranks]):
                done.append(one.result())
                monitor.publish(gather(done))
                bar.update()
        except (Halt, KeyboardInterrupt):
            if not done:
                raise
        finally:
            if len(done) < len(ranks):
                monitor.stop()
    return Status.CONVERGED if len(done) == len(ranks) else Status.STOPPED


def _fit(
    task: Task,
    series: Series,
    name: str,
    rank: int,
    solver: Solver,
    starts: int,
    seed: int,
    monitor: Monitor,
) -> tuple[Decomposition, Solution]:
    monitor.check_stop()
    own = monitor.aside()
    own.begin(solver.max_seconds)
    own.checkpoint, own.series, own.fit = monitor.checkpoint, name, f"rank {rank}"
    problem, chosen = task.problem(rank, solver, starts, seed)
    problem = replace(problem, series=series)
    solution = run(lambda: chosen.solve(problem, own), own, task.loss.measure, False)
    monitor.check_stop()
    return task.result(problem, chosen, solution, own), solution


def _one_rank(
    task: Task,
    whole: Callable,
    partly: Callable | None,
    judge: Holdout | Thinning | None,
    rank: int,
) -> _Rank:
    model, solution = whole(rank)
    forms = [canonical(end, task.nonnegative) for end in solution.ends]
    ends = [[units[0] * weights[:, None], *units[1:]] for weights, units in forms]
    scores = [match_score(ends[0], other) for other in ends[1:]]
    row = {
        "rank": rank,
        "error": 1 - (model.fit if isinstance(task.loss, Gaussian) else model.deviance_explained),
        "heldout_error": np.nan,
        "similarity": float(np.median(scores)) if scores else np.nan,
        "core_consistency": consistency_on(task.tensor, task.unit, model),
        "diverging": bool(diverging_components(model.weights / task.unit, known_units(model))),
    }
    return _Rank(model, row, judge.losses(partly(rank)[0]) if judge and partly else None)


def _gather(task: Task, baseline: np.ndarray | None, holdout: float, done: list[_Rank]) -> Sweep:
    done = sorted(done, key=lambda one: one.model.rank)
    table, power = (
        pd.DataFrame([one.row for one in done]),
        2 if isinstance(task.loss, Gaussian) else 1,
    )
    if baseline is None:
        # One more component takes this much from pure noise (the largest of a random tensor).
        left = np.r_[1, table.error**power]
        chance = sum(np.sqrt(task.tensor.shape)) ** 2 / task.tensor.informative
        added = -np.subtract.outer(*[np.r_[0, table["rank"]]] * 2)
        helps = np.subtract.outer(left, left) > 1.1 * chance * added * left[:, None]
    else:
        folds = np.nan_to_num([baseline, *(one.folds for one in done)], nan=1e100, posinf=1e100)
        table["heldout_error"] = np.maximum(folds[1:].sum(1) / (folds[0].sum() or 1), 0) ** (
            1 / power
        )
        gains = folds[:, None] - folds
        helps = gains.mean(axis=2) > 2.5 * gains.std(axis=2) / FOLDS**0.5
    models = {one.model.rank: one.model for one in done}
    return Sweep(table, models, *suggest_rank(table, helps), Status.STOPPED, holdout)

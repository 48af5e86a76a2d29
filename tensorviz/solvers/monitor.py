"""The one owner of limits, convergence, history, cancellation and status."""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import StrEnum
from math import inf, isfinite
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple

import pandas as pd

from tensorviz.solvers.checkpoint import Checkpoint
from tensorviz.tensors.kruskal import Factors


class Status(StrEnum):
    """How a fit ended."""

    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    TIME_LIMIT = "time limit"
    STOPPED = "stopped"
    DIVERGING = "diverging"
    NON_FINITE = "non-finite"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]

    def unless_diverging(self, diverging: bool) -> "Status":
        return Status.DIVERGING if diverging and self == Status.CONVERGED else self


_EXPLANATIONS = {
    Status.CONVERGED: "Converged.",
    Status.ITERATION_LIMIT: "Reached the iteration limit while still improving. "
    "Raise the solver's max_iterations, or try a lower rank.",
    Status.TIME_LIMIT: "Reached the time limit. This is the best model so far.",
    Status.STOPPED: "Stopped on request. This is the best model so far.",
    Status.DIVERGING: "Some components grow and cancel instead of settling.",
    Status.NON_FINITE: "The loss overflowed. This is the last finite model; "
    "try another loss or rescale the data.",
}


class Step(NamedTuple):
    """What listeners hear after each iteration of each start."""

    start: int
    iteration: int
    seconds: float
    stage: str
    error: float
    """The measure that falls as the fit improves, such as the relative error."""
    estimated: bool
    """Whether the error comes from a sample or a stand-in for the data."""
    model: Callable[[], Factors]


Listener = Callable[[Step], None]


class Halt(Exception):
    """Unwinds a solver that must end now. The monitor holds its best step."""

    def __init__(self, status: Status) -> None:
        super().__init__(status.value)
        self.status = status


class Monitor:
    """Follows one fit. Pass one to a fit to listen to its steps or stop it from another thread."""

    def __init__(self, listeners: Iterable[Listener] = ()) -> None:
        self.listeners = list(listeners)
        self.measure = ""
        self.data: Any = None
        """What is being fitted, after any preparation."""
        self.notice = ""
        """What the fit is waiting for before its first step."""
        self.partial: Any = None
        """What a job of several fits has finished so far."""
        self.passes = 0
        """Over data that is in chunks."""
        self.checkpoint: Checkpoint | None = None
        self.series = self.fit = ""
        """The names under which the checkpoint holds this series of fits, and this fit in it."""
        self._stop = Event()
        self.begin(None)

    def begin(self, max_seconds: float | None) -> None:
        self.best: Step | None = None
        self.rows: list[tuple] = []
        self._iterations: Counter[int] = Counter()
        self._max_seconds = inf if max_seconds is None else max_seconds
        self._began = perf_counter()

    @property
    def seconds(self) -> float:
        return perf_counter() - self._began

    def aside(self) -> "Monitor":
        """A monitor for a fit within this one: it stops with it, and has a history of its own."""
        inner = Monitor()
        inner._stop = self._stop
        return inner

    def resumed(self, start: int | None) -> Factors | None:
        """The model that the checkpoint held for a start."""
        name = f"{self.series} {self.fit} {start}"
        return self.checkpoint.resumed(name) if self.checkpoint else None

    def publish(self, partial: Any) -> None:
        self.partial = partial

    def stop(self) -> None:
        """End the fit at its next step, keeping the best model so far."""
        self._stop.set()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def check(self) -> None:
        """Halt if asked or out of time, once there is a model to keep."""
        if self.best is not None:
            if self._stop.is_set():
                raise Halt(Status.STOPPED)
            if self.seconds > self._max_seconds:
                raise Halt(Status.TIME_LIMIT)

    def check_stop(self) -> None:
        """Halt if asked, even with no model to keep. For long preparations."""
        if self._stop.is_set():
            raise Halt(Status.STOPPED)

    def record(
        self, start: int, stage: str, error: float, estimated: bool, model: Callable[[], Factors]
    ) -> None:
        self._iterations[start] += 1
        step = Step(start, self._iterations[start], self.seconds, stage, error, estimated, model)
        self.rows.append(step[:-1])
        if self.best is None or (estimated, error) <= (self.best.estimated, self.best.error):
            self.best = step
        if self.checkpoint is not None:
            self.checkpoint.offer(f"{self.series} {self.fit} {start}", model, (estimated, error))
        for listener in self.listeners:
            listener(step)

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows[:], columns=list(Step._fields[:-1]))


class Track:
    """One run of iterations from one start. A solver reports to it and it says when to end.

    A track without a start is a side calculation: it can be halted, and leaves no history.
    """

    def __init__(
        self,
        monitor: Monitor,
        start: int | None,
        stage: str,
        tolerance: float,
        max_iterations: int,
        estimated: bool = False,
    ) -> None:
        self.monitor, self.start, self.stage, self.estimated = monitor, start, stage, estimated
        self.tolerance, self.max_iterations = tolerance, max_iterations
        self.errors: list[float] = []
        self.status: Status | None = None

    def report(self, error: float, model: Callable[[], Factors]) -> bool:
        """Take the state after an iteration, and return whether to go on."""
        if not isfinite(error):
            self.status = Status.NON_FINITE
            return False
        self.errors.append(error)
        if self.start is not None:
            self.monitor.record(self.start, self.stage, error, self.estimated, model)
        self.monitor.check()
        return self.goes_on()

    @property
    def ending(self) -> Status:
        return self.status or Status.ITERATION_LIMIT

    def goes_on(self) -> bool:
        # The longer a run has taken, the slower it converges, and the longer a lull must last.
        if self.gain(min(1 + len(self.errors) // 4, 20)) < self.tolerance:
            self.status = Status.CONVERGED
        elif len(self.errors) >= self.max_iterations:
            self.status = Status.ITERATION_LIMIT
        else:
            self.status = None
        return self.status is None

    def gain(self, iterations: int) -> float:
        """How far the error fell over the latest iterations."""
        if len(self.errors) <= iterations:
            return inf
        return self.errors[-1 - iterations] - self.errors[-1]

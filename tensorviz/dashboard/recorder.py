"""The snapshots that a run leaves for replay."""

from math import inf
from typing import Any, NamedTuple

from tensorviz.solvers import Monitor, Step
from tensorviz.solvers.search import DIRECT

MOST_SNAPSHOTS = 120
SNAPSHOT_BYTES = 100e6


class Run(NamedTuple):
    result: Any
    snapshots: list[Step]


class Recorder:
    """Keeps the leading model of each iteration. When full, it keeps every other one."""

    def __init__(self, monitor: Monitor) -> None:
        self.steps: list[Step] = []
        self._lead, self._stride, self._count = (True, inf), 1, 0
        monitor.listeners.append(self._listen)

    def _listen(self, step: Step) -> None:
        # A direct start is nearly right at once, and would leave nothing to watch.
        if step.stage == DIRECT or (step.estimated, step.error) > self._lead:
            return
        self._lead = (step.estimated, step.error)
        last = self.steps[-1] if self.steps else None
        same_sweep = last and (last.iteration, last.stage) == (step.iteration, step.stage)
        self._count += not same_sweep
        if not same_sweep and (self._count - 1) % self._stride:
            return
        model = [factor.copy() for factor in step.model()]
        steps = [
            *(self.steps[:-1] if same_sweep else self.steps),
            step._replace(model=lambda: model),
        ]
        size = sum(factor.nbytes for factor in model)
        if len(steps) > max(4, min(MOST_SNAPSHOTS, SNAPSHOT_BYTES / size)):
            steps, self._stride = steps[::2], 2 * self._stride
        self.steps = steps

"""State that runs jobs: what every page's own state builds on."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import param
import xarray as xr

from tensorviz.dashboard.host import OWN_COMPUTER, Host
from tensorviz.dashboard.jobs import Job
from tensorviz.errors import InputError
from tensorviz.models.storage import options_of
from tensorviz.solvers import Monitor


def offer(owner: param.Parameterized, name: str, choices: dict[str, Any]) -> None:
    """Set the choices of a selector, and take the first."""
    owner.param[name].objects = choices
    setattr(owner, name, next(iter(choices.values())))


def copy_of(options: Any) -> Any:
    """A loss or solver that later edits in the page do not reach."""
    return type(options)(**options_of(options))


class Worker(param.Parameterized):
    """State with at most one job. Only `poll` and the user's actions change it, never a thread."""

    host = param.ClassSelector(class_=Host, default=OWN_COMPUTER, instantiate=False)
    job = param.ClassSelector(class_=Job, default=None)
    queued = param.Boolean(True, doc="Whether its jobs wait for a free core.")
    activity = param.String(doc="What the job is doing, in words.")
    error = param.String(doc="Why the latest action failed.")
    ticks = param.Integer(doc="Counts the polls of a running job, for live views to watch.")

    def start(
        self, activity: str, work: Callable[[Monitor], Any], finish: Callable[[Job], object]
    ) -> None:
        """Begin a job. The one that it replaces is stopped, and its outcome is never shown."""
        self.stop()
        self.param.update(
            job=Job(work, finish, self.host, self.queued), activity=activity, error=""
        )

    def stop(self) -> None:
        if self.job is not None:
            self.job.monitor.stop()

    def cancel(self) -> None:
        """Stop the job, and never show its outcome."""
        self.stop()
        self.param.update(job=None, activity="")

    @property
    def is_due(self) -> bool:
        return self.job is not None and self.job.is_due

    def progress(self) -> str:
        """The running job, in words."""
        monitor = self.job.monitor
        return f"{self.activity}: {monitor.seconds:.1f} s so far. {monitor.notice}".strip()

    def failed(self, job: Job) -> None:
        """Called in place of the job's `finish`."""

    def poll(self) -> None:
        if (job := self.job) is None or not job.is_due:
            return
        if job.thread.is_alive():
            job.shown_at = perf_counter()
            self.ticks += 1
            return
        with param.parameterized.batch_call_watchers(self):
            self.param.update(job=None, activity="", error=job.failure or "")
            (job.finish if job.failure is None else self.failed)(job)
            if job.overran:
                self.error = f"This server ends each run after {self.host.job_seconds:g} s."

    def wait(self) -> None:
        """Block until no job is left."""
        while self.job is not None:
            self.job.thread.join()
            self.poll()


class Holding(Worker):
    """A worker with data, and the latest run on it."""

    data = param.ClassSelector(class_=xr.DataArray, default=None)
    data_name = param.String()
    source = param.Parameter(doc="The call that made the data.")
    run = param.Parameter(doc="The run on show. It always belongs to `data`.")

    def loaded(self) -> xr.DataArray:
        if self.data is None:
            raise InputError("This model was saved without its data. Load data to fit another.")
        return self.data

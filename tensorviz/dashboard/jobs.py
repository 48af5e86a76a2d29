"""Work in a background thread, and the snapshots that it leaves for replay."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from math import inf
from threading import Semaphore, Thread, Timer
from time import perf_counter
from typing import Any, NamedTuple

import param

from tensorviz.dashboard.host import OWN_COMPUTER, Host
from tensorviz.errors import Ambiguous, InputError
from tensorviz.memory import ALLOWANCE
from tensorviz.models.storage import options_of
from tensorviz.solvers import Monitor, Step
from tensorviz.solvers.monitor import Halt
from tensorviz.solvers.progress import following_passes
from tensorviz.solvers.search import DIRECT
from tensorviz.threads import CORES, one_blas_thread, serially

_CORES = Semaphore(max(CORES, 2))  # Shared by the jobs of all tabs.
_QUEUED: set["Job"] = set()  # Those that hold a core or wait for one.
MOST_SNAPSHOTS = 120
SNAPSHOT_BYTES = 100e6


class Run(NamedTuple):
    result: Any
    snapshots: list[Step]


def offer(owner: param.Parameterized, name: str, choices: dict[str, Any]) -> None:
    """Set the choices of a selector, and take the first."""
    owner.param[name].objects = choices
    setattr(owner, name, next(iter(choices.values())))


def copy_of(options: Any) -> Any:
    """A loss or solver that later edits in the page do not reach."""
    return type(options)(**options_of(options))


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


class Job:
    """Calls `work(monitor)` in a thread, and holds its value or why it failed."""

    def __init__(
        self,
        work: Callable[[Monitor], Any],
        finish: Callable[["Job"], object],
        host: Host,
        queued: bool,
    ) -> None:
        self.monitor, self.finish, self._host = Monitor(), finish, host
        self._queued, self._waiting, self.shown_at = queued, queued, perf_counter()
        self.overran = self.ambiguous = False
        self.recorder = Recorder(self.monitor)
        self.value: Any = None
        self.failure: str | None = None
        self.thread = Thread(target=self._run, args=(work,), name="tensorviz job", daemon=True)
        self.thread.start()

    @property
    def is_due(self) -> bool:
        """Whether it has ended, or it is time to show it again. All tabs share the frames."""
        pause = 2 if self._waiting else 0.04 * len(_QUEUED) if self._queued else 0.7
        return not self.thread.is_alive() or perf_counter() > self.shown_at + min(pause, 2)

    def _run(self, work: Callable[[Monitor], Any]) -> None:
        try:
            with self._turn() if self._queued else nullcontext(), self._within_limits():
                self.value = work(self.monitor)
        except InputError as error:
            self.failure, self.ambiguous = str(error), isinstance(error, Ambiguous)
        except Halt:
            self.failure = "Stopped before there was anything to show."
        except MemoryError:
            self.failure = "There is not enough memory for that. Try less data or a lower rank."
        except Exception as error:  # The page has to outlive any fault.
            logging.getLogger("tensorviz").exception("A dashboard job failed")
            self.failure = f"Something went wrong: {type(error).__name__}: {error}"

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait for a core. A job that has company keeps to that core, or all would crawl."""
        with ExitStack() as held:
            _QUEUED.add(self)
            held.callback(_QUEUED.discard, self)
            while not _CORES.acquire(timeout=0.2):
                self.monitor.notice = "Waiting for a free core."
                self.monitor.check_stop()
            held.callback(_CORES.release)
            self.monitor.notice, self._waiting = "", False
            if len(_QUEUED) > 1 or self._host is not OWN_COMPUTER:
                held.enter_context(one_blas_thread())
                held.enter_context(serially())
            yield

    @contextmanager
    def _within_limits(self) -> Iterator[None]:
        ALLOWANCE.set(self._host.job_bytes)
        limit = Timer(min(self._host.job_seconds, 1e9), self._overrun)
        limit.daemon = True
        limit.start()
        try:
            with following_passes(self.monitor, False):
                yield
        finally:
            limit.cancel()

    def _overrun(self) -> None:
        self.overran = True
        self.monitor.stop()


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

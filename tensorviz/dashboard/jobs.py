"""Work in a background thread, within the host's limits and queued for the cores."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from threading import Semaphore, Thread, Timer
from time import perf_counter
from typing import Any

from tensorviz.dashboard.host import OWN_COMPUTER, Host
from tensorviz.dashboard.recorder import Recorder
from tensorviz.errors import Ambiguous, InputError
from tensorviz.memory import ALLOWANCE
from tensorviz.solvers import Monitor
from tensorviz.solvers.monitor import Halt
from tensorviz.solvers.progress import following_passes
from tensorviz.threads import CORES, one_blas_thread, serially

_CORES = Semaphore(max(CORES, 2))  # Shared by the jobs of all tabs.
_QUEUED: set["Job"] = set()  # Those that hold a core or wait for one.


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

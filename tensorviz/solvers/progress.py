"""Progress bars for terminals and notebooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Timer
from typing import Any

from tensorviz.passes import FOLLOWER, Follower
from tensorviz.solvers.monitor import Monitor, Step

QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(monitor: Monitor, measure: str, shown: bool) -> Iterator[None]:
    """Show a bar once the fit has run for a second, and clear it at the end."""
    if not shown:
        yield
        return
    bars: list[Any] = []
    lock = Lock()

    def bar() -> Any:
        from tqdm import tqdm

        with lock:
            if not bars:
                bars.append(tqdm(desc="Finding a start", unit=" steps", leave=False))
        return bars[0]

    def listen(step: Step) -> None:
        if step.seconds >= QUIET_SECONDS and monitor.best is not None:
            bar().set_description_str(f"Fitting ({step.stage}, start {step.start})", refresh=False)
            bar().set_postfix_str(f"{measure} {monitor.best.error:.6f}", refresh=False)
            bar().update()

    waiting = Timer(QUIET_SECONDS, bar)  # On large data, even the first step takes a while.
    waiting.start()
    monitor.listeners.append(listen)
    try:
        yield
    finally:
        monitor.listeners.remove(listen)
        waiting.cancel()
        waiting.join()
        for opened in bars:
            opened.close()


class _Passes(Follower):
    def __init__(self, monitor: Monitor, shown: bool, stoppable: bool) -> None:
        self._monitor, self._shown, self._stoppable = monitor, shown, stoppable
        self.bar: Any = None

    @property  # type: ignore[override]
    def count(self) -> int:
        return self._monitor.passes

    @count.setter
    def count(self, count: int) -> None:
        self._monitor.passes = count

    def hear(self, share: float | None) -> None:
        monitor, done = self._monitor, "" if share is None else f", {share:.0%} done"
        monitor.notice = f"Pass {self.count} over the data{done}."
        if self._shown and monitor.seconds >= QUIET_SECONDS:
            from tqdm import tqdm

            if self.bar is None:
                self.bar = tqdm(bar_format="{desc} [{elapsed}]", leave=False, miniters=0)
            self.bar.set_description_str(monitor.notice, refresh=False)
            self.bar.update(0)
        if self._stoppable:
            monitor.check_stop()
            monitor.check()


@contextmanager
def following_passes(monitor: Monitor, shown: bool, scoring: bool = False) -> Iterator[None]:
    """Count and show a job's passes over data in chunks, and let Stop end one midway.

    Passes for `scoring` a finished or stopped fit add to its count, and always run to their end.
    """
    if not scoring:
        monitor.passes, monitor.checkpoint = 0, None
    token = FOLLOWER.set(follower := _Passes(monitor, shown, not scoring))
    try:
        yield
    finally:
        FOLLOWER.reset(token)
        monitor.notice = ""
        if follower.bar is not None:
            follower.bar.close()

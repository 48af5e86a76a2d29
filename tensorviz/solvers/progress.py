"""A progress bar for terminals and notebooks, as a listener."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Timer
from typing import Any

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

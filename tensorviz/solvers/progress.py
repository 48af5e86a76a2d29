"""A progress bar for terminals and notebooks, as a listener."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tensorviz.solvers.monitor import Monitor, Step

QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(monitor: Monitor, measure: str, shown: bool) -> Iterator[None]:
    """Show a bar once the fit has run for a second, and clear it at the end."""
    bar: Any = None

    def listen(step: Step) -> None:
        nonlocal bar
        if step.seconds < QUIET_SECONDS or monitor.best is None:
            return
        if bar is None:
            from tqdm import tqdm

            bar = tqdm(unit=" steps", leave=False, initial=len(monitor.rows))
        bar.set_description_str(f"Fitting ({step.stage}, start {step.start})", refresh=False)
        bar.set_postfix_str(f"{measure} {monitor.best.error:.6f}", refresh=False)
        bar.update()

    if shown:
        monitor.listeners.append(listen)
    try:
        yield
    finally:
        if shown:
            monitor.listeners.remove(listen)
        if bar is not None:
            bar.close()

"""What the shell needs of a page."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import panel as pn

from tensorviz.dashboard.state import Workspace
from tensorviz.dashboard.workers import Worker


class Page:
    worker: Worker
    sidebar: list[Any]
    main: list[Any]
    dark: bool
    shown = True
    _stale = _adjusting = False

    @property
    def is_active(self) -> bool:
        """Whether there is anything to poll for."""
        return self.worker.is_due

    def set_shown(self, shown: bool) -> None:
        self.shown = shown
        if self._stale:
            self.refresh()

    @contextmanager
    def adjusting(self) -> Iterator[None]:
        """For the page's own changes to its controls, which should not redraw it one by one."""
        before, self._adjusting = self._adjusting, True
        try:
            yield
        finally:
            self._adjusting = before

    def refresh(self, *_: Any) -> None:
        """Redraw now, or if the page is hidden, when it is next shown."""
        if self._adjusting:
            return
        self._stale = not self.shown
        if self.shown:
            # Frozen, Bokeh walks all the page's models once instead of after each new figure.
            with pn.io.hold(freeze=True):
                self.redraw()

    def poll(self) -> None:
        """Called many times a second."""
        if not isinstance(self.worker, Workspace):  # The shell polls the one that pages share.
            self.worker.poll()

    def redraw(self) -> None:
        """Build the figures anew, as after a change of theme."""
        raise NotImplementedError

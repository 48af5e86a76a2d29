"""What the shell needs of a page."""

from typing import Any

from tensorviz.dashboard.jobs import Worker


class Page:
    worker: Worker
    sidebar: list[Any]
    main: list[Any]
    dark: bool

    def poll(self) -> None:
        """Called about 14 times a second."""
        self.worker.poll()

    def redraw(self) -> None:
        """Build the figures anew, as after a change of theme."""
        raise NotImplementedError

"""A picture of some of the data, drawn in the background since that may lie on a disk."""

from collections.abc import Callable
from typing import Any

from tensorviz.dashboard import widgets
from tensorviz.dashboard.host import Host
from tensorviz.dashboard.jobs import Job
from tensorviz.dashboard.workers import Worker


class SliceView(Worker):
    def __init__(self, host: Host) -> None:
        super().__init__(host=host, queued=False)
        self._picture, self._note = widgets.picture(), widgets.text(small=True, visible=False)
        self.view = widgets.column(self._note, self._picture)
        self.param.watch(self._say, ["ticks", "error"])

    def draw(self, make: Callable[[], Any]) -> None:
        self.start("Reading the slice", lambda _: make(), self._show)

    def clear(self) -> None:
        self.cancel()
        self._picture.visible = self._note.visible = False

    def _show(self, job: Job) -> None:
        self._picture.param.update(object=job.value, visible=True)
        self._note.visible = False

    def _say(self, *_: Any) -> None:
        line = self.progress() if self.job else self.error
        self._note.param.update(object=line, visible=bool(line))

"""The Lessons page."""

from typing import Any

import panel as pn
import param

from tensorviz.dashboard import widgets
from tensorviz.dashboard.host import Host
from tensorviz.dashboard.lessons import LESSONS
from tensorviz.dashboard.lessons.lesson import Scene
from tensorviz.dashboard.page import Page
from tensorviz.dashboard.workers import Worker

TITLES = {f"{number}. {lesson.title}": number for number, lesson in enumerate(LESSONS, 1)}


class Course(Worker):
    lesson = param.Selector(objects=TITLES, doc="Each lesson has its own link in the address bar.")


class LessonsPage(Page):
    def __init__(self, host: Host, dark: bool) -> None:
        asked = b"".join(pn.state.session_args.get("lesson", [])).decode(errors="replace")
        first = {str(number): number for number in TITLES.values()}.get(asked, 1)
        self.worker = course = Course(host=host, lesson=first)
        self.dark, self._controls = dark, dict[str, Any]()
        self._status = widgets.StatusLine(course)
        self._scene: Scene | None = None
        self._title = widgets.text(
            styles={"font-weight": "600", "zoom": "1.5"}, css_classes=["lesson"]
        )
        self._idea, self._try = (widgets.text(styles={"zoom": "1.12"}) for _ in range(2))
        self._formula = widgets.text(
            styles={"zoom": "1.3", "font-family": "serif", "text-align": "center"}
        )
        self._form, self._figures = widgets.column(), pn.Row(**widgets.WIDE)
        previous = widgets.button("Previous", lambda: self._step(-1), variant="outlined")
        following = widgets.button("Next", lambda: self._step(1), variant="outlined")
        self.sidebar = [widgets.heading("Lessons"), widgets.control(course.param.lesson)]
        self.sidebar += [pn.Row(previous, following, **widgets.WIDE), widgets.heading("Controls")]
        self.sidebar += [self._form, widgets.heading("Try this"), self._try]
        self.main = [self._title, self._idea, self._formula, self._figures, self._status.view]
        course.param.watch(lambda _: self._begin(), "lesson")
        course.param.watch(lambda _: self._show_live(), "ticks")
        self._begin()

    def set_shown(self, shown: bool) -> None:
        super().set_shown(shown)
        self._link()

    def redraw(self) -> None:
        lesson, dark = LESSONS[self.worker.lesson - 1], self.dark
        values = {name: widget.value for name, widget in self._controls.items()}
        self._status.say(["Computing…"])
        self.worker.start(
            "Computing",
            lambda monitor: lesson.draw(monitor, dark, **values),
            lambda job: self._show(job.value),
        )

    @pn.io.hold()
    def _begin(self) -> None:
        lesson = LESSONS[self.worker.lesson - 1]
        self._title.object = f"{self.worker.lesson}. {lesson.title}"
        self._idea.object, self._formula.object, self._try.object = lesson[1:4]
        self._controls = widgets.sliders(lesson.draw, lesson.controls)
        for widget in self._controls.values():
            widget.param.watch(
                self.refresh, "value_throttled" if "value_throttled" in widget.param else "value"
            )
        self._form.objects, self._figures.objects = list(self._controls.values()), []
        self._link()
        self.redraw()

    def _link(self) -> None:
        if pn.state.location is not None and pn.state.curdoc.session_context is not None:
            pn.state.location.search = f"?lesson={self.worker.lesson}" if self.shown else ""

    def _step(self, change: int) -> None:
        self.worker.lesson = (self.worker.lesson - 1 + change) % len(LESSONS) + 1

    def _show_live(self) -> None:
        monitor = self.worker.job.monitor
        if isinstance(monitor.partial, Scene):
            self._show(monitor.partial, "plain")
        elif monitor.seconds > 1:
            self._status.say([monitor.notice or f"Computing: {monitor.seconds:.0f} s so far."])

    def _show(self, scene: Scene, tone: str = "good") -> None:
        if scene is not self._scene:
            self._scene, self._figures.objects = scene, list(map(widgets.picture, scene.figures))
        self._status.say([scene.caption], tone)
